"""Table 1, worked by hand for one customer among others like them."""

import numpy as np
import pandas as pd
import pytest

import outlay
from outlay.estimators.arrays import DAYS_A_MONTH
from outlay.loading import load_scenario
from outlay.reading.covariates import derive_covariates
from outlay.reading.logs import read_logs

ORDERS = [
    ("2024-01-10", 50, "ink", "basic"),
    ("2024-01-10", 20, "Paper", "plus"),
    ("2024-01-30", 40, "paper", "basic"),
    ("2024-02-05", -10, "toner", "pro"),
    ("2024-03-10", 70, "ink", "plus"),
    ("2024-03-20", 90, "toner", "pro"),
    ("2024-03-25", -5, "toner", "pro"),
    ("2024-04-09", 30, "", ""),
]
CONTACTS = [
    ("2024-01-10", "visit", ""),
    ("2024-01-20", "web", ""),
    ("2024-01-25", "phone", "inbound"),
    ("2024-01-30", "visit", "outbound"),
    ("2024-02-20", "visit", "outbound"),
    ("2024-04-01", "web", "outbound"),
]


def for_everyone(rows, columns):
    return pd.DataFrame(rows, columns=columns).merge(
        pd.Series(range(12), name="customer_id"), how="cross"
    )


def derive(model="paper", **data):
    data = {
        "transactions": for_everyone(ORDERS, ["date", "amount", "category", "tier"]),
        "contacts": for_everyone(CONTACTS, ["date", "channel", "direction"]),
        "customers": pd.DataFrame(
            {"customer_id": range(12), "size": range(12), "industry": ["law"] * 5 + ["oil"] * 7}
        ),
        "tiers": ["Basic", "Plus", "Pro"],
    } | data
    scenario = load_scenario(
        {"data": data, "channels": {"visit": {"unit_cost": 1}}, "model": {"purchases": model}}
    )
    return derive_covariates(scenario, read_logs(scenario))


def test_each_spell_sees_only_what_came_before_it():
    found = derive()
    covariates = {
        covariate.name: covariate for covariate in (found.contacts[0], *found.relationship)
    }
    expected = {
        "contacts_visit": [np.nan, DAYS_A_MONTH / 20, 2 * DAYS_A_MONTH / 40, 0, 0],
        "cross_buying": [2, 2, 2, 3, 3],
        "returns": [0, 0, 1, 1, 2],
        "upgrading": [0, 0, 0, 1, 1],
        "bidirectional": [np.nan, 2 / 3, 0, 0, 0],
        "web_contacts": [np.nan, DAYS_A_MONTH / 20, 0, 0, 0],
    }
    assert found.used == [*expected, "size", "industry"]
    for name, values in expected.items():
        np.testing.assert_allclose(covariates[name].lagged, values * 12)
    assert [name for name, covariate in covariates.items() if covariate.squared] == [
        "contacts_visit",
        "returns",
    ]
    frozen = [covariate.frozen[0] for covariate in covariates.values()]
    assert frozen == pytest.approx([3 * DAYS_A_MONTH / 91, 3, 2, 1, 2 / 5, DAYS_A_MONTH / 91])
    assert [trait.name for trait in found.traits] == ["log_size", "industry_law"]


def test_what_the_data_do_not_support_is_listed_with_the_reason():
    found = derive(tiers=None, contacts=None, customers=None, returns="ignore")
    assert found.used == ["cross_buying"]
    assert set(found.not_used) == {
        "upgrading",
        "returns",
        "bidirectional",
        "web_contacts",
        "size",
        "industry",
    }
    assert "data.tiers" in found.not_used["upgrading"]


def test_the_default_model_lists_only_what_it_takes():
    found = derive("extended")
    assert found.used == ["cross_buying", "returns", "upgrading", "bidirectional", "web_contacts"]
    assert set(found.not_used) == {"size", "industry"}  # its traits need 30 customers


def test_a_tier_that_is_not_listed_is_refused():
    with pytest.raises(outlay.InputError, match=r'"pro" is not in data\.tiers'):
        derive(tiers=["basic", "plus"])


def test_contacts_from_before_the_contact_log_are_unknown_and_not_zero():
    late = [(f"2024-03-{day}", "visit", "") for day in (10, 12, 14, 21)]
    lagged = (
        derive(contacts=for_everyone(late, ["date", "channel", "direction"])).contacts[0].lagged
    )
    np.testing.assert_allclose(
        lagged[:5], [np.nan, np.nan, np.nan, 3 * DAYS_A_MONTH / 10, DAYS_A_MONTH / 20]
    )


def test_the_extended_model_learns_from_them_too(brief):
    # Customers upgrade at a random purchase, and from then on buy three times as often.
    random, place = np.random.default_rng(2), np.arange(60)
    upgraded = place >= random.integers(1, 25, (400, 1))
    spells = random.exponential(np.where(upgraded, 20, 60))
    day = (np.cumsum(spells, axis=1) - spells + random.uniform(0, 300, (400, 1))).astype(int)
    orders = pd.DataFrame(
        {
            "customer_id": np.repeat(range(400), len(place)),
            "date": pd.to_datetime(day.ravel(), unit="D", origin="2022-01-01"),
            "amount": random.gamma(4, 25, day.size),
            "tier": 1 + upgraded.ravel(),
        }
    )
    data = {"transactions": orders[day.ravel() < 900]}
    summary = outlay.forecast({"data": data}, overrides=brief).summary
    assert summary["covariates"]["used"] == ["upgrading"]
    slope = summary["model"]["covariate_slopes"]["upgrading"]
    assert slope == pytest.approx(np.log(3) * upgraded[day < 900].std(), rel=0.25)
