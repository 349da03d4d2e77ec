"""The `paper` preset's values: volume at knots of the probit's index, which contacts shift."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from outlay.estimators.arrays import (
    DAYS_A_MONTH,
    DAYS_A_YEAR,
    Floats,
    Integers,
    chunks,
    starts_from,
)
from outlay.estimators.execution import Execution
from outlay.estimators.purchases.paper.frequency import channel_index, frozen_index
from outlay.estimators.purchases.paper.knots import Knots, at_index, find_knots, mean_over_grid
from outlay.estimators.purchases.paper.posterior import PaperPosterior
from outlay.estimators.purchases.paper.projection import Simulated, simulate
from outlay.optimizers.surface import Grid, Surface, make_grid
from outlay.planning.money import month_weights
from outlay.planning.valuation import (
    CUSTOMERS_A_CHUNK,
    Chunk,
    Outlook,
    Rises,
    Terms,
    Valuation,
    Volumes,
)
from outlay.scenarios.schema import Economics

CUSTOMERS_A_TABLE = 32
CUSTOMERS_A_CURVE, LEVELS_A_CURVE = 128, 9


@dataclass(frozen=True)
class IndexValuation(Valuation):
    posterior: PaperPosterior
    channels: list[int]  # the planned ones' places in the probit
    rest: Floats  # customers by draws: the index without them
    knots: Knots
    # Customers by draws by knots.
    whole: Floats
    first_year: Floats

    def open(self, customers: Integers) -> Chunk:
        volumes = partial(self._volumes, customers)
        none = np.zeros((len(customers), len(self.channels)), dtype=np.int64)
        return Chunk(customers, volumes, volumes(none))

    def _volumes(self, customers: Integers, policies: Integers) -> Volumes:
        index = self.rest[customers]
        for channel, own in zip(self.channels, np.minimum(policies, self.supported).T, strict=True):
            index += channel_index(self.posterior, customers, channel, 1.0 * own[:, None])[:, :, 0]
        whole, first_year = (
            at_index(self.knots, values[customers], index)
            for values in (self.whole, self.first_year)
        )
        return Volumes(whole, first_year, whole)

    def table(self, terms: Terms, weights: Floats | None = None) -> Surface:
        key, grid = terms.most.tobytes(), make_grid(terms.most)
        if weights is None and key not in self._tables:
            self._tables.clear()
            self._tables[key] = self._tabulate(grid, np.ones(self.whole.shape[1]))
        extra = self._tables[key] if weights is None else self._tabulate(grid, weights)
        return Surface(grid, extra * terms.margin[:, None].astype(np.float32), terms.contact_cost)

    def rises(self, channel: int) -> Rises:
        """Of an even sample of customers, with their other contacts as they were."""
        customers = np.unique(np.linspace(0, self.customers - 1, CUSTOMERS_A_CURVE).astype(int))
        levels = np.unique(np.linspace(0, self.supported[channel], LEVELS_A_CURVE).astype(int))
        place, whole = self.channels[channel], self.whole[customers]
        index = frozen_index(self.posterior, customers, [place])
        shifts = channel_index(self.posterior, customers, place, 1.0 * levels[None, :])
        totals = np.column_stack(
            [
                at_index(self.knots, whole, index + shifts[:, :, level]).sum(axis=0)
                for level in range(len(levels))
            ]
        )
        return Rises(levels, totals / np.maximum(totals[:, :1], 1e-9) - 1)

    @cached_property
    def _tables(self) -> dict[bytes, Floats]:
        return {}

    def _tabulate(self, grid: Grid, weights: Floats) -> Floats:
        columns = grid.places + starts_from(np.array([len(levels) for levels in grid.levels]))[:-1]
        relative = (weights / weights.mean()).astype(np.float32)[:, None]

        def tabulate(customers: Integers) -> Floats:
            index, whole = self.rest[customers], self.whole[customers] * relative
            shifts = [
                channel_index(self.posterior, customers, channel, 1.0 * levels[None, :])
                for channel, levels in zip(self.channels, grid.levels, strict=True)
            ]
            every = np.concatenate([np.empty((*index.shape, 0)), *shifts], axis=2)
            volume = mean_over_grid(self.knots, whole, index, every, columns)
            return (volume - volume[:, :1]).astype(np.float32)

        parts = chunks(self.customers, CUSTOMERS_A_TABLE)
        return np.concatenate(self.execution.map(tabulate, parts, "Valuing policies"))


def _index(posterior: PaperPosterior, leaving_out: Collection[int]) -> Floats:
    parts = chunks(posterior.spells.customers, CUSTOMERS_A_CHUNK)
    return np.concatenate([frozen_index(posterior, customers, leaving_out) for customers in parts])


def look_ahead(posterior: PaperPosterior, economics: Economics, execution: Execution) -> Outlook:
    weights, months = month_weights(economics), economics.horizon_months
    knots, days = find_knots(posterior), months * DAYS_A_MONTH

    def discount(paths: Simulated) -> Floats:
        return np.array(
            [paths.quantity @ weights, paths.quantity[..., :12] @ weights[:12]], np.float32
        )

    parts = simulate(posterior, days, months, discount, execution, knots.at)
    volumes = np.concatenate(parts, axis=1)
    total = at_index(knots, volumes[0], _index(posterior, ())).sum(axis=0)
    monthly = simulate(posterior, days, months, lambda found: found.paths().by_month(), execution)
    profiles, sampled = zip(*monthly, strict=True)
    rfm = np.concatenate(
        simulate(posterior, DAYS_A_YEAR, 1, lambda found: found.paths().rfm(1), execution)
    )
    # The paper's customers never leave.
    return Outlook(
        volumes, total, np.concatenate(profiles), np.sum(sampled, axis=0), np.ones(len(rfm)), rfm
    )


def value_by_index(
    outlook: Outlook, posterior: PaperPosterior, supported: dict[int, int], execution: Execution
) -> IndexValuation:
    """`supported` has the planned channels, by their places in the probit."""
    assert isinstance(outlook.volumes, np.ndarray)
    return IndexValuation(
        posterior.spells.customers,
        np.array(list(supported.values()), dtype=np.int64),
        execution,
        posterior,
        list(supported),
        _index(posterior, supported),
        find_knots(posterior),
        *outlook.volumes,
    )
