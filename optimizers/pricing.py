"""Prices for the shared limits, at which customers' own best choices just fit them.

Any prices give a true bound on the best selection; these give the tightest.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from ortools.linear_solver import pywraplp
from scipy import sparse

from outlay.optimizers.arrays import Counts, Values
from outlay.optimizers.options import ConflictError, Options, Rows

BLOCKS, MOST_SIGNATURES = 8, 128
MOST_ROUNDS, MOST_RISES = 500, 12


class Priced(NamedTuple):
    prices: Values
    chosen: Counts  # best at those prices, and within the limits or nearly so


def price_one_row(options: Options, rows: Rows, capacity: int) -> Priced:
    """Narrows in from a selection that fits and one that does not, pricing the step between."""
    weights, dear = rows.contact_prices(np.ones(1)), options.best.copy()
    cheap = options.best_at(2 * options.spread * weights)
    whole = weights.astype(np.int64)

    def costs(chosen: Counts, customers: Counts) -> Counts:
        return np.asarray((whole[customers] * options.policy[chosen]).sum(axis=1))

    spare = capacity - int(rows.used(options.policy[cheap])[0])
    if spare < 0:
        raise ConflictError(rows=[0])
    while True:
        # A choice only gets cheaper as the price rises, so settled customers are left out.
        live = np.flatnonzero(cheap != dear)
        least = costs(cheap[live], live)
        steps = costs(dear[live], live) - least
        price = (options.value[dear[live]] - options.value[cheap[live]]).sum() / steps.sum()
        chosen = options.best_at(price * weights[live], live)
        extra = int((costs(chosen, live) - least).sum())
        if not 0 < extra < steps.sum():
            break
        if extra <= spare:
            cheap[live], spare = chosen, spare - extra
        else:
            dear[live] = chosen
    # Customers tied at the price move up for as long as the money lasts.
    raised = live[np.cumsum(steps) <= spare]
    cheap[raised] = dear[raised]
    return Priced(np.array([max(price, 0.0)]), cheap)


class RowPricer:
    """Dantzig-Wolfe: a small linear programme mixes the selections found for blocks of customers.

    Selections are kept, so that pricing other capacities starts from them.
    """

    def __init__(self, options: Options, rows: Rows) -> None:
        self.options, self.rows, self.block = options, rows, _blocks(rows)
        count, blocks = rows.weights.shape[0], int(self.block.max()) + 1
        cells = rows.weights.tocoo()
        block = self.block[cells.col // options.policy.shape[1]]
        pairs, pair = np.unique(block * count + cells.row, return_inverse=True)
        self.pair_block, self.pair_row = np.divmod(pairs, count)
        self.by_pair = sparse.csr_array(
            (cells.data / rows.unit[cells.row], (pair, cells.col)), (len(pairs), cells.shape[1])
        )
        self.first_pair = np.searchsorted(self.pair_block, np.arange(blocks + 1))
        self.members = [np.flatnonzero(self.block == place) for place in range(blocks)]
        # In these units, a block's value and its use of a row are near 1.
        self.size = options.customers / blocks
        self.worth = float(np.abs(options.value[options.best]).mean()) or options.spread
        self.columns: list[tuple[int, Counts, float, Values]] = []
        self._offer(options.best, np.zeros(count), np.full(blocks, -np.inf))

    def _offer(self, chosen: Counts, duals: Values, to_beat: Values) -> float:
        """Keep the blocks' selections that beat the mix at these prices; return their net value."""
        value = np.bincount(self.block, self.options.value[chosen]) / (self.worth * self.size)
        use = self.by_pair @ self.options.policy[chosen].ravel() / self.size
        net = value - np.bincount(self.pair_block, use * duals[self.pair_row], len(value))
        for block in np.flatnonzero(net > to_beat + 1e-11).tolist():
            own = use[self.first_pair[block] : self.first_pair[block + 1]]
            self.columns.append((block, chosen[self.members[block]], value[block], own))
        return float(net.sum())

    def price(self, capacity: Counts, tolerance: float) -> Priced:
        room = capacity / self.rows.unit / self.size
        to_prices = self.worth / self.rows.unit
        # A limit may be exceeded at a fine, which rises until it is met or proven unmeetable.
        for fine in 10.0 ** np.arange(1, MOST_RISES):
            master = _Master(room, len(self.members), fine)
            for _ in range(MOST_ROUNDS):
                try:
                    mixed, duals, to_beat = self._mix(master)
                except ArithmeticError:  # now and then, GLOP's warm start has a singular basis
                    master = _Master(room, len(self.members), fine)
                    mixed, duals, to_beat = self._mix(master)
                chosen = self.options.best_at(self.rows.contact_prices(duals * to_prices))
                bound = self._offer(chosen, duals, to_beat) + duals @ room
                nothing_new = len(self.columns) == len(master.shares)
                if nothing_new or bound - mixed <= tolerance * abs(bound):
                    break
            if not master.exceeded():
                break
            refute(self.options, self.rows, capacity, duals * to_prices)
        return Priced(duals * to_prices, self._unmix(master))

    def _mix(self, master: "_Master") -> tuple[float, Values, Values]:
        for block, _, value, use in self.columns[len(master.shares) :]:
            rows = self.pair_row[self.first_pair[block] : self.first_pair[block + 1]]
            master.add(block, value, rows, use)
        return master.solve()

    def _unmix(self, master: "_Master") -> Counts:
        """Share each block's undecided customers among its selections, as the mix does."""
        shares = np.array([share.solution_value() for share in master.shares])
        mixes: dict[int, list[int]] = {}
        for column in np.flatnonzero(shares > 1e-9).tolist():
            mixes.setdefault(self.columns[column][0], []).append(column)
        chosen = self.options.best.copy()
        for block, columns in mixes.items():
            picks = np.array([self.columns[column][1] for column in columns])
            undecided = np.cumsum((picks != picks[0]).any(axis=0))
            turn = (undecided * (np.sqrt(5) - 1) / 2) % 1
            source = np.searchsorted(np.cumsum(shares[columns])[:-1], turn)
            chosen[self.members[block]] = picks[source, np.arange(len(turn))]
        # Only the latest selections are worth carrying to other capacities.
        recent = len(shares) - 6 * len(self.members)
        self.columns = [
            column
            for place, column in enumerate(self.columns)
            if place >= recent or shares[place] > 1e-9
        ]
        return chosen


