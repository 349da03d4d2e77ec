"""Next year's contact cost by regression on earlier years (the selection paper's Eqs. 12-13)."""

import numpy as np

from outlay.estimators.arrays import Flags, Floats

MOST_LAGS = 3


def predict_cost(cost: Floats, quantity: Floats, known: Flags) -> tuple[Floats, int]:
    """Each customer's predicted cost, clipped at zero, and the number of lags used.

    Arrays are customers by years, the latest year last; at least two years are needed. `known`
    says who was a customer by each year's end, so that years before anyone bought are no data.
    """
    years = cost.shape[1]
    lags = min(MOST_LAGS, years - 1)

    def predictors(year: int) -> Floats:
        earlier = cost[:, year - lags : year]
        return np.column_stack([np.ones(len(cost)), earlier, quantity[:, year - 1]])

    fitted_years = range(lags, years)
    design = np.vstack([predictors(year)[known[:, year - 1]] for year in fitted_years])
    outcome = np.concatenate([cost[known[:, year - 1], year] for year in fitted_years])
    coefficients = np.linalg.lstsq(design, outcome)[0]
    return np.maximum(predictors(years) @ coefficients, 0.0), lags
