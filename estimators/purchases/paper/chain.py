"""One Markov chain over a model's population parameters."""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np

from outlay.estimators import hamiltonian
from outlay.estimators.arrays import Floats, Integers
from outlay.estimators.purchases.paper.priors import Prior

Likelihood = Callable[[Floats], tuple[float, Floats]]

# Left free from the start, customers lock into whichever segment they first fall in.
HELD_SWEEPS = 40
CURVATURE_SWEEPS = frozenset({0, 2, 5, 10, 20, 30, 45, 70, 110, 160})


class Chain(ABC):
    def __init__(self, prior: Prior, parameters: Floats, random: np.random.Generator) -> None:
        self.prior = prior
        self.parameters = parameters
        self.random = random
        self.tunings: dict[str, hamiltonian.Tuning] = {}
        self.sweeps = 0
        self.warming = False

    @abstractmethod
    def sweep(self) -> None:
        """Update the population's parameters and its customers once, in place."""

    @property
    def holding(self) -> bool:
        """Whether customers' effects are still to be kept at their prior mean."""
        return self.warming and self.sweeps < HELD_SWEEPS

    @property
    def retuning(self) -> bool:
        return self.warming and self.sweeps in CURVATURE_SWEEPS

    def advance(self, sweeps: int, warming: bool = False) -> Floats:
        """The parameters after each of these sweeps. Tuning changes only while warming."""
        self.warming = warming
        draws = np.empty((sweeps, len(self.parameters)))
        for draw in draws:
            self.sweep()
            draw[:] = self.parameters
            self.sweeps += 1
        return draws

    def move(self, name: str, block: slice | Integers, likelihood: Likelihood) -> None:
        """A Hamiltonian step on a block of the parameters, which is what `likelihood` takes."""
        places = np.arange(len(self.parameters))[block]

        def log_density(position: Floats) -> tuple[float, Floats]:
            parameters = self.parameters.copy()
            parameters[places] = position
            value, gradient = likelihood(parameters[block])
            prior_value, prior_gradient = self.prior.log_density(parameters)
            return value + prior_value, gradient + prior_gradient[places]

        position = self.parameters[places]
        if self.retuning:
            self.retune(name, hamiltonian.curvature_scale(log_density, position), 0.3)
        self.parameters[places], acceptance = hamiltonian.step(
            log_density, position, self.tunings[name], self.random
        )
        self.adapt(name, acceptance)

    def retune(self, name: str, scale: Floats, first_step_size: float) -> None:
        size = self.tunings[name].step_size if name in self.tunings else first_step_size
        self.tunings[name] = hamiltonian.Tuning(scale, size)

    def adapt(self, name: str, acceptance: float) -> None:
        if self.warming:
            rate = 1.0 if self.holding else 0.2
            self.tunings[name] = hamiltonian.adapt(self.tunings[name], acceptance, rate)
