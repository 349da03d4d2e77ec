"""Selection by rank: the selection paper's Step 5."""

import numpy as np

from outlay.optimizers.arrays import Counts, Values


def fill_budget(scores: Values, costs: Counts, budget: int) -> Counts:
    """The highest scores, until one does not fit the budget. Ties go to the cheaper."""
    order = np.lexsort((costs, -scores))
    return order[np.cumsum(costs[order]) <= budget]
