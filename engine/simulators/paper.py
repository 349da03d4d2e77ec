"""A cohort drawn from the selection paper's Eqs. 2-10, written in the paper's own terms.

Its Table 3 does not generate the data that it describes, so the parameters here keep that table's
signs and peaks, and are sized to give its summary figures.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from outlay.estimators.arrays import DAYS_A_MONTH, DAYS_A_YEAR, Floats, Integers
from outlay.estimators.purchases.covariates import Scaling, to_natural
from outlay.scenarios.simulation import Simulation
from outlay.simulators.firm import Firm, customer_ids, log_days, log_rows

UNIT_PRICE = 200.0
CATEGORIES = ("servers", "storage", "software", "networks", "services", "printers", "support")
INDUSTRIES = (
    "aerospace",
    "consumer_goods",
    "financial",
    "government",
    "manufacturing",
    "technology",
    "travel",
)
CONTACTS_A_YEAR = {"rich": 6.3, "standard": 21.0, "call": 3.5, "web": 4.5}
CHANCES = {"cross_buying": 0.15, "upgrading": 0.06, "returns": 0.06}
# What stands in for a lag from before the first purchase.
USUAL_MONTHS, USUAL_QUANTITY = 2.2, 23.0

# Roughly each covariate's mean and sd, and its square's. Customers differ about these.
SCALINGS = [
    Scaling("contacts_rich", 0.6, 0.55, 2.2),
    Scaling("contacts_standard", 2.1, 1.3, 2.2),
    Scaling("cross_buying", 2.2, 1.2, 0),
    Scaling("returns", 0.6, 0.9, 2.4),
    Scaling("upgrading", 0.6, 0.9, 0),
    Scaling("bidirectional", 0.2, 0.17, 0),
    Scaling("web_contacts", 0.45, 0.6, 0),
]
# The mean in natural units, and the sd between customers in standard ones.
PROBIT = {
    "intercept": (-1.85, 0.45),
    "contacts_rich": (1.75, 0.25),
    "contacts_rich_squared": (-0.95, 0.15),
    "contacts_standard": (0.8, 0.25),
    "contacts_standard_squared": (-0.165, 0.15),
    "cross_buying": (0.12, 0.15),
    "returns": (0.25, 0.15),
    "returns_squared": (-0.08, 0.1),
    "upgrading": (0.15, 0.15),
    "bidirectional": (0.8, 0.2),
    "web_contacts": (0.2, 0.2),
}
# Light, then heavy. Time is in months.
TIMING = {
    "alpha": (4.0, 5.0),
    "gamma": (1.0, 1.3),
    "nu": (8.0, 6.0),
    "theta": (0.107, 0.4),
    "eta_spell_lag_1": (1.07, 1.13),
    "eta_spell_lag_2": (1.0, 1.05),
    "eta_quantity_lag_1": (0.93, 0.9),
    "eta_quantity_lag_2": (0.96, 0.95),
}
QUANTITY = {
    "intercept": (-0.1, -0.85),
    "intercept_sd": (0.25, 0.15),
    "variance": (2.1, 0.32),
    "spell_lag_1": (-0.45, -0.5),
    "spell_lag_2": (0.0, -0.25),
    "quantity_lag_2": (0.1, 0.2),
    "quantity_lag_3": (0.0, 0.1),
    "log_size": (0.0, 0.15),
    **{f"industry_{name}": (0.0, 0.0) for name in INDUSTRIES},
    "industry_aerospace": (0.13, 0.26),
    "industry_consumer_goods": (0.42, 0.0),
    "industry_technology": (0.12, 0.45),
    "industry_travel": (0.0, 0.26),
}


@dataclass(frozen=True)
class _Cohort:
    """By customer."""

    first_day: Floats
    first_quantity: Floats
    coefficients: Floats
    scale: Floats  # Eq. 4's lambda, by segment
    growth: Floats  # Eq. 5's intercept, size and industry terms, by segment
    contacts: dict[str, Integers]  # by day


def simulate(settings: Simulation) -> Firm:
    random = np.random.default_rng([settings.seed, 3])
    count, days = settings.customers, log_days(settings)
    size = np.round(random.lognormal(5, 1, count))
    industry = random.choice(["other", *INDUSTRIES], count, p=[0.3] + [0.1] * 7)
    stature = 0.6 * (np.log1p(size) - 5) + 0.8 * random.standard_normal(count)
    first_day = random.uniform(0, min(90, days / 2), count)

    covariance = _covariance(random)
    means = np.array([mean for mean, _ in PROBIT.values()])
    nu, theta, gamma = (np.array(TIMING[name]) for name in ("nu", "theta", "gamma"))
    growth = random.normal(QUANTITY["intercept"], QUANTITY["intercept_sd"], (count, 2))
    growth += np.outer(np.log1p(size), QUANTITY["log_size"])
    growth += [QUANTITY.get(f"industry_{name}", (0, 0)) for name in industry]
    cohort = _Cohort(
        first_day=first_day,
        first_quantity=np.ceil(18 * np.exp(0.3 * stature)),
        coefficients=random.multivariate_normal(means, covariance, count, method="cholesky"),
        scale=random.standard_gamma(nu, (count, 2)) ** (-1 / gamma) / theta,
        growth=growth,
        contacts=_contacts(stature, first_day, days, random),
    )
    bought = _purchases(cohort, days, random)

    customers = pd.DataFrame(
        {"customer_id": customer_ids(count), "size": size.astype(int), "industry": industry}
    )
    truth = customers[["customer_id"]].join(pd.DataFrame(cohort.coefficients, columns=list(PROBIT)))
    logs = [
        log_rows(
            settings,
            *np.nonzero(made),
            channel=name,
            count=made[made > 0],
            direction="outbound" if name in ("rich", "standard") else "inbound",
        )
        for name, made in cohort.contacts.items()
    ]
    contacts = pd.concat(logs).sort_values("date", kind="stable", ignore_index=True)
    facts = {
        "parameters": _true_parameters(covariance),
        "heavy_share": float(bought["heavy"].mean()),
    }
    return Firm(settings, _transactions(settings, bought), contacts, customers, truth, facts)


def _covariance(random: np.random.Generator) -> Floats:
    """The paper reports no correlations, so each cohort draws its own from LKJ(2)."""
    normals = random.standard_normal((len(PROBIT), len(PROBIT) + 3))
    spread = np.array([sd for _, sd in PROBIT.values()]) / np.linalg.norm(normals, axis=1)
    loadings = to_natural(SCALINGS) @ (normals * spread[:, None])
    return np.asarray(loadings @ loadings.T)


def _contacts(
    stature: Floats, first_day: Floats, days: int, random: np.random.Generator
) -> dict[str, Integers]:
    """The firm schedules its contacts by the year, more for big customers. Theirs are random."""
    year, count = (np.arange(days) / DAYS_A_YEAR).astype(int), len(stature)
    contacts: dict[str, Integers] = {}
    for name, usual in CONTACTS_A_YEAR.items():
        level = random.normal(0.25 * stature, 0.45)[:, None] + random.normal(
            0, 0.25, (count, year[-1] + 1)
        )
        rate = usual / DAYS_A_YEAR * np.exp(level)[:, year] * (np.arange(days) > first_day[:, None])
        if name in ("rich", "standard"):
            due = np.floor(np.cumsum(rate, axis=1) + random.random((count, 1)))
            contacts[name] = np.diff(due, prepend=0).astype(np.int8)
        else:
            contacts[name] = random.poisson(rate).astype(np.int8)
    return contacts


def _purchases(cohort: _Cohort, days: int, random: np.random.Generator) -> pd.DataFrame:
    """One purchase after another, for every customer at once."""
    count = len(cohort.first_day)
    everyone = np.arange(count)
    earlier = {
        name: np.cumsum(made, axis=1, dtype=np.int16) - made
        for name, made in cohort.contacts.items()
    }
    day, quantity, before = cohort.first_day, cohort.first_quantity, None
    totals = {name: np.zeros(count) for name in CHANCES} | {"cross_buying": np.ones(count)}
    lags = {f"spell_lag_{lag}": np.full(count, np.log(USUAL_MONTHS)) for lag in (1, 2)}
    lags |= {f"quantity_lag_{lag}": np.full(count, np.log(USUAL_QUANTITY)) for lag in (2, 3)}
    rows = []
    while (day < days).any():
        lags["quantity_lag_1"], today = np.log(quantity), np.minimum(day, days - 1).astype(int)
        values = dict(totals) | ({} if before is None else _communication(earlier, before, today))
        heavy = 1 * (random.standard_normal(count) < _index(cohort.coefficients, values))
        returns = random.random(count) < CHANCES["returns"]
        bought = {"customer": everyone, "day": today, "quantity": quantity, "returns_one": returns}
        rows.append(pd.DataFrame(totals | bought | {"heavy": heavy})[day < days])

        timing, growth = (
            {name: np.take(pair, heavy) for name, pair in table.items()}
            for table in (TIMING, QUANTITY)
        )
        months = cohort.scale[everyone, heavy] * random.standard_gamma(timing["alpha"]) ** (
            1 / timing["gamma"]
        )
        # Rounding to whole units makes up the rest of the variance.
        step = random.normal(cohort.growth[everyone, heavy], np.sqrt(growth["variance"] - 1 / 12))
        for name, lag in lags.items():
            months *= timing.get(f"eta_{name}", 1) ** lag
            step += growth.get(name, 0) * lag
        months = np.maximum(months, 2 / DAYS_A_MONTH)
        day, quantity, before = (
            day + months * DAYS_A_MONTH,
            np.maximum(quantity + step.round(), 1),
            today,
        )
        lags = {
            "spell_lag_1": np.log(months),
            "spell_lag_2": lags["spell_lag_1"],
            "quantity_lag_2": lags["quantity_lag_1"],
            "quantity_lag_3": lags["quantity_lag_2"],
        }
        untried = 1 - totals["cross_buying"] / len(CATEGORIES)
        totals = {
            "cross_buying": totals["cross_buying"]
            + (random.random(count) < CHANCES["cross_buying"] * untried),
            "upgrading": totals["upgrading"] + (random.random(count) < CHANCES["upgrading"]),
            "returns": totals["returns"] + returns,
        }
    return pd.concat(rows, ignore_index=True)


def _communication(
    earlier: Mapping[str, Integers], before: Integers, today: Integers
) -> dict[str, Floats]:
    everyone, months = np.arange(len(today)), np.maximum(today - before, 1) / DAYS_A_MONTH
    made = {
        name: total[everyone, today] - total[everyone, before] for name, total in earlier.items()
    }
    inbound = made["call"] + made["web"]
    return {
        "contacts_rich": made["rich"] / months,
        "contacts_standard": made["standard"] / months,
        "bidirectional": inbound / np.maximum(inbound + made["rich"] + made["standard"], 1),
        "web_contacts": made["web"] / months,
    }


def _index(coefficients: Floats, values: Mapping[str, Floats]) -> Floats:
    """Covariates that a first spell lacks count as average."""
    columns: list[Floats | float] = [np.ones(len(coefficients))]
    for name, mean, sd, square_sd in SCALINGS:
        columns.append(values.get(name, mean))
        if square_sd:
            columns.append(values[name] ** 2 if name in values else mean**2 + sd**2)
    return np.asarray((np.column_stack(np.broadcast_arrays(*columns)) * coefficients).sum(axis=1))


def _transactions(settings: Simulation, bought: pd.DataFrame) -> pd.DataFrame:
    """A customer who will return a unit the next day buys one more than they keep."""
    returned = bought[bought["returns_one"]]
    rows = pd.concat(
        [
            bought.assign(quantity=bought["quantity"] + bought["returns_one"]),
            returned.assign(quantity=-1, day=returned["day"] + 1),
        ]
    )
    return log_rows(
        settings,
        rows["customer"].to_numpy(),
        rows["day"].to_numpy(),
        amount=rows["quantity"].to_numpy() * UNIT_PRICE,
        quantity=rows["quantity"].to_numpy(dtype=int),
        category=np.take(
            CATEGORIES, (rows["customer"] + rows["cross_buying"]).to_numpy(dtype=int), mode="wrap"
        ),
        tier=rows["upgrading"].to_numpy(dtype=int) + 1,
    )


def _true_parameters(covariance: Floats) -> dict[str, float]:
    spread = np.sqrt(np.diag(covariance))
    named = {f"segments.mean.{name}": mean for name, (mean, _) in PROBIT.items()}
    named |= {f"segments.sd.{name}": float(sd) for name, sd in zip(PROBIT, spread, strict=True)}
    for (one, first), (other, second) in combinations(enumerate(PROBIT), 2):
        correlation = covariance[one, other] / (spread[one] * spread[other])
        named[f"segments.correlation.{first}.{second}"] = float(correlation)
    for block, table in (("timing", TIMING), ("quantity", QUANTITY)):
        for place, segment in enumerate(("light", "heavy")):
            named |= {f"{block}.{segment}.{name}": pair[place] for name, pair in table.items()}
    return named
