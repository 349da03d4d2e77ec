import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from outlay import InputError
from outlay.loading import load_scenario
from outlay.reading.logs import read_logs

HEADER = "customer_id,date,amount"
LINES = [
    f"{name},2024-{month:02}-{day + month},{month}100.5"
    for name, day in [("007", 10), ("7", 13), ("NA", 16)]
    for month in range(1, 7)
]
CLEAN = "\n".join([HEADER, *LINES]) + "\n"
ORDERS = pd.DataFrame([line.split(",") for line in LINES], columns=HEADER.split(",")).astype(
    {"amount": float}
)
CHANNELS = {"rich": {"unit_cost": 60, "includes": ["visit", "demo"]}}


def read(transactions=ORDERS, **data):
    return read_logs(
        load_scenario({"data": {"transactions": transactions, **data}, "channels": CHANNELS})
    )


def saved(tmp_path, content, name="orders.csv"):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return tmp_path / name


def with_rows(*rows):
    return pd.concat([ORDERS, pd.DataFrame(rows, columns=ORDERS.columns)], ignore_index=True)


def contacts(*rows):
    return pd.DataFrame(
        rows, columns=["customer_id", "date", "channel", "count", "direction", "opportunity"]
    )


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(".5\n", ".5,\n"),
        CLEAN.replace(",", " , "),
        "Sales, first half\n\n" + CLEAN.replace(HEADER, "Customer ID,DATE,Amount") + ",,\n\n",
        ORDERS.assign(date=pd.to_datetime(ORDERS["date"]).dt.strftime("%d/%m/%Y 09:30")).to_csv(
            index=False
        ),
        ORDERS.assign(date=ORDERS["date"] + "T23:30:00-05:00").to_csv(index=False),
        ORDERS.assign(amount=ORDERS["amount"].map("{:,.2f}".format)).to_csv(index=False),
        ORDERS.assign(quantity=2, unit_price=ORDERS["amount"] / 2).drop(columns="amount").to_csv(),
    ],
    ids=range(11),
)
def test_files_as_people_save_them_give_the_clean_result(tmp_path, content):
    log = read(saved(tmp_path, content)).purchases
    assert log.everyone.tolist() == ["007", "7", "NA"]
    pd.testing.assert_frame_equal(log.rows[["date", "amount", "customer"]], read().purchases.rows)


def test_the_apostrophe_that_guards_a_formula_is_taken_off(tmp_path):
    guarded = CLEAN.replace("NA,", "'=1+1,").replace("007,", "''@x,")
    assert read(saved(tmp_path, guarded)).purchases.everyone.tolist() == ["'@x", "7", "=1+1"]


