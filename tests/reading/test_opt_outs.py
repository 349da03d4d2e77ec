"""Whoever a list or a column could mean is barred, or the run asks."""

import numpy as np
import pandas as pd
import pytest
import xlsxwriter

from outlay import InputError
from outlay.loading import load_scenario
from outlay.reading.logs import read_logs

CHANNELS = {"visit": {"unit_cost": 60}, "call": {"unit_cost": 6}}
EVERYWHERE = [True, True]


@pytest.fixture
def barred(orders):
    """Each barred customer's flags for visits and calls."""

    def find(do_not_contact=None, columns=None, **data):
        constraints = {"do_not_contact": do_not_contact, "opt_out_columns": columns or {}}
        settings = {"data": {"transactions": orders, **data}, "constraints": constraints}
        scenario = load_scenario(settings | {"channels": CHANNELS})
        logs = read_logs(scenario)
        flags = logs.barred(scenario).flags(logs.purchases.everyone, 2)
        rows = zip(logs.purchases.everyone, flags.tolist(), strict=True)
        return {customer: own for customer, own in rows if any(own)}

    return find


LISTS = {
    "no header": "17801\n17802\n",
    "an unknown header": "Who\n17801\n17802\n",
    "a title": "Opt-outs of 2024\n\nCustomer No\n17801\n17802",
    "a second, wider header": "customer_id\n17801\ncustomer_id,channel\n17802,\n",
    "ids above the header": "17801\nReason,Customer\nasked,17802\n",
    "a second header in another order": "Customer,Calls\n17801,17803\nCalls,Customer\n17804,17802",
    "appended rows in another order": "Customer,Name\n17801,Ann\nBo,17802\n",
    "one line": "17801; 17802",
    "one cell": 'customer_id\n"17801\n17802"\n',
    "zeros, quotes and floats": 'customer_id\n\'0017801\n"=""17802.0"""\n',
    "invisible characters": "customer_id\n\ufeff178\u200b01\u00a0\n\uff117802\n",
    "thousands marks": 'customer_id\n17,801\n"17.802"\n',
    "remarks": "customer_id\n17801 (asked on 5 Jan 2025)\nBo Ltd 17802\n",
    "a method that is not a channel": "Customer,Contact Method\n17801,call\n17802,fax\n",
    "a plan's rows": "customer_id,contacts_visit,gain\n17801,0,17803\n17802,4,1\n",
    "two id columns": "Customer No,Account ID\n17801,\n,17802\n",
    "a second column of accounts": "Customer,Parent account,Customer since\n17801,17802,17803\n",
    "page numbers": "customer_id\n17801\nPage 17803 of 17804\n17802\n17805 records\n",
    "a quote left open": 'customer_id\n"17801\n17802"\n',
}


@pytest.mark.parametrize("layout", LISTS)
def test_every_id_on_a_list_is_barred_and_nobody_else(barred, save, layout):
    assert barred(save(LISTS[layout], "list.csv")) == dict.fromkeys(["17801", "17802"], EVERYWHERE)


def test_a_date_in_a_title_or_a_remark_is_no_id(barred, orders, save):
    small = orders.replace({"customer_id": {"17803": "2024", "17804": "5", "17805": "2025"}})
    for layout in ("a title", "remarks"):
        assert set(barred(save(LISTS[layout], "list.csv"), transactions=small)) == {
            "17801",
            "17802",
        }


def test_an_id_bars_each_customer_whom_it_could_mean(barred, orders):
    twins = orders.replace({"customer_id": {"17801": "C019", "17802": "c19", "17803": "C190"}})
    assert set(barred(["c019"], transactions=twins, ids="exact")) == {"C019", "c19"}
    named = orders.replace({"customer_id": {"17801": "Acme, Ltd.", "17802": "Bo"}})
    typed = pd.DataFrame({"Name": ["bo", "ACME LTD"], "Type": "Customer"})
    assert set(barred(typed, transactions=named)) == {"Acme, Ltd.", "Bo"}
    long = orders.replace({"customer_id": {"17801": "1234567890123456"}})
    assert set(barred(["1234567890123450"], transactions=long)) == {"1234567890123456"}
    assert set(barred(pd.DataFrame({"17801": [17802]}))) == {"17801", "17802"}


