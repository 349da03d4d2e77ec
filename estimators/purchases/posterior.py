"""The `extended` preset's draws: the population from a sample, and then every customer."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from outlay.estimators.arrays import Floats, Integers
from outlay.estimators.diagnostics import Convergence, convergence
from outlay.estimators.execution import Execution
from outlay.estimators.purchases import extended, propensity, sampling
from outlay.estimators.purchases.history import History
from outlay.estimators.purchases.priors import Prior


class CustomerDraws(NamedTuple):
    """Customers by draws."""

    active: Floats  # the chance of not having lapsed
    wait: Floats  # days to the next purchase, if active, before the customer's pace offset
    next_heavy: Floats  # 1 where that purchase is heavy
    heavy_share: Floats
    timing_frailty: Floats
    amount_frailty: Floats
    drift: Floats


class Amounts(NamedTuple):
    """Of the log that the population was fitted on."""

    paid_share: float
    largest: float


def amounts_of(history: History) -> Amounts:
    return Amounts(float(np.mean(history.amount > 0)), float(history.amount.max()))


@dataclass(frozen=True)
class Posterior:
    """Draws run chain after chain, and line up between `population` and `customers`."""

    history: History
    names: list[str]
    population: Floats
    customers: CustomerDraws
    chains: int
    convergence: dict[str, Convergence]
    amounts: Amounts

    @property
    def parameters(self) -> dict[str, Floats]:
        """The free ones, as chains by kept draws."""
        draws = dict(zip(self.names, self.population.T, strict=True))
        return {name: draws[name].reshape(self.chains, -1) for name in self.convergence}


def prior_for(history: History, covariates: Sequence[str] = ()) -> Prior:
    log_amount = np.log(history.amount[history.amount > 0]).mean()
    return extended.prior(float(np.log(history.usual_spell)), float(log_amount), covariates)


def sample_posterior(
    history: History, covariates: Sequence[str], settings: sampling.Sampling, execution: Execution
) -> Posterior:
    """Needs at least one repeat purchase and one positive amount. `covariates` are their names."""
    prior = prior_for(history, covariates)
    sample = history.take(sampling.population_sample(np.diff(history.start) + 1, execution))
    chains = [
        extended.ExtendedChain(sample, prior, execution.stream("chain", index))
        for index in range(settings.chains)
    ]
    traces = _align_labels(sampling.run_chains(chains, settings, execution), prior)
    kept = traces[:, settings.kept]
    diagnostics = {
        name: convergence(traces[:, :, column])
        for column, name in enumerate(prior.names)
        if prior.free[column]
    }

    population = kept.reshape(-1, len(prior.names))
    customers = draw_customers(history, population, settings, execution)
    return Posterior(
        history,
        prior.names,
        population,
        customers,
        settings.chains,
        diagnostics,
        amounts_of(history),
    )


def draw_customers(
    history: History, population: Floats, settings: sampling.Sampling, execution: Execution
) -> CustomerDraws:
    """Each one's own effects under every draw of the population, which they do not move."""
    kept = population.reshape(settings.chains, settings.draws, -1)

    def score(
        customers: Integers, chain: int, random: np.random.Generator
    ) -> Iterator[CustomerDraws]:
        part = history.take(customers)
        state = extended.initial_state(part)
        for draw, parameters in enumerate(kept[chain]):
            # The open spells were completed under the draw before.
            extended.OpenSpells(state, parameters).complete(parameters, random)
            for _ in range(sampling.local_sweeps(draw)):
                active = extended.sweep_customers(state, parameters, random)
            yield _record(part, state, parameters, active)

    shapes = [()] * len(CustomerDraws._fields)
    return CustomerDraws(
        *sampling.score_customers(history.customers, shapes, score, settings, execution)
    )


def _align_labels(traces: Floats, prior: Prior) -> Floats:
    """Name every chain's segments as the first chain does, with heavy the quicker one."""
    light, heavy = (
        prior.names.index(f"timing.{name}.intercept") for name in extended.SEGMENT_NAMES
    )
    reference = traces[0]
    if reference[:, heavy].mean() > reference[:, light].mean():
        reference = extended.swap_segments(reference)

    def distance(trace: Floats) -> float:
        return float(np.abs(trace.mean(axis=0) - reference.mean(axis=0)).sum())

    return np.array([min(trace, extended.swap_segments(trace), key=distance) for trace in traces])


def _record(
    history: History, state: extended.State, parameters: Floats, active: Floats
) -> CustomerDraws:
    row = state.open_row
    whole_spell = np.exp(np.minimum(state.timing.log_outcome[row], 50))
    index = propensity.own_index(parameters[extended.SEGMENTS], state.propensity)
    return CustomerDraws(
        active=active,
        wait=np.maximum(whole_spell - np.exp(state.log_elapsed), 0),
        next_heavy=1.0 * state.label[row, 0],
        heavy_share=ndtr(index + history.frozen_covariates @ parameters[extended.SLOPES]),
        timing_frailty=state.timing_frailty.clip(1e-30, 1e30),
        amount_frailty=state.amount_frailty.clip(1e-30, 1e30),
        drift=state.timing.drift[row],
    )