def refute(options: Options, rows: Rows, capacity: Counts, prices: Values) -> None:
    """Raise if the selection that is cheapest at these prices still costs more than there is."""
    idle = replace(options, value=np.zeros(len(options.value)))
    used = rows.used(options.policy[idle.best_at(rows.contact_prices(prices))])
    if prices @ (used - capacity) > 1e-9 * (prices @ rows.unit):
        if ((prices > 0) & (used <= capacity)).any():  # those that are met may have no part in it
            refute(options, rows, capacity, prices * (used > capacity))
        share = prices * rows.unit
        raise ConflictError(rows=np.flatnonzero(share > 1e-3 * share.max()).tolist())


def _blocks(rows: Rows) -> Counts:
    """Customers under the same limits go together, so that a block has few prices to learn."""
    marks = np.random.default_rng(0).random(rows.weights.shape[0])
    signature = replace(rows, weights=rows.weights != 0).contact_prices(marks).sum(axis=1)
    _, kind = np.unique(signature, return_inverse=True)
    rank = np.argsort(np.argsort(kind, kind="stable"))
    if kind.max() >= (most := max(MOST_SIGNATURES, 2 * len(marks))):
        return rank * most // rows.customers
    return np.unique(kind * BLOCKS + rank * BLOCKS // rows.customers, return_inverse=True)[1]


class _Master:
    def __init__(self, room: Values, blocks: int, fine: float) -> None:
        self.solver = solver = pywraplp.Solver.CreateSolver("GLOP")
        # Without presolve, each solve starts from the last one's basis.
        solver.SetSolverSpecificParametersAsString(
            "use_preprocessing: false, change_status_to_imprecise: false"
        )
        solver.Objective().SetMaximization()
        self.limits = [solver.Constraint(-np.inf, float(most)) for most in room]
        self.wholes = [solver.Constraint(1, 1) for _ in range(blocks)]
        self.excess = [solver.NumVar(0, np.inf, "") for _ in room]
        self.shares: list[pywraplp.Variable] = []
        for limit, excess in zip(self.limits, self.excess, strict=True):
            limit.SetCoefficient(excess, -1)
            solver.Objective().SetCoefficient(excess, -fine)

    def add(self, block: int, value: float, rows: Counts, use: Values) -> None:
        share = self.solver.NumVar(0, np.inf, "")
        self.shares.append(share)
        self.solver.Objective().SetCoefficient(share, value)
        self.wholes[block].SetCoefficient(share, 1)
        for row, amount in zip(rows.tolist(), use.tolist(), strict=True):
            self.limits[row].SetCoefficient(share, amount)

    def solve(self) -> tuple[float, Values, Values]:
        """The mix's value, and the dual values of the limits and of the blocks."""
        if (status := self.solver.Solve()) != pywraplp.Solver.OPTIMAL:
            raise ArithmeticError(f"Pricing the limits failed, with GLOP's status {status}.")
        limits, wholes = (
            np.array([row.dual_value() for row in rows]) for rows in (self.limits, self.wholes)
        )
        return self.solver.Objective().Value(), np.where(limits > 1e-10, limits, 0), wholes

    def exceeded(self) -> bool:
        return any(excess.solution_value() > 1e-9 for excess in self.excess)
