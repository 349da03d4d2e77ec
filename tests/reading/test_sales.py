"""Only sales count, and what the file does not settle is refused with the money at stake."""

import numpy as np
import pandas as pd
import pytest

from outlay import InputError
from outlay.drafting import init


def stack(*frames):
    return pd.concat(frames, ignore_index=True)


@pytest.fixture
def others(orders):
    return orders[:60].assign(order_id="9" + orders["order_id"])


@pytest.mark.parametrize(
    ("header", "sale", "other"),
    [
        ("Transaction Type", "Invoice", "Payment"),
        ("Type", "Invoice", "Sales Order"),
        ("Type", "Invoice", "Order"),
        ("StageName", "Closed Won", "Closed Lost"),
        ("Status", "Completed", "wc-cancelled"),
        ("Fulfilment status", "Shipped", "On hold"),
        ("Kind", "Shop", "Quote"),
        ("state", "sale", "Cancelled by customer"),
        ("IsWon", "true", "false"),
        ("Reversed", "N", "Y"),
        ("Belegart", "Rechnung", "Zahlung"),
    ],
)
def test_unknown_labels_are_refused_until_settled(
    orders, others, read, assert_clean, header, sale, other
):
    log = stack(orders.assign(**{header: sale}), others.assign(**{header: other}))
    money = f"{others['amount'].sum():,.0f}"
    with pytest.raises(InputError, match=rf"'{other}' carry {money}.*data\.include\.transactions"):
        read(log)
    assert_clean(log, include={"transactions": {header: sale}})
    assert_clean(log, exclude={"transactions": {header: other}})
    every = read(log, include={"transactions": {header: "*"}}).inputs["transactions"]
    assert every["used"]["amount"] == pytest.approx(log["amount"].sum())


def test_labels_of_other_things_are_not_asked_about(orders, assert_clean):
    labels = {
        "State": ["Ohio", "Iowa"],
        "Payment Type": ["Credit Card", "Cash"],
        "Customer Status": ["Gold", "Cancelled"],
        "Returning Customer": ["yes", "no"],
        "Discount Code": ["SPRING", "10"],
        "Country": ["USA", "GBR"],
    }
    assert_clean(orders.assign(**{name: np.resize(own, 300) for name, own in labels.items()}))
    assert_clean(orders.assign(Type="Tea"), columns={"transactions": {"document_type": ""}})


@pytest.mark.parametrize(
    ("header", "how", "gross", "written"),
    [
        ("Amount Refunded", "subtract", lambda net: net + 100, "$100.00"),
        ("discount_amount", "subtract", lambda net: net + 100, -100),
        ("Discount", "fraction", lambda net: net / 0.8, 0.2),
        ("Rabatt", "percent", lambda net: net / 0.95, "5 %"),
    ],
)
def test_a_refund_or_discount_column_is_refused_until_settled(
    orders, read, assert_clean, header, how, gross, written
):
    log = orders.assign(amount=gross(orders["amount"]), **{header: written})
    money = f"{log['amount'].sum() - orders['amount'].sum():,.0f}"
    with pytest.raises(InputError, match=rf'take {money} .*data\.deductions\."{header}"'):
        read(log)
    assert_clean(log, deductions={header: how})
    assert_clean(log.assign(amount=orders["amount"]), deductions={header: "ignore"})


def test_a_discount_that_the_file_shows_to_be_taken_off_is_not_asked_about(orders, assert_clean):
    assert_clean(orders.assign(Qty=2, Price=orders["amount"] / 1.6, Discount=0.2))
    assert_clean(orders.rename(columns={"amount": "Net amount"}).assign(Discount=99))


def test_a_flag_for_refunds_is_asked_about_unless_they_are_taken_off(orders, others, read):
    log = stack(orders.assign(Refunded=False), others.assign(Refunded=True))
    with pytest.raises(InputError, match=r'"Refunded".*data\.exclude\.transactions'):
        read(log)
    log["Refund"] = log["amount"] * log["Refunded"]
    used = read(log, deductions={"Refund": "subtract"}).inputs["transactions"]["used"]
    assert used["amount"] == pytest.approx(orders["amount"].sum())


def test_the_amount_net_of_tax_is_preferred_and_a_total_with_tax_asked_about(
    orders, read, assert_clean
):
    taxed = orders.assign(VAT=orders["amount"] * 0.2, Total=orders["amount"] * 1.2)
    for header in ("Goods", "Subtotal", "Total excl. VAT"):
        assert_clean(taxed.rename(columns={"amount": header}))
    assert_clean(taxed.rename(columns={"amount": "Subtotal"}).assign(Total=taxed["Total"] + 5))
    with pytest.raises(InputError, match=r'data\.deductions\."VAT"'):
        read(taxed.drop(columns="amount"))
    assert_clean(taxed.drop(columns="amount"), deductions={"VAT": "subtract"})


