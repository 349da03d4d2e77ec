"""Logs as firms keep them."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from outlay import InputError
from outlay.presenting.inputs import input_sentences, match_sentence


def stack(*frames):
    return pd.concat(frames, ignore_index=True)


def renumbered(orders, prefix="9"):
    return orders.assign(order_id=prefix + orders["order_id"])


def test_item_lines_add_up_to_their_order(orders, assert_clean):
    lines = stack(*(orders.assign(amount=orders["amount"] * share) for share in (0.25, 0.75)))
    assert assert_clean(lines)["merged"]["rows"] >= len(orders)


def test_order_totals_on_each_line_count_once(orders, read, assert_clean):
    lines = stack(orders.assign(item="bolts"), orders[::2].assign(item="nuts"))
    with pytest.raises(InputError, match=r'"amount".*Set data\.amount_per to "order"'):
        read(lines)
    repeated = assert_clean(lines, amount_per="order")["set_aside"]
    assert repeated["order totals repeated on each line"]["amount"] == pytest.approx(
        orders["amount"][::2].sum()
    )
    assert_clean(lines.drop(columns="order_id"), amount_per="order")
    assert_clean(lines.rename(columns={"amount": "Order Total"}))
    counted = read(lines, amount_per="line").inputs["transactions"]["used"]["amount"]
    assert counted == pytest.approx(lines["amount"].sum())


def test_cancelled_orders_are_set_aside_and_need_not_be_readable(
    orders, save, read, assert_clean, reviews
):
    cancelled = renumbered(orders[:9]).assign(Status="Cancelled", date=pd.NaT)
    log = stack(orders.assign(Status="shipped"), cancelled)
    aside = {"rows": 9, "amount": pytest.approx(cancelled["amount"].sum())}
    assert assert_clean(save(log))["set_aside"] == {"cancelled or only planned": aside}
    coded = log.replace({"Status": {"shipped": "A", "Cancelled": "X"}})
    partly = coded.replace({"Status": {"A": "shipped"}})
    assert assert_clean(partly, exclude={"transactions": {"status": "x"}})["set_aside"] == {
        "Status excluded": aside
    }
    assert_clean(coded, include={"transactions": {"Status": ["A"]}})
    assert_clean(log.drop(columns="Status").assign(is_cancelled=log["Status"] == "Cancelled"))
    assert "'X'" in reviews(read(partly[:301].fillna(orders.iloc[0])))["transactions_statuses"]
    misspelt = read(orders.assign(Shop="web"), exclude={"transactions": {"shop": "wbe"}})
    assert "'Shop'" in reviews(misspelt)["transactions_filters"]
    with pytest.raises(InputError, match=r'no columns "State".*Correct data\.exclude'):
        read(log, exclude={"transactions": {"State": "x"}})


def test_a_cancellation_that_reverses_an_order_is_taken_off_once(orders, read, assert_clean):
    extra = renumbered(orders[:9])
    reversals = renumbered(extra).assign(amount=-extra["amount"], status="cancelled")
    assert_clean(stack(orders, extra, reversals))
    assert_clean(stack(orders, extra.assign(status="cancelled"), reversals))
    with pytest.raises(InputError, match="marks both orders and reversals"):
        read(stack(orders, extra[1:].assign(status="cancelled"), reversals))


def test_credit_notes_with_positive_amounts_are_returns(orders, read, assert_clean):
    extra = renumbered(orders[:9])
    account = assert_clean(stack(orders, extra, renumbered(extra).assign(Type="Credit Note")))
    assert account["credit_notes_made_negative"]["amount"] == pytest.approx(-extra["amount"].sum())
    for credits, rule in [
        (renumbered(extra, "CN-"), {"order_id": ["CN*"]}),
        (renumbered(extra).assign(status="Refunded"), {"status": "refunded"}),
        (renumbered(extra).assign(quantity=-1), {"quantity": ["-*"]}),
    ]:
        log = stack(orders, extra, credits)
        with pytest.raises(InputError, match=r"row 310.*may mark a refund.*data\.credit_notes"):
            read(log)
        assert_clean(log, credit_notes=rule)


def test_mixed_currencies_are_refused(orders, read, assert_clean):
    log = stack(orders.assign(Currency="EUR"), renumbered(orders[:2]).assign(Currency="USD"))
    with pytest.raises(InputError, match=r'row 301, column "Currency".*another currency than EUR'):
        read(log)
    assert_clean(log, include={"transactions": {"Currency": "EUR"}})
    assert_clean(
        log[:300].assign(Currency=log["Currency"][::-1].to_numpy()[:300]),
        columns={"transactions": {"currency": ""}},
    )


@pytest.mark.parametrize("columns", [slice(None), slice(1, None)], ids=["numbered", "unnumbered"])
def test_overlapping_exports_count_once(orders, save, read, assert_clean, columns, reviews):
    first, second = orders.iloc[:200, columns], orders.iloc[120:, columns]
    files = [save(first), save({"Orders": second}, "later.xlsx")]
    assert assert_clean(files)["set_aside"]["also in another file"]["rows"] == 80
    pasted = stack(first, second).sample(frac=1, random_state=1)
    assert assert_clean(pasted)["set_aside"]["exported twice"]["rows"] == 80
    assert "80 rows" in reviews(read(pasted))["transactions_exported_twice"]
    kept = read(pasted, duplicates={"transactions": "keep"}).inputs["transactions"]["used"][
        "amount"
    ]
    assert kept == pytest.approx(pasted["amount"].sum())
    with pytest.raises(InputError, match=r'data\.duplicates\.transactions to "drop"'):
        read(stack(orders, orders).iloc[:, columns])
    assert_clean(stack(orders, orders).iloc[:, columns], duplicates="drop")


def test_an_order_that_changed_between_exports_must_be_settled(orders, read, assert_clean):
    stale = orders[:200].assign(amount=orders["amount"].mask(orders.index == 150, 1.0))
    with pytest.raises(InputError, match=r"row 31.*earlier file too.*data\.duplicates"):
        read([stale, orders[120:]])
    assert_clean([stale, orders[120:]], duplicates="drop")


def test_a_repeated_order_counts_once_but_a_repeated_item_line_twice(
    orders, read, assert_clean, reviews
):
    assert_clean(stack(orders, orders[::10]))
    lines = stack(orders, orders.assign(amount=5.0), orders[::50])
    logs = read(lines)
    assert logs.inputs["transactions"]["used"]["amount"] == pytest.approx(lines["amount"].sum())
    assert "6 rows" in reviews(logs)["transactions_identical_rows"]


@pytest.mark.parametrize("nobody", ["", "#N/A", "NULL", "guest"])
def test_rows_without_a_customer_are_not_one_large_customer(orders, save, assert_clean, nobody):
    log = stack(orders, renumbered(orders[:99]).assign(customer_id=nobody))
    assert assert_clean(save(log))["set_aside"]["no customer"]["rows"] == 99


def test_one_huge_purchase_is_named(orders, read, reviews):
    logs = read(orders.assign(amount=orders["amount"].mask(orders.index == 7, 150_000)))
    assert orders["customer_id"][7] in reviews(logs)["largest_purchase"]
    assert "largest_purchase" not in reviews(read(orders))


def test_an_order_cancelled_on_its_day_leaves_exactly_nothing(orders, read):
    lines = pd.DataFrame(
        {"customer_id": "a", "date": orders["date"][9], "amount": [0.1, 0.2, -0.3]}
    )
    assert read(stack(orders, lines)).purchases.rows["amount"].iloc[-1] == 0


@settings(max_examples=25)
@given(
    st.lists(
        st.tuples(
            st.sampled_from(["", "17801", "new"]),
            st.integers(0, 299),
            st.integers(-900, 900),
            st.sampled_from(["paid", "void", "credit note", "internal"]),
        ),
        min_size=1,
    ),
    st.sampled_from(["net", "ignore"]),
)
def test_every_row_and_all_money_is_accounted_for(orders, read, rows, returns):
    extra = pd.DataFrame(rows, columns=["customer_id", "date", "amount", "status"])
    extra["date"] = orders["date"].to_numpy()[extra["date"]]
    extra["amount"] = extra["amount"].mask(extra["status"] == "void", extra["amount"].abs())
    log = stack(orders.drop(columns="order_id"), extra)
    filters = {"transactions": {"status": "internal"}}
    files = [log, log[:50]]
    account = read(files, returns=returns, as_of="2024-06-30", exclude=filters).inputs[
        "transactions"
    ]
    aside = account["set_aside"].values()
    parts = (account["used"], account["merged"], account["netted"], *aside)
    assert account["rows"] == len(log) + 50 == sum(part["rows"] for part in parts)
    signed = log["amount"].mask(log["status"] == "credit note", -log["amount"].abs())
    assert account["amount"] == pytest.approx(signed.sum() + signed[:50].sum())
    assert account["amount"] == pytest.approx(
        sum(part["amount"] for part in (account["used"], *aside))
    )


def test_planned_activities_are_no_contacts(orders, visits, read, reviews):
    planned = visits[:30].assign(Status="Not Started", date=pd.NaT)
    logs = read(orders, contacts=stack(visits.assign(Status="Completed"), planned))
    assert logs.contacts.account["contacts"] == {"ordinary": len(visits)}
    assert "Set aside from contacts: cancelled or only planned, 30 rows." in input_sentences(
        logs.inputs
    )
    assert "30 rows" in reviews(logs)["contacts_undone"]
    with pytest.raises(InputError, match=r"yet to be made.*data\.exclude\.contacts"):
        read(orders, contacts=visits.assign(Status="Open"))


def test_labels_match_in_any_spelling(orders, visits, read):
    log = visits.assign(channel=np.resize(["Visit.", " VISIT", "\uff56isit"], len(visits)))
    assert read(orders, contacts=log).contacts.account["contacts"] == {"ordinary": len(visits)}
    ids = orders["customer_id"].unique()
    customers = pd.DataFrame({"customer_id": ids, "sector": ["Café"] * 32 + ["Steel"] * 8})
    typed = customers.assign(sector=customers["sector"].mask(customers.index < 5, "cafe\u0301"))
    np.testing.assert_array_equal(
        read(orders, customers=typed).traits, read(orders, customers=customers).traits
    )


def test_a_gap_in_the_contacts_and_an_unused_discount_are_named(orders, visits, read, reviews):
    priced = orders.rename(columns={"amount": "UnitPrice"}).assign(Qty=1, Discount=0.01)
    paused = visits[~visits["date"].between("2023-05", "2023-09")]
    found = reviews(read(priced, contacts=paused, complete=["contacts"]))
    assert "'Discount'" in found["discounts"]
    assert "days before 2023-09" in found["contact_gap"]
    assert not reviews(read(orders, contacts=visits))


def test_directions_may_have_any_label(orders, visits, read):
    log = visits.assign(direction=np.resize(["A", "E"], len(visits)))
    logs = read(orders, contacts=log, directions={"a": "outbound", "E": "inbound"})
    assert logs.contacts.account["contacts"] == {"inbound": 100, "ordinary": 100}


def test_the_share_of_contacts_that_match_is_told_and_a_very_low_one_refused(
    orders, visits, read, reviews
):
    def strangers(rows):
        return visits.assign(
            customer_id=visits["customer_id"].mask(visits.index < rows, "prospect")
        )

    assert match_sentence(read(orders).inputs) is None
    assert match_sentence(read(orders, contacts=strangers(51)).inputs).startswith("74.5% of")
    with pytest.raises(InputError, match=r"only 5\.0% of contact rows.*data\.id_map"):
        read(orders, contacts=strangers(190))
    assert "contact_ids" in reviews(read(orders, contacts=strangers(190), least_matched_share=0))


def test_ids_join_across_spellings_and_stay_as_the_purchase_log_has_them(orders, visits, read):
    floated = [table.assign(customer_id=table["customer_id"] + ".0") for table in (orders, visits)]
    clean = read(orders, contacts=visits).contacts.rows
    pd.testing.assert_frame_equal(read(orders, contacts=floated[1]).contacts.rows, clean)
    logs = read(floated[0], contacts=visits)
    pd.testing.assert_frame_equal(logs.contacts.rows, clean)
    assert logs.purchases.everyone[0] == "17800.0"
    assert logs.ids.resolve(pd.Series([17800, "x"]), "a list").tolist() == ["17800.0", "x"]
    with pytest.raises(InputError, match="only in leading zeros"):
        read(orders.assign(customer_id="00" + orders["customer_id"]), contacts=visits)


@pytest.mark.parametrize("headers", [["CRM ID", "ERP ID"], ["other_id", "customer_id"], ["a", "b"]])
def test_an_id_map_joins_the_crm_to_the_erp(orders, visits, read, headers):
    erp = pd.Series(orders["customer_id"].unique())
    crm = visits.assign(customer_id="K" + visits["customer_id"])
    pairs = pd.concat(["K" + erp, erp], axis=1, keys=headers)
    logs = read(orders, contacts=crm, id_map=pairs)
    pd.testing.assert_frame_equal(logs.contacts.rows, read(orders, contacts=visits).contacts.rows)
    fewer = read(orders, contacts=crm, id_map=pairs[1:])
    assert all(
        logs.inputs[role]["sha256"] != fewer.inputs[role]["sha256"]
        for role in ("id_map", "contacts")
    )
    with pytest.raises(InputError, match="belongs to two customers"):
        read(orders, contacts=crm, id_map=stack(pairs, pairs[:1].assign(**{headers[1]: erp[1]})))


def test_ids_that_mean_another_customer_in_each_system_are_not_guessed(orders, visits, read):
    erp = orders["customer_id"].unique()
    pairs = pd.DataFrame({"customer_id": erp, "crm_id": np.roll(erp, 1)})
    crm = visits.assign(customer_id=visits["customer_id"].map(dict(pairs.to_numpy())))
    clean = read(orders, contacts=visits).contacts.rows
    pd.testing.assert_frame_equal(read(orders, contacts=crm, id_map=pairs).contacts.rows, clean)
    with pytest.raises(InputError, match=r"Set data\.uses_id_map\.customers"):
        read(orders, customers=pairs[["customer_id"]], id_map=pairs)
    own = read(orders, contacts=visits, id_map=pairs, uses_id_map={"contacts": False})
    pd.testing.assert_frame_equal(own.contacts.rows, clean)
    unmapped = read(orders, contacts=crm, id_map=pairs[1:], uses_id_map={"contacts": True})
    assert unmapped.inputs["contacts"]["set_aside"]["not a buyer"]["rows"] == 5
