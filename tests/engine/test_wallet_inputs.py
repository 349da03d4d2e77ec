"""Holdings, surveys and traits as firms have them."""

import numpy as np
import pandas as pd
import pytest

import outlay
from outlay.loading import load_scenario
from outlay.reading.logs import read_logs, read_tables
from outlay.wallets.checks import survey_checks
from outlay.wallets.inputs import read_wallets

IDS = [f"{number:03}" for number in range(200)]


def long(ids, column, **amounts):
    table = pd.DataFrame({"customer_id": ids, **amounts})
    return table.melt("customer_id", var_name="category", value_name=column)


HOLDINGS = long(IDS, "inside", Savings=np.arange(200) * 7 % 50, car_loan=np.arange(200) % 3 * 100.0)
SURVEY = long(IDS[:60], "outside", Savings=np.arange(60.0), car_loan=np.arange(60) % 2 * 500.0)


def read(wallet=None, **data):
    data = {"holdings": HOLDINGS, "survey": SURVEY} | data
    scenario = load_scenario(
        {"data": data, "wallet": {"kind": "spend"} if wallet is None else wallet}
    )
    tables = read_tables(scenario)
    return read_wallets(
        scenario,
        tables,
        read_logs(scenario, tables).purchases if "transactions" in tables else None,
    )


def reviews(inputs):
    return {
        check.name: check.sentence for check in survey_checks(inputs) if check.verdict != "pass"
    }


def assert_same(first, second):
    for one, other in zip(
        (*first.surveyed(), *first.everyone()),
        (*second.surveyed(), *second.everyone()),
        strict=True,
    ):
        np.testing.assert_array_equal(one, other)


def test_long_and_wide_surveys_agree_and_an_absent_category_is_zero(tmp_path):
    wide = SURVEY.pivot(index="customer_id", columns="category", values="outside").assign(
        region="north"
    )
    wide.rename(columns={"Savings": "outside_savings", "car_loan": "Car Loan"}).to_csv(
        tmp_path / "wide.csv"
    )
    sparse = SURVEY.query("outside > 0 or category == 'Savings'").sample(frac=1, random_state=1)
    assert_same(read(), read(survey=tmp_path / "wide.csv"))
    assert_same(
        read(),
        read(
            survey=sparse,
            holdings=HOLDINGS.query("inside > 0"),
            customers=pd.DataFrame({"customer_id": IDS}),
        ),
    )
    assert read(survey=tmp_path / "wide.csv").survey.account["unused_columns"] == ["region"]


def test_total_rows_and_overlapping_files_add_nothing():
    def totalled(table):
        return pd.concat([table, pd.DataFrame({"customer_id": ["Total"]})], ignore_index=True)

    inputs = read(
        holdings=[totalled(HOLDINGS[:300]), HOLDINGS[150:]],
        survey=[SURVEY[:90], totalled(SURVEY[30:])],
        customers=totalled(pd.DataFrame({"customer_id": IDS})),
    )
    assert_same(read(), inputs)
    account = inputs.accounts["holdings"]
    aside = sum(part["amount"] for part in account["set_aside"].values())
    assert account["amount"] - aside == account["used"]["amount"] == HOLDINGS["inside"].sum()
    with pytest.raises(outlay.InputError, match=r"data\.duplicates\.holdings"):
        read(holdings=pd.concat([HOLDINGS, HOLDINGS]))


def test_a_blank_is_unknown_and_rows_for_several_rivals_add_up():
    survey = SURVEY.astype({"outside": str})
    survey.loc[[3, 4, 64], "outside"] = "", "Don't know", ""
    answers = read(survey=pd.concat([survey, survey.loc[[5]]])).answers
    np.testing.assert_array_equal(answers.loc[["003", "005"]], [[500, np.nan], [500, 10]])
    assert "004" not in answers.index
    lone = pd.DataFrame({"customer_id": ["100", "101"], "category": ["savings", ""], "outside": ""})
    answers = read(survey=pd.concat([survey, lone])).answers
    np.testing.assert_array_equal(answers.loc["100":], [[0, np.nan]])


def test_a_category_that_too_few_were_asked_about_is_named_and_not_guessed():
    holdings = pd.concat([HOLDINGS, long(IDS, "inside", pension=np.arange(200.0), boat=0)])
    survey = pd.concat([SURVEY, long(IDS[:60], "outside", boat=[9.0] * 5 + [np.nan] * 55)])
    result = outlay.wallet(
        {
            "data": {"holdings": holdings, "survey": survey},
            "wallet": {"kind": "balance"},
            "model": {"wallet": "A"},
        }
    )
    assert result.summary["wallet"]["unknown_categories"] == ["boat", "pension"]
    assert "boat, pension" in result.summary["checks"][0]["sentence"]
    assert result.by_category.groupby("category")["outside"].count().to_dict() == {
        "Savings": 200,
        "boat": 5,
        "car_loan": 200,
        "pension": 0,
    }
    assert result.wallet["inside"].sum() == HOLDINGS["inside"].sum()


def test_a_rare_amount_is_pooled_and_an_unknown_name_is_flagged():
    survey = pd.concat([SURVEY, long(IDS[:2], "outside", yacht=9000.0)])
    found = reviews(read(survey=survey))
    assert "yacht" in found["pooled_categories"]
    assert "yacht" in found["survey_categories"]


