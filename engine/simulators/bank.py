"""A bank drawn from Model C, with the estimates in Du, Kamakura and Mela's (2007) Table 5."""

import numpy as np
import pandas as pd

from outlay.scenarios.simulation import Simulation
from outlay.simulators.firm import Firm, customer_ids

# Ownership, total and share; each an intercept, income, tenure, two loadings and an sd.
# Line of credit's share intercept is as printed, though -0.78 would fit the paper's Table 2.
TABLE_5 = {
    "noninterest_checking": (
        (0.78, 0.07, -0.09, -2.76, -0.30, 1.00),
        (8.01, 0.63, 0.05, -0.01, 0.00, 1.05),
        (1.04, -0.61, 0.56, 0.16, -1.20, 1.52),
    ),
    "interest_checking": (
        (0.16, 1.12, 0.37, 4.01, 1.15, 1.00),
        (7.88, 0.76, 0.22, 0.67, 0.14, 1.04),
        (0.46, -0.65, 0.75, 0.75, -1.75, 1.23),
    ),
    "savings": (
        (0.91, 0.49, 0.06, 0.16, 0.27, 1.00),
        (8.39, 0.86, 0.38, 0.50, 0.12, 1.48),
        (0.42, -0.54, 0.27, 0.31, -1.45, 0.70),
    ),
    "cds": (
        (-0.96, 0.20, 0.24, 0.34, 0.15, 1.00),
        (9.59, 0.24, 0.29, 0.40, 0.09, 1.28),
        (-0.03, -0.76, 0.43, 0.49, -2.01, 2.09),
    ),
    "investments": (
        (0.14, 0.79, 0.09, 0.10, 0.16, 1.00),
        (9.99, 1.06, 0.49, 0.42, 0.13, 1.53),
        (-2.51, -0.26, 0.41, 0.49, -0.50, 1.94),
    ),
    "car_loan": (
        (-0.09, 0.51, -0.20, -0.25, -0.17, 1.00),
        (9.07, 0.33, -0.02, -0.03, 0.00, 0.97),
        (-3.64, -0.39, -0.07, -0.11, 0.81, 4.03),
    ),
    "personal_loan": (
        (-0.70, 0.28, -0.20, -0.21, -0.17, 1.00),
        (9.09, 0.29, 0.02, -0.02, -0.04, 1.19),
        (-4.75, -1.00, 1.68, 1.36, -0.49, 5.68),
    ),
    "line_of_credit": (
        (-0.96, 0.41, 0.11, -0.03, -0.18, 1.00),
        (7.88, 0.57, 0.25, 0.09, 0.07, 1.51),
        (1.18, -1.99, 2.01, 0.95, -4.12, 3.43),
    ),
    "credit_card": (
        (0.45, 0.24, -0.08, -0.21, -0.22, 1.00),
        (7.71, 0.41, 0.00, -0.12, -0.15, 1.12),
        (-0.31, -0.14, 0.19, 0.09, -0.02, 1.11),
    ),
    "mortgage": (
        (0.03, 0.78, 0.11, -0.14, -0.23, 1.00),
        (10.79, 0.51, -0.15, -0.02, -0.09, 1.36),
        (-10.53, -0.40, -0.61, 1.97, 3.43, 15.66),
    ),
}
GROUPS = {"assets": list(TABLE_5)[:5], "debts": list(TABLE_5)[5:]}
INCOME, INCOME_SD, LOG_INCOME = 54_566, 36_198, 10.672
TENURE, TENURE_SD, LONGEST_TENURE = 9.4, 3.8, 15


def simulate(settings: Simulation) -> Firm:
    random, count = np.random.default_rng([settings.seed, 4]), settings.customers
    income = np.ceil(random.gamma((INCOME / INCOME_SD) ** 2, INCOME_SD**2 / INCOME, count))
    mean = TENURE / LONGEST_TENURE
    precision = mean * (1 - mean) / (TENURE_SD / LONGEST_TENURE) ** 2 - 1
    tenure = (LONGEST_TENURE * random.beta(mean * precision, (1 - mean) * precision, count)).round(
        2
    )
    factors, table = random.standard_normal((count, 2)), np.array(list(TABLE_5.values()))
    drivers = np.column_stack(
        [np.ones(count), np.log(income) - LOG_INCOME, (tenure - TENURE) / 10, factors]
    )
    latent = random.normal(
        np.einsum("ck,jdk->dcj", drivers, table[..., :-1]), table[..., -1].T[:, None]
    )
    total, share = np.exp(latent[1]) * (latent[0] > 0), latent[2].clip(0, 1)
    inside, outside = (total * share).round(2), (total * (1 - share)).round(2)

    ids = customer_ids(count)
    surveyed = random.permutation(count) < round(settings.survey_share * count)
    rows = pd.DataFrame(
        {"customer_id": ids.repeat(len(TABLE_5)), "category": list(TABLE_5) * count}
    )
    holdings = rows.assign(inside=inside.ravel())
    survey = rows.assign(outside=outside.ravel())[surveyed.repeat(len(TABLE_5))].reset_index(
        drop=True
    )
    customers = pd.DataFrame({"customer_id": ids, "income": income, "tenure": tenure})
    truth = (
        pd.DataFrame(outside, columns=list(TABLE_5))
        .add_prefix("outside_")
        .assign(outside=outside.sum(axis=1), surveyed=surveyed)
    )
    facts = {"groups": GROUPS, "parameters": dict(zip(TABLE_5, table.tolist(), strict=True))}
    return Firm(
        settings,
        pd.DataFrame(),
        None,
        customers,
        customers[["customer_id"]].join(truth),
        facts,
        holdings,
        survey,
    )
