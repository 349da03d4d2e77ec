"""Nobody who opted out gets a contact in any output, and every output says how many they are."""

import io

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import outlay
from outlay.presenting.report import render_report
from outlay.presenting.telling import tell
from outlay.presenting.workbook import write_workbook

SPELLINGS = [
    *(str.lower, str.swapcase, " {} ".format, "'{}".format, '="{}"'.format, "{}\u00a0".format),
    *("\u200b{}".format, "\ufeff{}\u200e".format, "{} (by phone)".format),
    lambda id_: id_.replace("C0", "C", 1),
    lambda id_: id_.replace("C", "C00", 1),
    lambda id_: id_.replace("C", "\uff23"),
]
HEADERS = ["customer_id", "ID", "Account No", "Who", None]
BLOCKS = st.fixed_dictionaries(
    {
        "ids": st.lists(
            st.tuples(st.integers(0, 29), st.lists(st.sampled_from(SPELLINGS), max_size=2)),
            min_size=1,
            max_size=4,
        ),
        "header": st.sampled_from(HEADERS),
        "above": st.sampled_from([[], [[]], [["Opt-outs, March"]], [["Total"], []]]),
        "before": st.lists(st.sampled_from(["Contact Method", "Reason", "Type"]), max_size=2),
        "after": st.lists(st.sampled_from(["Contact Method", "Medium"]), max_size=2),
    }
)


def lay_out(blocks, customers):
    rows = []
    for block in blocks:
        before, after = block["before"], block["after"]
        rows += block["above"] + [[*before, block["header"], *after]] * bool(block["header"])
        for place, changes in block["ids"]:
            written = customers[place]
            for change in changes:
                written = change(written)
            rows.append(["standard"] * len(before) + [written] + ["rich"] * len(after))
    return pd.DataFrame([[*row, *[""] * 5][:5] for row in rows])


@pytest.fixture(scope="module")
def contacted(desk_plan):
    plan = desk_plan.plan
    return (
        plan[plan["customer_id"].str.startswith("C")]
        .nlargest(30, "annual_cost")["customer_id"]
        .tolist()
    )


@settings(max_examples=30)
@given(st.lists(BLOCKS, min_size=1, max_size=3), st.sampled_from([",", ";", "\t", "xlsx"]))
def test_no_spelling_or_layout_of_a_list_lets_a_contact_through(
    desk, contacted, tmp_path_factory, blocks, form
):
    path, grid = tmp_path_factory.mktemp("list") / "list.xlsx", lay_out(blocks, contacted)
    if form == "xlsx":
        options = {"options": {"strings_to_formulas": False}}
        grid.to_excel(path, header=False, index=False, engine="xlsxwriter", engine_kwargs=options)
    else:
        grid.to_csv(path, sep=form, header=False, index=False)
    listed = {contacted[place] for block in blocks for place, _ in block["ids"]}
    result = desk.plan({"constraints.do_not_contact": path})
    for table in (*result.plans.values(), result.calendar):
        assert not table[table["customer_id"].isin(listed)].filter(regex="^contacts").any(axis=None)
    assert result.summary["barred"]["in_every_channel"] == len(listed)


@pytest.mark.parametrize("count", [0, 2])
def test_every_output_says_how_many_are_barred(desk, contacted, tmp_path, count):
    lists = {"constraints.do_not_contact": contacted[:count]}
    result, said = desk.plan(lists), f"{count} customers are barred from contact"
    write_workbook(result, tmp_path / "plan.xlsx")
    sheets = pd.read_excel(
        io.BytesIO((tmp_path / "plan.xlsx").read_bytes()), None, engine="calamine"
    )
    assert said in sheets.pop("Summary").to_csv()
    owners = [sheet for sheet in sheets.values() if {"customer_id", "channel"} <= set(sheet)]
    assert not set(pd.concat(owners)["customer_id"]) & set(contacted[:count])
    assert said in render_report("Plan", result.summary, result)
    for own in (result, desk.sweep({"budget.scale": [1, 0.5]}, lists)):
        assert said in str(tell(own.summary))
    assert desk.evaluate(result.plan, lists).summary["barred"]["customers"] == count


def test_the_wallets_lists_leave_out_those_who_opted_out():
    scenario = outlay.simulate("bank", customers=400).scenario() | {"model": {"wallet": "naive"}}
    lists = ("high_potential", "cross_sell", "attrition")
    before = outlay.wallet(scenario)
    ids = {own for name in lists for own in getattr(before, name)["customer_id"][:2]}
    after = outlay.wallet(scenario, overrides={"constraints.do_not_contact": list(ids)})
    assert len(ids) >= 2
    assert not any(getattr(after, name)["customer_id"].isin(ids).any() for name in lists)
    assert f"{len(ids)} customers are barred" in str(tell(after.summary))