def test_an_id_bars_without_its_prefix_or_its_check_letters(barred, orders):
    lettered = orders.assign(customer_id="K-0" + orders["customer_id"])
    assert set(barred(["K-017801", "17802"], transactions=lettered)) == {"K-017801", "K-017802"}
    long = orders.assign(customer_id="0015g00000" + orders["customer_id"] + "AAB")
    assert set(barred(["0015g0000017801"], transactions=long)) == {"0015g0000017801AAB"}
    short = orders.assign(customer_id="0015g00000" + orders["customer_id"])
    assert set(barred(["0015g0000017801AAB"], transactions=short)) == {"0015g0000017801"}


def test_a_row_without_an_id_bars_by_its_address_or_is_refused(barred, orders, save):
    path = save("Customer,Email\n17801,a@b.example\n,17802@B.example\n", "list.csv")
    with pytest.raises(InputError, match=r'row 3: it has "17802@B\.example" but no id'):
        barred(path)
    ids = pd.Series(orders["customer_id"].unique())
    customers = pd.DataFrame({"customer_id": ids, "Mail": ids + "@b.example"})
    assert set(barred(path, customers=customers)) == {"17801", "17802"}


def test_an_id_bars_in_both_systems_unless_the_scenario_says_which(barred, orders):
    own = pd.Series(orders["customer_id"].unique())
    pairs = pd.DataFrame({"customer_id": own, "other_id": own.astype(int) + 10})
    listed = ["17815", "17845"]  # the second never bought
    assert set(barred(listed, id_map=pairs)) == {"17815", "17805", "17835"}
    stated = {"do_not_contact": False}
    assert set(barred(listed, id_map=pairs, uses_id_map=stated)) == {"17815", "17835"}


def test_only_a_column_named_channel_or_mapped_to_it_narrows_a_bar(barred, save):
    path = save("Customer,Channel,Method\n17801,call,visit\n17802,,visit\n", "list.csv")
    assert barred(path) == {"17801": [False, True], "17802": EVERYWHERE}
    mapped = {"file": path, "columns": {"channel": "Method"}}
    assert barred(mapped) == {"17801": [True, False], "17802": [True, False]}


def test_no_sheet_is_chosen_by_a_guess(barred, tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "lists.xlsx") as book:
        book.add_worksheet("Key accounts").write_column("A1", ["Customer ID", 17803])
        (hidden := book.add_worksheet("No")).write_column("C3", ["ID", 17801])
        hidden.hide()
    with pytest.raises(InputError, match=r"Key accounts, No could each be meant.*sheet ="):
        barred(path)
    assert set(barred([{"file": path, "sheet": "No"}, "17802"])) == {"17801", "17802"}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("customer_id,calls\nK1,17801\n", '"K1" is not in the purchase log'),
        ("17801,17803\n17802,17804\n", "no header says which are the ids"),
        ("customer_id\n17801\n1.78E+04\n", "lost digits"),
        ('customer_id,why\n17801,"moved\n17802,"died"\n', "a quote runs on"),
    ],
)
def test_a_list_that_cannot_be_read_for_sure_is_refused(barred, save, content, message):
    with pytest.raises(InputError, match=message):
        barred(save(content, "list.csv"))


def test_a_scenario_adds_to_the_lists_of_the_one_that_it_extends(barred, save, tmp_path):
    (tmp_path / "base").mkdir()
    save("17801", "base/first.csv"), save("17802", "second")
    save('data.transactions = "a"\nconstraints.do_not_contact = "first.csv"', "base/base.toml")
    save('extends = "base/base.toml"\nconstraints.do_not_contact = "second"', "middle.toml")
    child = save('extends = "middle.toml"\nconstraints.do_not_contact = [17803]', "child.toml")
    lists = load_scenario(load_scenario(child)).constraints.do_not_contact
    assert set(barred(lists)) == {"17801", "17802", "17803"}


def flagged(orders, header, first, rest):
    ids = np.sort(orders["customer_id"].unique())
    return pd.DataFrame({"customer_id": ids, header: [first] + [rest] * (len(ids) - 1)})


