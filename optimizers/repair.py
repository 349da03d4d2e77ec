"""A quick selection within the shared limits, from one that is nearly so."""

import numpy as np

from outlay.optimizers.arrays import Counts, Values, exact_kernel
from outlay.optimizers.options import Options, Rows

MOST_PASSES = 50


@exact_kernel
def _move(
    cells: tuple[Counts, Counts, Counts],
    policy: Counts,
    customer: int,
    old: int,
    new: int,
    over: Counts,
    unit: Values,
) -> tuple[float, int]:
    """Update how far each row is over; return the change in the excess, and in the rows over."""
    start, rows, weights = cells
    excess, broken = 0.0, 0
    for channel in range(policy.shape[1]):
        cell, change = customer * policy.shape[1] + channel, policy[new, channel]
        change -= policy[old, channel]
        for entry in range(start[cell], start[cell + 1]):
            row = rows[entry]
            before = over[row]
            over[row] += weights[entry] * change
            excess += (max(over[row], 0) - max(before, 0)) / unit[row]
            broken += int(over[row] > 0) - int(before > 0)
    return excess, broken


@exact_kernel
def _settle(
    cells: tuple[Counts, Counts, Counts],
    policy: Counts,
    value: Values,
    moves: Counts,
    owners: Counts,
    chosen: Counts,
    over: Counts,
    unit: Values,
) -> None:
    broken = int((over > 0).sum())
    for _ in range(MOST_PASSES):
        moved = False
        for place, new in enumerate(moves):
            customer = owners[place]
            old = chosen[customer]
            if not broken and value[new] <= value[old]:
                continue
            excess, more = _move(cells, policy, customer, old, new, over, unit)
            if excess < -1e-12 if broken else not more:
                chosen[customer], moved = new, True
                broken += more
                if more and not broken:
                    break  # fill what is left from the closest calls again
            else:
                _move(cells, policy, customer, new, old, over, unit)
        if not moved:
            return


def repair(
    options: Options, rows: Rows, capacity: Counts, chosen: Counts, moves: Counts
) -> Counts | None:
    """Take `moves` in order: first any that lessen the excess, and then any that add value."""
    chosen, matrix = chosen.copy(), rows.by_cell
    over = rows.used(options.policy[chosen]) - capacity
    start, row, weight = (
        np.asarray(part, np.int64) for part in (matrix.indptr, matrix.indices, matrix.data)
    )
    owners = options.owner(moves)
    _settle(
        (start, row, weight), options.policy, options.value, moves, owners, chosen, over, rows.unit
    )
    return chosen if (over <= 0).all() else None
