"""One Markov chain over the population's parameters."""

from functools import partial

import numpy as np

from outlay.estimators import hamiltonian
from outlay.estimators.arrays import Floats
from outlay.estimators.purchases import extended
from outlay.estimators.purchases.history import History
from outlay.estimators.purchases.priors import Prior

# Left free from the start, customers lock into whichever segment they first fall in.
HELD_SWEEPS = 40
CURVATURE_SWEEPS = frozenset({0, 2, 5, 10, 20, 30, 45, 70, 110, 160})


class Chain:
    def __init__(self, history: History, prior: Prior, random: np.random.Generator) -> None:
        self.prior = prior
        self.random = random
        self.state = extended.initial_state(history)
        self.parameters = extended.starting_point(prior, random)
        self.tunings: dict[str, hamiltonian.Tuning] = {}
        self.sweeps = 0

    def advance(self, sweeps: int, warming: bool = False) -> Floats:
        """The parameters after each of these sweeps. Tuning changes only while warming."""
        draws = np.empty((sweeps, len(self.parameters)))
        move = partial(self._move, warming)
        for draw in draws:
            if warming and self.sweeps < HELD_SWEEPS:
                self.state.propensity[:] = 0
            extended.sweep(self.state, self.parameters, self.prior, move, self.random)
            draw[:] = self.parameters
            self.sweeps += 1
        return draws

    def _move(
        self, warming: bool, name: str, block: slice, likelihood: extended.Likelihood
    ) -> None:
        free = np.flatnonzero(self.prior.free[block])

        def log_density(position: Floats) -> tuple[float, Floats]:
            parameters = self.parameters.copy()
            parameters[block][free] = position
            value, gradient = likelihood(parameters[block])
            prior_value, prior_gradient = self.prior.log_density(parameters)
            return value + prior_value, (gradient + prior_gradient[block])[free]

        position = self.parameters[block][free]
        if warming and self.sweeps in CURVATURE_SWEEPS:
            size = self.tunings[name].step_size if self.sweeps else 0.3
            scale = hamiltonian.curvature_scale(log_density, position)
            self.tunings[name] = hamiltonian.Tuning(scale, size)
        position, acceptance = hamiltonian.step(
            log_density, position, self.tunings[name], self.random
        )
        self.parameters[block][free] = position
        if warming:
            rate = 1.0 if self.sweeps < HELD_SWEEPS else 0.2
            self.tunings[name] = hamiltonian.adapt(self.tunings[name], acceptance, rate)
