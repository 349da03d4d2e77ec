"""Metropolis chains for a posterior that is roughly normal and has no gradient to hand.

Proposals are Crank-Nicolson steps that keep a Student t fitted to the posterior. Where the fit is
good they are independent draws from it, and where it is poor they shorten to a local walk.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from outlay.estimators.arrays import Floats, chunks
from outlay.estimators.diagnostics import Convergence, convergence
from outlay.estimators.execution import Execution

DEGREES_OF_FREEDOM = 30
TARGET_ACCEPTANCE = 0.3
LONGEST_REACH = 2.0
# The draws for each parameter that it takes to outweigh a reference's mean, and its covariance.
TRUST = (1, 12)
STEPS_A_BATCH, STEPS_TO_JUDGE = 400, 400
# Chains run on until every parameter is this well known, which steadies totals between seeds.
GOOD_R_HAT, ENOUGH_DRAWS = 1.035, 120


@dataclass(frozen=True)
class Reference:
    mean: Floats
    covariance: Floats

    @cached_property
    def root(self) -> Floats:
        return np.linalg.cholesky(self.covariance)

    def updated(self, draws: Floats, independent: float) -> "Reference":
        """Moved toward these draws, which are worth so many independent ones."""
        size = len(self.mean)
        on_mean, on_spread = (independent / (independent + trust * size) for trust in TRUST)
        return Reference(
            self.mean + on_mean * (draws.mean(axis=0) - self.mean),
            self.covariance + on_spread * (np.cov(draws.T) - self.covariance),
        )


class Walker:
    """One chain. `log_density` is minus infinity outside the support, which holds `position`."""

    def __init__(
        self, log_density: Callable[[Floats], float], position: Floats, random: np.random.Generator
    ) -> None:
        self.log_density, self.random = log_density, random
        self.position, self.value = position, log_density(position)
        self.reach = 1.0
        self.renewals = 0.0  # roughly, how many independent draws the chain has made

    def advance(self, reference: Reference, steps: int, warming: bool = False) -> Floats:
        """The position after each step. The reach changes only while warming."""
        random, size = self.random, len(self.position)
        power = (DEGREES_OF_FREEDOM + size) / 2
        standard = np.linalg.solve(reference.root, self.position - reference.mean)
        positions = np.empty((steps, size))
        for position in positions:
            share = min(self.reach * random.uniform(0.5, 1.5), 1.0)
            distance = DEGREES_OF_FREEDOM + standard @ standard
            spread = share * math.sqrt(distance / random.chisquare(2 * power))
            moved = math.sqrt(1 - share**2) * standard + spread * random.standard_normal(size)
            proposal = reference.mean + reference.root @ moved
            value = self.log_density(proposal)
            correction = power * math.log((DEGREES_OF_FREEDOM + moved @ moved) / distance)
            accepted = -random.standard_exponential() < value - self.value + correction
            if accepted:
                self.position, self.value, standard = proposal, value, moved
                self.renewals += (1 - math.sqrt(1 - share**2)) / 2
            if warming:
                change = math.exp(0.1 * (accepted - TARGET_ACCEPTANCE))
                self.reach = min(self.reach * change, LONGEST_REACH)
            position[:] = self.position
        return positions


def run_walkers(
    walkers: list[Walker],
    reference: Reference,
    steps: tuple[int, int, int],
    report: Callable[[Floats], dict[str, Floats]],
    execution: Execution,
    stage: str,
) -> tuple[Floats, dict[str, Convergence]]:
    """Chains by steps by parameters, and how well all that `report` makes of them has mixed.

    `steps` are those to warm up, and then the fewest and the most to keep.
    """
    warmup, fewest, most = steps

    def advance(count: int, warming: bool = False, planned: bool = True) -> Floats:
        batches = []
        for batch in chunks(count, STEPS_A_BATCH):
            step = partial(Walker.advance, reference=reference, steps=len(batch), warming=warming)
            batches.append(execution.map(step, walkers))
            if planned:
                execution.progress(stage, len(batch) / (warmup + fewest))
        return np.concatenate(batches, axis=1)

    def adapted(latest: Floats) -> Reference:
        worth = sum(walker.renewals for walker in walkers)
        for walker in walkers:
            walker.renewals = 0
        return reference.updated(np.concatenate(latest), worth)

    for count in np.diff([0, warmup // 5, warmup // 2, warmup]):
        reference = adapted(advance(count, warming=True))
        # A chain that happens to be in a tail must not be left with short steps for good.
        reach = float(np.median([walker.reach for walker in walkers]))
        for walker in walkers:
            walker.reach = reach
    traces = latest = advance(fewest)
    while True:
        # Neighbouring steps say little more, and ranking them all is slow.
        thinned = traces[:, :: max(traces.shape[1] // STEPS_TO_JUDGE, 1)]
        found = {name: convergence(trace) for name, trace in report(thinned).items()}
        mixed = all(own.r_hat <= GOOD_R_HAT and own.ess >= ENOUGH_DRAWS for own in found.values())
        if mixed or (done := traces.shape[1]) >= most:
            return traces, found
        reference = adapted(latest)
        latest = advance(min(done // 2, most - done), planned=False)
        traces = np.concatenate([traces, latest], axis=1)
