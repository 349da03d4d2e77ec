"""For finance: the budget curve, the risk, the cash, and the way from the ledger to the model."""

from typing import Any

from outlay.presenting import charts
from outlay.presenting.blocks import (
    Block,
    Grid,
    Heading,
    Slider,
    chance,
    range_in,
    signed,
    with_range,
)


def budget_slider(summary: dict[str, Any], plans: dict[str, dict[str, Any]]) -> list[Block]:
    """Over this summary's curve, with these summaries' plans marked on it."""
    points, months = summary["budget_curve"], summary["scenario"]["economics"]["horizon_months"]
    figures = [
        {
            "Budget a year": f"{point['budget']:,.0f}",
            "Spent": f"{point['annual_cost']:,.0f}\non {point['customers']:,} customers",
            "Change, first year": signed(range_in(point, "first_year_change"), "\n"),
            f"Change, {months} months": signed(range_in(point, "change"), "\n"),
            "Gain over no contact": with_range(range_in(point, "gain"), between="\n"),
            "Chance of beating today": chance(point["beats_current"]),
            "ROI": "none"
            if point["roi"] is None
            else with_range(range_in(point, "roi"), "z.2f", "\n"),
            "ROI of the next unit": with_range(range_in(point, "marginal_roi"), "z.2f", "\n"),
        }
        for point in points
    ]
    spots = {
        name: (own["budget"], own["rules"][own["rule"]]["change"]["mean"])
        for name, own in plans.items()
    }
    chart = charts.budget_curve(points, summary["rules"]["current"]["annual_cost"], spots)
    budgets = [point["budget"] for point in points]
    blocks: list[Block] = [Slider(chart, budgets, figures, budgets.index(summary["budget"]))]
    if summary.get("cash"):
        blocks.append("These figures count salaried time at its cost, as if it could be saved.")
    if any(channel["held"] for channel in summary["channels"].values()):
        blocks.append("Unmeasured channels are cut with the budget, at a loss that is not shown.")
    return blocks + list(charts.returns(points))


def payback_sentence(risk: dict[str, Any]) -> str:
    month, sentence = risk["payback_month"], "Beyond held contacts, it has no cost to pay back"
    if risk["pays_back"] is not None:
        sentence = f"The chance that it pays back is {chance(risk['pays_back'])}"
    if month["median"]:
        latest = month["high"] or "beyond the horizon"
        sentence += f", most likely in month {month['median']} ({month['low']} to {latest})"
    return (
        f"{sentence}. In the worst {risk['tail']:.0%} of cases, the change from today averages "
        f"{risk['tail_change']:+z,.0f}."
    )


def risk_blocks(summary: dict[str, Any]) -> list[Block]:
    risk, years = summary["risk"], summary["cash_flow"]
    plan = summary["rules"][summary["rule"]]
    ranges = [
        [
            "Expected change from today",
            *(signed(plan[key], "\n") for key in ("first_year_change", "change")),
        ],
        [
            "Actual profit from today's customers",
            *(
                with_range(risk[key], between="\n")
                for key in ("actual_first_year_profit", "actual_profit")
            ),
        ],
    ]
    flows = [
        [
            f"Year {year['year']}" + f" ({year['months']} months)" * (year["months"] < 12),
            *(f"{year[key]:z,.0f}" for key in ("extra_margin", "contact_cost")),
            with_range(year["gain"], between="\n"),
            f"{year['present_value']:z,.0f}",
            signed(year["cash_change"], "\n"),
        ]
        for year in years
    ]
    cases = [
        [
            own["case"],
            f"{own['gain']['mean']:z,.0f}",
            signed(own["change"], "\n"),
            chance(own["beats_current"]),
        ]
        for own in summary["sensitivity"]
    ]
    return [
        Heading("Risk"),
        payback_sentence(risk),
        Grid(["Two kinds of range, discounted", "First year", "Whole horizon"], ranges),
        "The range for an expected gain or change shows how well the response is known. Actual "
        "profit also depends on who happens to buy, and how much. That chance is there under any "
        "plan, and is why a gain cannot be read off the accounts without a control group.",
        Grid(
            [
                "Cash flow",
                "Margin from contacts",
                "Their cost",
                "Gain",
                "Present value",
                "Cash change from today",
            ],
            flows,
        ),
        "Each year's contacts are taken as paid when it begins. Present values add up to the gain. "
        "Held contacts are left out, and salaried time that is freed is not cash.",
        Grid(["The same plan, if", "Gain", "Change from today", "Beats today"], cases),
    ]


def reconciliation_blocks(found: dict[str, Any]) -> list[Block]:
    keys = ("ledger", "anonymous", "other", "modelled", "from_new_customers")
    past = [[year["through"], *(f"{year[key]:z,.0f}" for key in keys)] for year in found["past"]]
    ahead = [
        [year["through"], f"{year['current']:,.0f}", with_range(year["plan"], between="\n")]
        for year in found["ahead"]
    ]
    headers = ["Ledger", "Less anonymous", "Less other", "Modelled", "Of which new that year"]
    return [
        Heading("From the ledger to the model"),
        Grid(["Year through", *headers], past),
        "Other is rows that were set aside, and returns moved to the year of their purchase.",
        Grid([f"Forecast {found['measure']}, through", "Today's contacts", "This plan"], ahead),
        "The forecast is for today's known customers. Anonymous sales and future new customers "
        "are outside it, so it falls year by year even where the firm grows.",
    ]