def test_parquet_and_numeric_ids(tmp_path):
    orders = ORDERS.assign(
        customer_id=np.repeat([1.0, 2.0, 17850.0], 6), date=pd.to_datetime(ORDERS["date"])
    )
    orders.to_parquet(tmp_path / "orders.parquet")
    assert read(tmp_path / "orders.parquet").purchases.everyone.tolist() == ["1", "17850", "2"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (
            CLEAN + "7,2024-02-30,5\n",
            r'orders.csv, row 20, column "date": "2024-02-30" is not a date. Write',
        ),
        (CLEAN + "\n7,2024-03-01,abc\n", r'row 21, column "amount": "abc" is not a number. Write'),
        (CLEAN + "7,2024-03-01,\n", r'row 20, column "amount": an empty cell'),
        (CLEAN + "7,2024-03-01,inf\n", "row 20.*not a number"),
        (CLEAN + "7,2024-03-01,1,200\n", "row 20: more cells than the header"),
        (CLEAN + "7,2024-03-01,4006381333931\n", "row 20.*more than all the others"),
        (CLEAN.replace("amount", "sum due"), r'no column "amount".*\[data.columns.transactions\]'),
        (CLEAN.replace("amount", "amount,amount"), "2 columns could be"),
        (HEADER + "\n7,01/02/2024,5\n", 'row 2.*two ways. Set data.date_format to "%d/%m/%Y" or'),
        (HEADER + '\n7,2024-02-01,"1,200"\n', "row 2.*two ways. Set data.decimal"),
        (HEADER + "\n7,2024-02-01,5\n8,2024-02-01,5\n", "0 repeat purchases"),
        (HEADER + "\n", "no rows"),
        ("", "empty"),
    ],
    ids=range(13),
)
def test_bad_files_are_refused_with_place_and_cure(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read(saved(tmp_path, content))


def test_stated_formats_and_headers_settle_what_is_ambiguous():
    days = [f"{day:02}/02/2024" for day in range(1, 13)]
    orders = pd.DataFrame({"customer_id": "a", "date": days, "Net value": "1,200"})
    columns = {"transactions": {"amount": "Net value"}}
    log = read(orders, date_format="%d/%m/%Y", decimal=",", columns=columns).purchases
    assert (log.ends, log.rows["amount"].max()) == (pd.Timestamp("2024-02-12"), 1.2)


def test_returns_cancel_the_latest_purchases_first():
    orders = with_rows(
        ("x", "2024-01-01", -9),
        ("x", "2024-01-02", 50),
        ("x", "2024-01-03", 30),
        ("x", "2024-01-04", -40),
        ("x", "2024-01-05", 20),
    )
    assert read(orders).purchases.rows.query("customer == 3")["amount"].tolist() == [40, 0, 20]
    assert read(orders, returns="ignore").purchases.rows.query("customer == 3")[
        "amount"
    ].tolist() == [50, 30, 20]


@settings(max_examples=30)
@given(
    st.lists(
        st.tuples(st.sampled_from(["", "7", "x"]), st.integers(1, 9), st.integers(-9000, 9000))
    ),
    st.sampled_from(["net", "ignore"]),
)
def test_every_row_and_all_money_is_accounted_for(rows, returns):
    orders = with_rows(*((name, f"2024-0{month}-15", amount) for name, month, amount in rows))
    account = read(orders, returns=returns, as_of="2024-07-20").inputs["transactions"]
    aside = account["set_aside"].values()
    assert (
        account["rows"]
        == len(orders)
        == sum(
            part["rows"] for part in (account["used"], account["merged"], account["netted"], *aside)
        )
    )
    assert sum(part["amount"] for part in (account["used"], *aside)) == pytest.approx(
        orders["amount"].sum()
    )


@pytest.mark.parametrize(
    ("frequency", "grain", "ends"),
    [
        ("MS", "month", "2024-12-31"),
        ("ME", "month", "2024-12-31"),
        ("7D", "week", "2024-03-24"),
        ("3D", "day", "2024-02-03"),
    ],
)
def test_the_grain_sets_where_the_log_ends(frequency, grain, ends):
    dates = pd.date_range("2024-01-01", periods=12, freq=frequency)
    log = read(pd.DataFrame({"customer_id": "a", "date": dates, "amount": 1})).purchases
    assert (log.periods.grain, log.ends) == (grain, pd.Timestamp(ends))


def test_an_as_of_far_past_the_log_is_refused():
    with pytest.raises(InputError, match=r"long before data\.as_of"):
        read(as_of="2025-06-30")


def test_contacts_are_sorted_into_kinds_and_the_rest_accounted_for():
    log = read(
        contacts=contacts(
            ("7", "2024-01-12", "Visit", 2, "", ""),
            ("7", "2024-02-01", "demo", 1, "outbound", "D-17"),
            ("7", "2024-03-02", "web", 1, "Inbound", "false"),
            ("7", "2024-04-03", "fax", 1, "out", ""),
            ("8", "2024-05-04", "visit", 1, "out", ""),
            ("7", "2024-09-01", "visit", 1, "out", ""),
        )
    ).contacts
    assert log.account["contacts"] == {"ordinary": 2, "deal": 1, "inbound": 1}
    assert set(log.account["set_aside"]) == {"after as_of", "not a buyer", "label in no channel"}
    assert log.account["unknown_labels"] == ["fax"]
    assert log.yearly("ordinary")[1, 0] == pytest.approx(2 * 366 / 164)  # the log has 164 days


def test_monthly_contact_totals_act_only_once_their_month_is_over():
    logs = read(
        contacts=contacts(
            *(("7", f"2024-0{month}-01", "visit", 1, "", "") for month in range(1, 6))
        )
    )
    events = logs.contacts.for_response(logs.purchases.periods).outbound[0]
    assert logs.purchases.begins + pd.Timedelta(days=events.period[0]) == pd.Timestamp("2024-01-31")


def test_a_short_contact_log_is_not_read_as_no_contacts(small_firm):
    scenario = small_firm.scenario()
    whole = read_logs(load_scenario(scenario)).contacts
    scenario["data"]["contacts"] = small_firm.contacts.query("date < '2024'")
    short = read_logs(load_scenario(scenario)).contacts
    assert short.ends == pd.Timestamp("2023-12-31")
    np.testing.assert_array_equal(short.yearly("ordinary"), whole.yearly("ordinary", skip=1))


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (("7", "2024-02-01", "visit", -1, "", ""), 'row 1, column "count"'),
        (("7", "2024-02-01", "visit", 1, "sideways", ""), "outbound or inbound"),
        (("C7", "2024-02-01", "visit", 1, "", ""), "same ids in both"),
        (("7", "2024-02-01", "fax", 1, "", ""), "in no channel"),
    ],
)
def test_bad_contacts_are_refused(row, message):
    with pytest.raises(InputError, match=message):
        read(contacts=contacts(row))


def test_conflicting_customer_rows_are_refused():
    with pytest.raises(InputError, match=r"row 2.*earlier row that differs"):
        read(customers=pd.DataFrame({"customer_id": ["7", "7"], "size": [1, 2]}))
