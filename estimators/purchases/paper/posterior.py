"""The `paper` preset's draws, for the population and for every customer."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from outlay.estimators.arrays import Floats, Integers
from outlay.estimators.diagnostics import Convergence, convergence
from outlay.estimators.execution import Execution
from outlay.estimators.purchases.paper import chains, coefficients, regression, segments
from outlay.estimators.purchases.paper.model import SEGMENT_NAMES, Effects, Model, PaperChain, State
from outlay.estimators.purchases.paper.parameters import in_natural_units
from outlay.estimators.purchases.paper.spells import Spells
from outlay.estimators.purchases.sampling import Sampling

SHARES_EVERY = 5


@dataclass(frozen=True)
class PaperPosterior:
    """Draws run chain after chain, and line up between `population` and `customers`."""

    spells: Spells
    model: Model
    traces: Floats  # chains by sweeps by parameters
    population: Floats
    customers: Effects

    @property
    def chains(self) -> int:
        return len(self.traces)

    @cached_property
    def cuts(self) -> Floats:
        return np.array([self.model.cuts(draw) for draw in self.population])

    def take(self, customers: Integers) -> "PaperPosterior":
        effects = Effects(*(values[customers] for values in self.customers))
        return replace(self, spells=self.spells.take(customers), customers=effects)

    @cached_property
    def segment_shares(self) -> dict[str, float]:
        """Of all spells: the paper's mass points."""
        rows = coefficients.Rows(self.spells.start, self.spells.probit)
        flat = segments.relative(np.zeros((len(rows.design), self.model.segments)))
        shares = []
        for draw in range(0, len(self.population), SHARES_EVERY):
            index = coefficients.index_of(rows, self.customers.coefficients[:, draw].astype(float))
            shares.append(segments.mix(index, self.cuts[draw], flat).chances.mean(axis=0))
        return dict(
            zip(SEGMENT_NAMES[self.model.segments], np.mean(shares, axis=0).tolist(), strict=True)
        )

    @cached_property
    def parameters(self) -> dict[str, Floats]:
        """In the paper's terms, as chains by sweeps."""
        named = in_natural_units(self.spells, self.model, np.concatenate(self.traces))
        return {name: draws.reshape(self.chains, -1) for name, draws in named.items()}

    @cached_property
    def convergence(self) -> dict[str, Convergence]:
        return {name: convergence(draws) for name, draws in self.parameters.items()}


def sample_paper(
    spells: Spells,
    model: Model,
    settings: Sampling,
    execution: Execution,
    watch: Callable[[PaperChain, int], None] | None = None,
) -> PaperPosterior:
    """`watch` sees the chain at each kept draw."""
    sample = spells.take(chains.population_sample(np.diff(spells.start), execution))
    samplers = [
        PaperChain(sample, model, execution.stream("paper chain", index))
        for index in range(settings.chains)
    ]
    shapes = [(model.layout.columns,), (model.segments,), (len(model.growth),)]
    stored = chains.empty_effects(sample.customers, shapes, settings)

    def record(chain: PaperChain, draw: int) -> None:
        for store, values in zip(stored, chain.state.own(chain.parameters), strict=True):
            store[:, draw] = values
        if watch:
            watch(chain, draw)

    traces = chains.run_chains(samplers, settings, execution, record)

    def score(customers: Integers, chain: int, random: np.random.Generator) -> Iterator[Effects]:
        state = State(spells.take(customers), model)
        for draw, parameters in enumerate(traces[chain, settings.kept]):
            for _ in range(chains.local_sweeps(draw)):
                state.sweep_customers(parameters, random)
            yield state.own(parameters)

    if sample.customers < spells.customers:
        stored = chains.score_customers(spells.customers, shapes, score, settings, execution)
    effects = Effects(*stored)
    for chain, trace in enumerate(traces):
        lightest, heaviest = (
            trace[:, model.timing[end]][:, regression.COEFFICIENTS].mean() for end in (0, -1)
        )
        if heaviest > lightest:
            draws = slice(chain * settings.draws, (chain + 1) * settings.draws)
            reverse_segments(model, trace, Effects(*(values[:, draws] for values in effects)))
    return PaperPosterior(spells, model, traces, np.concatenate(traces[:, settings.kept]), effects)


def reverse_segments(model: Model, trace: Floats, effects: Effects) -> None:
    """The same model with its segments in the opposite order, in place."""
    for blocks in (model.timing, model.growth):
        for block, values in zip(
            blocks, [trace[:, block].copy() for block in blocks[::-1]], strict=True
        ):
            trace[:, block] = values
    for draw in trace:
        parts = model.probit_parts(draw)
        parts.mean[:], parts.log_gaps[:] = -parts.mean, parts.log_gaps[::-1].copy()
    effects.coefficients[:] *= -1
    for values in (effects.frailty, effects.intercept):
        values[:] = values[..., ::-1].copy()
