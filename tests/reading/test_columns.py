"""Columns are chosen on evidence, and ids neither split nor merge."""

import uuid
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow
import pyarrow.parquet
import pytest

from outlay import InputError
from outlay.drafting import init


def test_an_id_with_a_handful_of_values_gives_way_or_is_refused(orders, save, read, assert_clean):
    log = orders.assign(**{"Company Code": np.resize(["1000", "2000"], 300)})
    named = log.rename(columns={"customer_id": "Customer"})
    assert_clean(named)
    assert (
        init(save(named)).scenario["data"]["columns"]["transactions"]["customer_id"] == "Customer"
    )
    with pytest.raises(InputError, match=r'only 2 customers, and "Payer".*customer_id'):
        read(log.rename(columns={"customer_id": "Payer"}))


def test_the_id_that_the_files_share_is_preferred(orders, visits, save, read):
    both = orders.rename(columns={"customer_id": "Account"}).assign(
        ClientRef="R" + orders["order_id"]
    )
    calls = visits.rename(columns={"customer_id": "Account"}).assign(CustomerID=visits.index)
    clean = read(orders, contacts=visits).contacts.rows
    pd.testing.assert_frame_equal(read(both, contacts=calls).contacts.rows, clean)
    columns = init(save(both), save(calls, "calls.csv")).scenario["data"]["columns"]
    assert [own["customer_id"] for own in columns.values()] == ["Account", "Account"]


def test_a_header_that_is_a_data_row_is_refused_until_named(orders, save, read, assert_clean):
    path = save(orders.assign(kind="Invoice").to_csv(index=False, header=False))
    for attempt in (read, init):
        with pytest.raises(InputError, match=r"no header.*header = \["):
            attempt(path)
    assert assert_clean({"file": path, "header": [*orders.columns]})["rows"] == 300


def test_a_lone_price_is_the_amount(orders, read, assert_clean):
    assert_clean(priced := orders.rename(columns={"amount": "Price"}))
    with pytest.raises(InputError, match="may be the price of one unit"):
        read(priced.assign(**{"Units sold": 2}))
    with pytest.raises(InputError, match='such as "Stück"'):
        read(priced.assign(Stück=np.resize([1, 2, 5], 300)))


def test_a_ledgers_account_is_not_taken_for_the_customer(read):
    random = np.random.default_rng(2)
    log = pd.DataFrame(
        {
            "Account": random.integers(4000, 4020, 2000),
            "Name": pd.Series(random.integers(200, size=2000)).map("Firm {}".format),
            "Date": pd.date_range("2023-01-01", periods=500).repeat(4),
            "Amount": random.lognormal(4, 1, 2000),
        }
    )
    with pytest.raises(InputError, match=r'only 20 customers, and "Name"'):
        read(log)


def test_a_change_of_id_system_within_the_log_is_refused(read):
    random = np.random.default_rng(3)
    ids, days = (
        random.integers(1000, 1100, 2400),
        pd.date_range("2023-01-01", periods=600).repeat(4),
    )
    log = pd.DataFrame({"customer_id": ids, "date": days, "amount": random.lognormal(4, 1, 2400)})
    assert len(read(log).purchases.everyone) == 100
    log["customer_id"] += 7000 * (days >= "2024-01-01")
    with pytest.raises(InputError, match=r"about 202[34]-\d\d nearly all its customers stop"):
        read(log)
    assert len(read(log, ids="exact").purchases.everyone) == 200


def test_order_lines_are_joined_to_their_orders(orders, save, read, assert_clean):
    heads = orders.drop(columns="amount").assign(freight=9.5, status="shipped")
    lines = pd.concat(
        orders[["order_id"]].assign(item=item, quantity=count, unitPrice=orders["amount"] / 4)
        for item, count in (("bolts", 1), ("nuts", 3))
    )
    files = save(heads), save(lines, "details.csv")
    data = init(*files).scenario["data"]
    assert_clean(data.pop("transactions"), **data)
    assert '# amount = "freight"' in init(files[0]).text
    cancelled = heads[:1].assign(order_id="1", status="cancelled")
    more = pd.concat([lines, lines[:1].assign(order_id="1"), lines[:1].assign(order_id="2")])
    aside = assert_clean(pd.concat([heads, cancelled]), order_lines=more)["set_aside"]
    assert set(aside) == {"line of no order", "cancelled or only planned"}
    with pytest.raises(InputError, match="is no order in"):
        read(heads, order_lines=lines[:200])


