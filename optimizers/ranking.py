"""Selection by rank: the selection paper's Step 5."""

import numpy as np
from scipy import sparse

from outlay.optimizers.arrays import Counts, Values


def fill_budget(scores: Values, costs: Counts, budget: int) -> Counts:
    """The highest scores, until one does not fit the budget. Ties go to the cheaper."""
    order = np.lexsort((costs, -scores))
    return order[np.cumsum(costs[order]) <= budget]


def fill_limits(scores: Values, use: sparse.csr_array, room: Counts) -> Counts:
    """The same, passing over those who would break another limit. The budget is the first row."""
    costs = use[[0]].toarray()[0]
    if len(room) == 1:
        return fill_budget(scores, costs, int(room[0]))
    by_customer, left, taken = use.tocsc(), room.tolist(), []
    starts, rows, amounts = (
        part.tolist() for part in (by_customer.indptr, by_customer.indices, by_customer.data)
    )
    for customer in np.lexsort((costs, -scores)).tolist():
        entries = range(starts[customer], starts[customer + 1])
        broken = [rows[entry] for entry in entries if amounts[entry] > max(left[rows[entry]], 0)]
        if broken == [0]:
            break
        if not broken:
            taken.append(customer)
            for entry in entries:
                left[rows[entry]] -= amounts[entry]
    return np.array(taken, dtype=np.int64)