@pytest.mark.parametrize(
    ("header", "first", "rest"),
    [
        ("Do Not Call", "Yes", "No"),
        ("HasOptedOutOfEmail", True, False),
        ("DNC", "x", ""),
        ("opt_out_date", "2024-03-01", None),
        ("Accepts Marketing", "no", "yes"),
        ("Consent", 0, 1),
        ("Standing", "Do not contact", "Good"),
        ("Notes", "Rang on Monday.\nPlease don't call again", "Has not opted out"),
        ("Tags", "vip; DNC", "vip"),
        ("Exclude from mailings", 1, 0),
        ("OK to contact", "N", "Y"),
        ("donotbulkemail", "Do Not Allow", "Allow"),
    ],
)
def test_a_column_that_says_so_bars_and_is_no_trait(barred, orders, read, header, first, rest):
    customers = flagged(orders, header, first, rest)
    assert barred(customers=customers) == {"17800": EVERYWHERE}
    assert read(orders, customers=customers).inputs["customers"]["traits"] == []
    assert barred(transactions=orders.merge(customers)) == {"17800": EVERYWHERE}
    assert barred(customers=customers, columns={header: {"labels": []}}) == {}


def test_a_column_that_is_unclear_is_asked_about_and_can_be_narrowed(barred, orders):
    customers = flagged(orders, "Opted Out", "P", "")
    with pytest.raises(InputError, match=r'constraints\.opt_out_columns\."Opted Out".*\'p\''):
        barred(customers=customers)
    with pytest.raises(InputError, match="no customer has these"):
        barred(customers=customers, columns={"opted out": {"labels": "Q"}})
    stated = {"opted out": {"labels": "P", "channels": ["call"]}}
    assert barred(customers=customers, columns=stated) == {"17800": [False, True]}
    with pytest.raises(InputError, match="unclear"):
        barred(customers=flagged(orders, "Opt-in", "", "yes"))


@pytest.mark.parametrize("header", ["Not opted out", "Opt-out reversed", "Newsletter", "GDPR"])
def test_a_header_that_could_point_either_way_is_asked_about(barred, orders, header):
    with pytest.raises(InputError, match="unclear"):
        barred(customers=flagged(orders, header, "yes", "no"))


def test_a_refusal_among_many_dates_or_notes_is_not_taken_for_consent(barred, orders):
    ids = np.sort(orders["customer_id"].unique())
    dates = pd.date_range("2023-01-01", periods=len(ids) - 1).strftime("%Y-%m-%d")

    def consents(first, rest=dates):
        return pd.DataFrame({"customer_id": ids, "Consent": [first, *rest]})

    for refusal in ("Withdrawn", "Rang on Monday and opted out", "no"):
        assert barred(customers=consents(refusal)) == {"17800": EVERYWHERE}
    assert barred(customers=consents("Granted")) == {}
    with pytest.raises(InputError, match="unclear what 'objected by letter' means"):
        barred(customers=consents("Objected by letter"))
    notes = consents("Withdrawn", "Letter " + ids[1:])
    with pytest.raises(InputError, match="unclear what 'other text' means"):
        barred(customers=notes)
    assert set(barred(customers=notes, columns={"Consent": {"labels": "withdrawn"}})) == {"17800"}


def test_a_flagged_row_bars_though_it_is_filtered_out_or_misspelt(barred, orders):
    customers = flagged(orders, "Do Not Mail", "Y", "N")
    assert set(barred(customers=customers, exclude={"customers": {"Do Not Mail": "Y"}})) == {
        "17800"
    }
    assert set(barred(customers=customers.replace("17800", "017800"))) == {"17800"}


def test_counts_of_contacts_and_products_named_so_bar_nobody(barred, orders):
    customers = flagged(orders, "No. contacts", 3, 1).assign(no_of_calls=1, opt_outs_sent=0)
    assert barred(customers=customers) == {}


def test_a_pooled_account_is_barred_and_a_large_customer_is_asked_about(barred, orders, read):
    def with_a_till(name, rows):
        random = np.random.default_rng(1)
        sales = orders.sample(rows, random_state=1).assign(customer_id=name)
        sales = sales.assign(order_id=np.arange(rows).astype(str), amount=random.random(rows))
        return pd.concat([orders, sales])

    account = read(with_a_till("Walk-in Customer", 99)).inputs["transactions"]
    assert account["anonymous_ids"] == ["Walk-in Customer"]
    assert set(barred(transactions=with_a_till("Cash Sales", 9))) == {"Cash Sales"}
    assert set(barred(transactions=with_a_till("99999", 300))) == {"99999"}
    assert set(barred(customers=flagged(orders, "Name", "Walk-in", "Cash & Carry Ltd"))) == {
        "17800"
    }
    assert barred(transactions=with_a_till("99999", 300), anonymous_ids=[]) == {}
    with pytest.raises(InputError, match=r"data\.anonymous_ids: '99999' has several times"):
        barred(transactions=with_a_till("99999", 92))
