"""The report in a real browser, and the workbook, against the summary."""

import json
import shutil
import zipfile

import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright

import outlay
from outlay.delivery import deliver


@pytest.fixture(scope="module")
def folder(desk, tmp_path_factory):
    out = tmp_path_factory.mktemp("report")
    limits = {"constraints.total.=</script>": {"by": "owner", "unit": "hours", "max": 150}}
    result = desk.plan(limits | {"constraints.do_not_contact": ["007"]})
    deliver(lambda: result, [], out, "csv", "Contact plan")
    return out


@pytest.fixture(scope="module")
def summary(folder):
    return json.loads((folder / "summary.json").read_text())


@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if path is None:
        pytest.skip("Chromium is not on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def visit(browser):
    """Opens a report, and fails the test on any console error or request for something else."""
    trouble, context = [], browser.new_context(offline=True)

    def open_report(folder, width=1280):
        page, address = context.new_page(), (folder / "report.html").as_uri()
        page.set_viewport_size({"width": width, "height": 800})
        page.on("console", lambda note: note.type == "error" and trouble.append(note.text))
        page.on("pageerror", lambda error: trouble.append(str(error)))
        page.on("request", lambda sent: sent.url != address and trouble.append(sent.url))
        page.goto(address)
        assert page.locator(".chart").count() == page.locator(".chart.js-plotly-plot").count()
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        cut_off = "boxes => boxes.filter(box => box.scrollWidth > box.clientWidth).length"
        assert page.locator(".scroll").evaluate_all(cut_off) == 0
        return page

    yield open_report
    context.close()
    assert trouble == []


def test_the_report_opens_with_the_summarys_decision(visit, folder, summary):
    page, plan = visit(folder, width=375), summary["rules"]["joint"]
    spend, change, sureness = page.locator("#decision p").all_inner_texts()
    assert f"{plan['annual_cost']:,.0f} a year on {plan['customers']:,} of" in spend
    for key in ("first_year_change", "change"):
        assert "{mean:+,.0f} ({low:+,.0f} to {high:+,.0f})".format(**plan[key]) in change
    assert "an assumed response to rich and standard" in sureness
    assert "leaving out event" in sureness
    for name, rule in summary["rules"].items():
        row = page.locator("tr", has=page.get_by_text(name + " *" * (name == "joint"), exact=True))
        assert row.first.locator("td").nth(2).inner_text() == f"{rule['gain']['mean']:,.0f}"


def test_the_slider_moves_along_the_summarys_curve(visit, folder, summary):
    page, curve = visit(folder), summary["budget_curve"]
    figures = page.locator("#budgets dd")
    expect(figures.first).to_have_text(f"{summary['budget']:,.0f}")
    page.locator("#budget").press("Home")
    for point in curve[1:4]:
        page.locator("#budget").press("ArrowRight")
        expect(figures.first).to_have_text(f"{point['budget']:,.0f}")
        expect(figures.nth(3)).to_contain_text(f"{point['change']:+,.0f}")
    marker = page.evaluate("document.querySelector('#budgets .chart').layout.shapes[0].x0")
    assert marker == curve[3]["budget"]


def test_the_look_up_says_why_and_keeps_ids_as_text(visit, folder):
    page, plan = visit(folder), pd.read_csv(folder / "plan.csv").set_index("customer_id")
    answer = page.locator("#answer")
    for typed, in_file in [("=1+1", "'=1+1"), *[("</script><img src=x>",) * 2]]:
        page.fill("#customer", typed)
        expect(answer.locator("h3")).to_contain_text(typed)
        expect(answer).to_contain_text(f"rich: {plan.loc[in_file, 'contacts_rich']} a year")
    page.fill("#customer", "007")
    expect(answer).to_contain_text("may not be contacted")
    page.fill("#customer", "7")
    expect(answer).to_have_text("No customer has the id 7.")
    expect(page.get_by_text("total.=</script> (</script><b>Bo)").first).to_be_visible()
    assert page.locator("img, b").count() == 0


def test_the_report_fits_a_printed_page(visit, folder):
    page = visit(folder)
    page.emulate_media(media="print")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    drawn = page.locator("table, .main-svg").all()
    assert max(element.bounding_box()["width"] for element in drawn) <= 681
    expect(page.locator("#budget")).to_be_hidden()


def test_the_other_commands_reports_open_too(visit, desk, brief, tmp_path):
    swept = desk.sweep({"budget.scale": [1, 0.8]})
    deliver(lambda: swept, [], tmp_path / "compare", "parquet", "Scenarios")
    page = visit(tmp_path / "compare", width=375)
    expect(page.locator("#decision")).to_contain_text("Under budget.scale=1, which gains the most")
    expect(page.get_by_text(f"{swept.table['difference'][1]:+,.0f}").first).to_be_attached()
    firm = outlay.simulate(wallets=True, customers=150, years=2, survey_share=0.6)
    outlay.wallet(firm.scenario(), overrides={"model.wallet": "A"}, out=tmp_path / "wallet")
    assert visit(tmp_path / "wallet", width=375).locator(".chart .heatmaplayer image").count() == 1
    outlay.backtest(firm.scenario(), "2024-06-30", overrides=brief, out=tmp_path / "backtest")
    expect(visit(tmp_path / "backtest").get_by_text("Forecast accuracy")).to_be_visible()


def test_the_workbook_holds_the_summarys_figures_as_numbers(folder, summary):
    book = pd.ExcelFile(folder / "plan.xlsx", engine="calamine")
    lines = pd.read_excel(book, "Summary", header=None).to_numpy().tolist()

    def table(name):
        return pd.read_excel(book, name, dtype={"customer_id": str})

    header = next(row for row in lines if row[0] == "rule")
    for name, rule in summary["rules"].items():
        row = dict(zip(header, next(row for row in lines if row[0] == name), strict=True))
        assert (row["annual_cost"], row["change_low"]) == pytest.approx(
            (rule["annual_cost"], rule["change"]["low"])
        )
    plan, joint = table("Plan"), summary["rules"]["joint"]
    assert plan["gain"].sum() == pytest.approx(joint["gain"]["mean"])
    assert {"=1+1", "007", "</script><img src=x>", "<r><t>x</t></r>"} <= set(plan["customer_id"])
    assert table("Budget curve")["gain"].tolist() == pytest.approx(
        [point["gain"] for point in summary["budget_curve"]]
    )
    owners = book.sheet_names[3:-2]
    assert len(owners) == 5
    assert {"=1+1", "summary (2)", "(no owner)"} < set(owners)
    contacts = sum(own["contacts"] for own in summary["channels"].values())
    assert sum(table(name)["contacts"].sum() for name in owners) == contacts
    assert (
        table("Calendar").query("owner == 'Everyone'").filter(regex="^2025").sum(axis=None)
        == contacts
    )
    with zipfile.ZipFile(folder / "plan.xlsx") as parts:
        assert not any(b"<f>" in parts.read(name) for name in parts.namelist())
        assert b"#,##0.00" in parts.read("xl/styles.xml")


def test_no_csv_cell_would_run_in_a_spreadsheet(folder):
    for path in folder.rglob("*.csv"):
        cells = pd.read_csv(path, dtype=str, keep_default_na=False, header=None).stack()
        risky = cells[cells.str.match(r"[=+\-@]")]
        assert pd.to_numeric(risky, errors="coerce").notna().all(), path.name
    assert "'=1+1" in set(pd.read_csv(folder / "calendar.csv")["owner"])