def test_too_many_negative_rows_for_returns_are_refused(orders, others, read):
    losses = orders.assign(amount=orders["amount"].mask(orders.index % 5 == 0, -50))
    payments = stack(orders, orders.assign(order_id="", amount=-orders["amount"]))
    for log in (losses, payments):
        with pytest.raises(InputError, match=r"too many rows for returns.*data\.returns"):
            read(log)
    assert read(losses, returns="net").inputs["transactions"]["netted"]["rows"] > 0
    # These undo a purchase to the cent, or say what they are.
    for returned in (others.assign(amount=-others["amount"]), others.assign(amount=-400, Qty=-1)):
        assert read(stack(orders, returned)).inputs["transactions"]["netted"]["rows"] == 60


@pytest.mark.parametrize("header", ["CurrencyIsoCode", "Doc. Currency", "WAERK"])
def test_a_currency_column_is_found_by_its_values(orders, others, read, assert_clean, header):
    log = stack(orders.assign(**{header: "EUR"}), others.assign(**{header: "JPY"}))
    with pytest.raises(InputError, match=rf"{others['amount'].sum():,.0f} JPY"):
        read(log.assign(Currency="EUR"))
    assert_clean(log, include={"transactions": {header: "EUR"}})


def test_init_writes_every_choice_with_its_money(orders, others, save):
    log = stack(orders.assign(Type="Invoice"), others.assign(Type="Payment")).assign(Discount=50.5)
    draft = init(save(log))
    comments = " ".join(draft.text.replace("# ", "").split())
    assert f"'Payment' carry {others['amount'].sum():,.0f}" in comments
    assert f"may take {50.5 * len(log):,.0f}" in comments
    assert '# Type = ["Invoice"]' in draft.text
    assert "# Discount = ..." in draft.text


def test_sheets_are_stacked_only_when_alike_in_kind(orders, others, save, read, assert_clean):
    both = stack(orders, others)
    book = save({"Orders": both, "Returns 2024": others}, "a.xlsx")
    log = read(init(book).scenario["data"]["transactions"]).purchases
    assert log.account["used"]["amount"] == pytest.approx(orders["amount"].sum())
    with pytest.raises(InputError, match=r'named "Returns 2024".*kind = "returns"'):
        read([{"file": book, "sheet": sheet} for sheet in ("Orders", "Returns 2024")])
    draft = init(save({"Orders": orders, "Open items": others}, "b.xlsx"))
    assert f"Open items has 60 rows worth {others['amount'].sum():,.0f}" in draft.problem
    assert "\n# transactions = [" in draft.text
    north = orders["customer_id"] < "17820"
    for sheets in (
        {"North": orders[north], "South": orders[~north]},
        {"Old": orders[:99], "New": orders[99:]},
    ):
        assert_clean(init(save(sheets, "c.xlsx")).scenario["data"]["transactions"])


def test_currencies_are_found_though_the_log_does_not_name_them_all(orders, read, assert_clean):
    converted = {"columns": {"transactions": {"currency": ""}}}
    for header, values in {
        "Currency": ["", "JPY"],
        "CurrencyKey": [100, 19],
        "Exchange Rate": [1, 160.5],
    }.items():
        log = orders.assign(**{header: np.resize(values, 300)})
        with pytest.raises(InputError, match=r'data\.columns\.transactions\.currency = ""'):
            read(log)
        assert_clean(log, **converted)
    customers = orders[["customer_id"]].drop_duplicates()
    customers["Currency"] = np.resize(["EUR", "JPY"], len(customers))
    with pytest.raises(InputError, match="customers have several currencies"):
        read(orders, customers=customers)
    assert_clean(orders, customers=customers, **converted)
    assert_clean(orders.assign(Currency="EUR"), customers=customers)


def test_files_named_for_different_currencies_are_not_stacked(orders, save, read, assert_clean):
    files = [save(orders[:150], "sales_EUR.csv"), save(orders[150:], "sales_JPY.csv")]
    with pytest.raises(InputError, match="named for different currencies"):
        read(files)
    assert_clean(files, columns={"transactions": {"currency": ""}})


def test_an_orders_total_beside_its_lines_is_not_counted_twice(orders, read, assert_clean):
    shares = {"bolts": 0.25, "nuts": 0.75, "all": 1}
    log = stack(
        *(orders.assign(item=item, amount=orders["amount"] * shares[item]) for item in shares)
    )
    with pytest.raises(InputError, match="the sum of its order's other rows"):
        read(log)
    assert_clean(log, exclude={"transactions": {"item": "all"}})
