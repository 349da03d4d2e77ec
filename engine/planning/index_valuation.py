"""The `paper` preset's values: margin at knots of the probit's index, which contacts shift."""

from dataclasses import dataclass

import numpy as np

from outlay.estimators.arrays import DAYS_A_MONTH, Floats, Integers, chunks, starts_from
from outlay.estimators.execution import Execution
from outlay.estimators.purchases.paper.frequency import channel_index, frozen_index
from outlay.estimators.purchases.paper.knots import Knots, at_index, find_knots, mean_over_grid
from outlay.estimators.purchases.paper.posterior import PaperPosterior
from outlay.estimators.purchases.paper.projection import Simulated, simulate
from outlay.optimizers.surface import Surface, make_grid
from outlay.planning.money import annuity, margin_weights
from outlay.planning.valuation import Gains, Margins, Valuation
from outlay.scenarios.schema import Economics

CUSTOMERS_A_CHUNK = 32


@dataclass(frozen=True)
class IndexValuation(Valuation):
    posterior: PaperPosterior
    channels: list[int]  # the planned ones' places in the probit
    rest: Floats  # customers by draws: the index without them
    knots: Knots
    # Discounted margin, as customers by draws by knots.
    whole: Floats
    first_year: Floats
    execution: Execution

    def margins(self, policies: Integers) -> Margins:
        contacts = np.broadcast_to(
            np.minimum(policies, self.supported), (len(self.whole), len(self.channels))
        )

        def index_of(customers: Integers) -> Floats:
            index = self.rest[customers]
            for channel, own in zip(self.channels, contacts[customers].T, strict=True):
                index += channel_index(self.posterior, customers, channel, 1.0 * own[:, None])[
                    :, :, 0
                ]
            return index

        index = np.concatenate(
            self.execution.map(index_of, chunks(len(self.whole), 8 * CUSTOMERS_A_CHUNK))
        )
        whole, first_year = (
            at_index(self.knots, values, index) for values in (self.whole, self.first_year)
        )
        return Margins(whole, first_year, whole)

    def gains(self, most: Integers) -> Gains:
        grid = make_grid(most)
        columns = grid.places + starts_from(np.array([len(levels) for levels in grid.levels]))[:-1]

        def tabulate(customers: Integers) -> Floats:
            index = self.rest[customers]
            shifts = [
                channel_index(self.posterior, customers, channel, 1.0 * levels[None, :])
                for channel, levels in zip(self.channels, grid.levels, strict=True)
            ]
            every = np.concatenate([np.empty((*index.shape, 0)), *shifts], axis=2)
            margin = mean_over_grid(self.knots, self.whole[customers], index, every, columns)
            return (margin - margin[:, :1]).astype(np.float32)

        parts = self.execution.map(
            tabulate, chunks(len(self.whole), CUSTOMERS_A_CHUNK), "Valuing policies"
        )
        surface = Surface(grid, np.concatenate(parts), self.unit_costs * annuity(self.economics))
        return Gains(surface.gain, surface.frontier())


def value_by_index(
    posterior: PaperPosterior,
    supported: dict[int, int],
    unit_costs: Floats,
    economics: Economics,
    execution: Execution,
) -> IndexValuation:
    """`supported` has the planned channels, by their places in the probit."""
    weights, months, knots = (
        margin_weights(economics),
        economics.horizon_months,
        find_knots(posterior),
    )

    def discount(paths: Simulated) -> Floats:
        return np.array(
            [paths.quantity @ weights, paths.quantity[..., :12] @ weights[:12]], np.float32
        )

    days = months * DAYS_A_MONTH
    parts = simulate(posterior, days, months, discount, execution, knots.at)
    whole, first_year = np.concatenate(parts, axis=1)
    index, rest = (
        np.concatenate(
            [
                frozen_index(posterior, customers, channels)
                for customers in chunks(len(whole), 8 * CUSTOMERS_A_CHUNK)
            ]
        )
        for channels in ((), supported)
    )
    today = at_index(knots, whole, index).sum(axis=0)
    most = np.array(list(supported.values()), dtype=np.int64)
    return IndexValuation(
        unit_costs,
        economics,
        most,
        today,
        posterior,
        list(supported),
        rest,
        knots,
        whole,
        first_year,
        execution,
    )