def test_a_customers_constant_columns_are_traits(small_firm, read):
    customers, orders = small_firm.customers[["customer_id", "industry"]], small_firm.transactions
    log = orders.merge(customers).assign(
        shop=np.resize(["web", "store"], len(orders)),
        mail=orders["customer_id"] + "@example.com",
        lifetime_band=orders["customer_id"].str[-1] < "5",
    )
    logs = read(log)
    assert logs.inputs["customers"]["traits"] == ["industry"]
    np.testing.assert_array_equal(logs.traits, read(orders, customers=customers).traits)
    sizes = small_firm.customers[["customer_id", "size"]][:250]
    assert read(log, customers=sizes).inputs["customers"]["traits"] == ["industry", "size"]
    assert read(log, traits=[]).customers is None


@pytest.mark.parametrize("change", [lambda ids: "00" + ids, str.lower, lambda ids: "'" + ids])
def test_ids_that_change_their_spelling_are_refused_until_settled(orders, read, change):
    log = orders.assign(customer_id=orders["customer_id"] + "X")
    later = log[150:].assign(customer_id=log["customer_id"].map(change))
    for source in ([log[:150], later], pd.concat([log[:150], later])):
        with pytest.raises(InputError, match=r"only in leading zeros or case.*data\.ids"):
            read(source)
        assert len(read(source, ids="loose").purchases.everyone) == 40
        assert len(read(source, ids="exact").purchases.everyone) > 70


def test_one_large_customer_whose_spelling_changes_is_refused(orders, read):
    later = (orders["customer_id"] == "17801") & (orders.index > 150)
    with pytest.raises(InputError, match=r"data\.ids"):
        read(orders.assign(customer_id=orders["customer_id"].mask(later, "017801")))


def test_ids_that_mix_cases_freely_are_told_apart_by_case(orders, read):
    number = orders["customer_id"].astype(int)
    ids = "aQ" + (number // 2).astype(str) + np.where(number % 2, "xY", "Xy")
    assert len(read(orders.assign(customer_id=ids)).purchases.everyone) == 40


@pytest.mark.parametrize(
    ("usual", "other"),
    [
        (lambda id_: f"{id_}@example.com", str.upper),
        (lambda id_: str(uuid.UUID(int=int(id_) * 7**38)), lambda id_: f"{{{id_.upper()}}}"),
        (lambda id_: str(uuid.UUID(int=int(id_) * 7**38)), lambda id_: uuid.UUID(id_).bytes),
        (str, lambda id_: f"\u200b{id_}\u200e"),
        (str, str.encode),
        (str, lambda id_: Decimal(id_ + ".000")),
    ],
)
def test_spellings_that_leave_no_doubt_are_one_customer(orders, visits, read, usual, other):
    log, calls = (own.assign(customer_id=own["customer_id"].map(usual)) for own in (orders, visits))
    later, calls = (
        own.assign(customer_id=own["customer_id"].map(other)) for own in (log[150:], calls)
    )
    logs = read([log[:150], later], contacts=calls)
    assert logs.purchases.everyone.tolist() == sorted(set(log["customer_id"]))
    assert logs.contacts.account["matched"]["share"] == 1


def test_parquet_types_keep_their_ids(orders, read, tmp_path):
    def ids_read(ids):
        table = pyarrow.Table.from_pandas(orders.drop(columns="customer_id"))
        notes = pyarrow.array(['{"a": 1}'] * 300, pyarrow.json_())
        table = table.append_column("customer_id", ids).append_column("notes", notes)
        pyarrow.parquet.write_table(table, tmp_path / "a.parquet")
        return set(read(tmp_path / "a.parquet").purchases.everyone)

    numbers = orders["customer_id"].map(lambda id_: Decimal(f"100000000000{id_}"))
    assert ids_read(pyarrow.array(numbers, pyarrow.decimal128(38, 9))) == set(map(str, numbers))
    keys = [uuid.UUID(int=int(id_) * 7**38) for id_ in orders["customer_id"]]
    assert ids_read(pyarrow.array([key.bytes for key in keys], pyarrow.uuid())) == set(
        map(str, keys)
    )


def test_ids_that_lost_digits_as_numbers_are_refused(orders, save, read):
    cut = orders.assign(customer_id=(orders["customer_id"].astype(int) // 10 + 10**14) * 10.0)
    blurred = orders.assign(
        customer_id=(orders["customer_id"].astype(int) + 10**8).astype("float32")
    )
    for source in (save({"S": cut}, "a.xlsx"), blurred):
        with pytest.raises(InputError, match="lost digits"):
            read(source)