def test_inside_amounts_are_those_of_the_surveys_date():
    snapshots = [
        HOLDINGS.assign(date=date, inside=HOLDINGS["inside"] * times)
        for date, times in (("2023-01-31", 1), ("2023-12-31", 2), ("2024-12-31", 3))
    ]
    dates = np.where(SURVEY["customer_id"] < "030", "2023-03-01", "2023-12-10")
    inputs = read(holdings=pd.concat(snapshots), survey=SURVEY.assign(date=dates))
    np.testing.assert_array_equal(
        inputs.surveyed().inside, read().surveyed().inside * np.repeat([[1], [2]], 30, axis=0)
    )
    np.testing.assert_array_equal(inputs.everyone().inside, 3 * read().everyone().inside)
    earlier = read(
        holdings=pd.concat(snapshots), survey=SURVEY.assign(date=dates), as_of="2023-11-30"
    )
    assert (len(earlier.answers), earlier.inside.sum().sum()) == (30, HOLDINGS["inside"].sum())


def orders():
    days = pd.Series(
        pd.to_datetime(
            ["2023-01-01", "2023-06-30", "2023-07-01", "2024-01-05", "2024-06-30", "2024-12-31"]
        ),
        name="date",
    )
    rows = pd.DataFrame(
        {
            "date": days,
            "amount": [1, 10, 100, -50, 1000, 10_000],
            "category": ["savings"] * 5 + ["Car loan"],
        }
    )
    return rows.merge(pd.Series(IDS, name="customer_id"), how="cross")


def test_without_holdings_inside_is_a_year_of_purchases_net_of_returns():
    inputs = read(holdings=None, transactions=orders(), survey=SURVEY.assign(date="2024-06-30"))
    assert (inputs.surveyed().inside == [0, 1050]).all()
    assert (inputs.everyone().inside == [10_000, 950]).all()
    short = read(holdings=None, transactions=orders(), survey=SURVEY.assign(date="2023-06-30"))
    assert short.surveyed().inside[0, 1] == pytest.approx(11 * 365 / 181)
    assert "short_year" in reviews(short)


def test_where_one_side_has_no_categories_the_wallet_is_taken_whole():
    totals = SURVEY.groupby("customer_id", as_index=False)["outside"].sum()
    assert_same(read(survey=totals), read(holdings=HOLDINGS.drop(columns="category")))
    np.testing.assert_array_equal(
        read(survey=totals).surveyed().inside[:, 0], read().surveyed().inside.sum(axis=1)
    )


def test_traits_may_be_skewed_categorical_or_partly_missing():
    random = np.random.default_rng(1)
    customers = pd.DataFrame(
        {
            "customer_id": IDS,
            "income": np.where(np.arange(200) % 4, random.lognormal(10, 1, 200), np.nan),
            "age": random.uniform(20, 70, 200),
            "region": np.resize(["north", "north", "south", "", "north"], 200),
            "name": [f"Customer {number}" for number in IDS],
        }
    )
    traits = read(customers=customers).traits
    assert traits.names == ["age", "log_income", "income_unknown", "region_south", "region_unknown"]
    assert np.abs(traits.values).max() < 4


def test_misreports_and_an_unlike_sample_are_flagged():
    said = SURVEY.merge(HOLDINGS)
    assert reviews(read(survey=said)) == {}
    assert (
        "(Savings +50%)"
        in reviews(read(survey=said.assign(inside=said["inside"] * np.repeat([1.5, 1], 60))))[
            "self_reports"
        ]
    )
    richer = HOLDINGS.assign(inside=HOLDINGS["inside"] + 500 * (HOLDINGS["customer_id"] < "060"))
    assert "the amount inside" in reviews(read(holdings=richer))["survey_sample"]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({"wallet": {}}, "wallet.kind: say whether"),
        ({"survey": None}, "data.survey: wallets are learned"),
        ({"survey": SURVEY.query("customer_id < '020'")}, "20 customers answered"),
        ({"survey": SURVEY.assign(customer_id="X" + SURVEY["customer_id"])}, "Use the same ids"),
        ({"survey": SURVEY.assign(category=SURVEY["category"] + " account")}, "Use the same names"),
        ({"survey": SURVEY.assign(outside=-SURVEY["outside"])}, "row 2.*is negative"),
        ({"survey": SURVEY.assign(outside="lots")}, "is not a number"),
        ({"survey": SURVEY.replace({"outside": {7: 4e11}})}, "more than all the other"),
        (
            {"survey": pd.concat([SURVEY, SURVEY[:9].assign(category="Total")])},
            "a sum of other rows",
        ),
        ({"survey": SURVEY.replace("Savings", "savings account")}, 'but have "Savings"'),
        ({"survey": SURVEY.assign(outside=0)}, "nobody reports anything"),
        ({"survey": SURVEY.rename(columns={"outside": "elsewhere"})}, 'no column "outside"'),
        ({"survey": SURVEY.drop(columns="category")}, "has an earlier row"),
        ({"survey": pd.DataFrame({"customer_id": IDS, "pets": 1})}, "a column for each category"),
        ({"holdings": HOLDINGS.assign(inside="")}, "is not a number"),
        (
            {
                "holdings": pd.concat(
                    [HOLDINGS.assign(date="2024-01-01"), HOLDINGS[:9].assign(date="2024-06-01")]
                )
            },
            "under half the customers",
        ),
        ({"wallet": {"kind": "spend", "groups": {"debts": ["loan"]}}}, '"loan" is no category'),
        (
            {"wallet": {"kind": "balance"}, "holdings": None, "transactions": orders()},
            "purchases give spend",
        ),
    ],
)
def test_bad_input_is_refused_with_its_cause(data, message):
    with pytest.raises(outlay.InputError, match=message):
        read(**data)
