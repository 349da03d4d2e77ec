"""Posterior draws: the population from a sample of customers, and then every customer."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from outlay.estimators.arrays import Floats, Integers, chunks, sample_customers
from outlay.estimators.diagnostics import Convergence, convergence
from outlay.estimators.execution import Execution
from outlay.estimators.purchases import extended, segments
from outlay.estimators.purchases.chain import Chain
from outlay.estimators.purchases.history import History
from outlay.estimators.purchases.priors import Prior

# Lapse is learned customer by customer, so dense logs need more rows than sparse ones.
SAMPLE_CUSTOMERS, SAMPLE_ROWS = 700, (16_000, 40_000)
SETTLING_SWEEPS = 20
SWEEPS_A_DRAW = 2
SWEEPS_A_BATCH = 50
CUSTOMERS_A_CHUNK = 1000


@dataclass(frozen=True)
class Sampling:
    chains: int
    warmup: int
    sweeps: int
    draws: int  # kept from each chain


class CustomerDraws(NamedTuple):
    """Customers by draws."""

    active: Floats  # the chance of not having lapsed
    wait: Floats  # days to the next purchase, if active, before the customer's pace offset
    next_heavy: Floats  # 1 where that purchase is heavy
    heavy_share: Floats
    timing_frailty: Floats
    amount_frailty: Floats
    drift: Floats


@dataclass(frozen=True)
class Posterior:
    """Draws run chain after chain, and line up between `population` and `customers`."""

    history: History
    names: list[str]
    population: Floats
    customers: CustomerDraws
    chains: int
    convergence: dict[str, Convergence]


def prior_for(history: History) -> Prior:
    log_amount = np.log(history.amount[history.amount > 0]).mean()
    return extended.prior(float(np.log(history.usual_spell)), float(log_amount))


def sample_posterior(history: History, sampling: Sampling, execution: Execution) -> Posterior:
    """Needs at least one repeat purchase and one positive amount."""
    prior = prior_for(history)
    rows = np.diff(history.start) + 1
    limit = int(np.clip(SAMPLE_CUSTOMERS * rows.mean(), *SAMPLE_ROWS))
    sample = history.take(sample_customers(rows, limit, execution.stream("sample")))
    traces = _align_labels(_run_chains(sample, prior, sampling, execution), prior)
    kept = traces[:, np.linspace(0, traces.shape[1] - 1, sampling.draws).astype(int)]
    diagnostics = {
        name: convergence(traces[:, :, column])
        for column, name in enumerate(prior.names)
        if prior.free[column]
    }
    customers = score_customers(history, kept, execution)
    population = kept.reshape(-1, len(prior.names))
    return Posterior(history, prior.names, population, customers, sampling.chains, diagnostics)


def _run_chains(history: History, prior: Prior, sampling: Sampling, execution: Execution) -> Floats:
    """Chains by sweeps by parameters. Short batches keep progress moving and Ctrl-C prompt."""
    chains = [
        Chain(history, prior, execution.stream("chain", index)) for index in range(sampling.chains)
    ]

    def advance(sweeps: int, warming: bool) -> list[Floats]:
        traces = execution.map(lambda chain: chain.advance(sweeps, warming), chains)
        execution.progress("Fitting purchases", sweeps / (sampling.warmup + sampling.sweeps))
        return traces

    for batch in chunks(sampling.warmup, SWEEPS_A_BATCH):
        advance(len(batch), True)
    batches = [advance(len(batch), False) for batch in chunks(sampling.sweeps, SWEEPS_A_BATCH)]
    return np.concatenate(batches, axis=1)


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


def score_customers(history: History, population: Floats, execution: Execution) -> CustomerDraws:
    """Every customer's effects under each population draw (chains by draws by parameters)."""
    chains, draws, _ = population.shape
    shape = (history.customers, chains * draws)
    result = CustomerDraws(*(np.empty(shape, dtype=np.float32) for _ in CustomerDraws._fields))

    def score(task: tuple[Integers, int]) -> None:
        customers, chain = task
        random = execution.stream("customers", customers[0], chain)
        state = extended.initial_state(history.take(customers))
        for draw, parameters in enumerate(population[chain]):
            # The open spells were completed under the draw before.
            extended.OpenSpells(state, parameters).complete(parameters, random)
            for _ in range(SWEEPS_A_DRAW if draw else SETTLING_SWEEPS):
                active = extended.sweep_customers(state, parameters, random)
            for stored, values in zip(result, _record(state, parameters, active), strict=True):
                stored[customers, chain * draws + draw] = values

    blocks = chunks(history.customers, CUSTOMERS_A_CHUNK)
    tasks = [(customers, chain) for customers in blocks for chain in range(chains)]
    execution.map(score, tasks, "Scoring customers")
    return result


def _record(state: extended.State, parameters: Floats, active: Floats) -> CustomerDraws:
    row = state.open_row
    whole_spell = np.exp(np.minimum(state.timing.log_outcome[row], 50))
    return CustomerDraws(
        active=active,
        wait=np.maximum(whole_spell - np.exp(state.log_elapsed), 0),
        next_heavy=1.0 * state.label[row, 0],
        heavy_share=segments.heavy_share(parameters[extended.SEGMENTS], state.propensity),
        timing_frailty=state.timing_frailty.clip(1e-30, 1e30),
        amount_frailty=state.amount_frailty.clip(1e-30, 1e30),
        drift=state.timing.drift[row],
    )
