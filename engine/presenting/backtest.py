"""A backtest: the rules' selections (the paper's Table 4), and the forecast's accuracy."""

from typing import Any

from outlay.presenting.blocks import Block, Grid, Heading, figure, with_range
from outlay.presenting.decision import budget_sentence
from outlay.presenting.paper import paper_blocks
from outlay.presenting.plan import rule_legend

FORECASTS = {
    "naive": "repeat purchases over the time since the first",
    "naive_window": "all purchases over the log's length",
}


def backtest_blocks(summary: dict[str, Any]) -> list[Block]:
    span = summary["backtest"]
    blocks: list[Block] = [
        f"Fitted on {summary['inputs']['transactions']['customers']:,} customers through "
        f"{span['cutoff']}, and tested on the {span['months']:.0f} months through {span['until']}. "
        "New customers are not included."
    ]
    if any(check["verdict"] == "fail" for check in summary["checks"]):
        blocks.append(
            "A check fails, so outlay run would have refused this fit. See the checks below."
        )
    if "response_distributions" in summary:
        blocks += paper_blocks(summary)
    return (
        blocks
        + _accuracy(summary["accuracy"])
        + (_selection(summary) if "rules" in summary else [])
    )


def _accuracy(accuracy: dict[str, Any]) -> list[Block]:
    rows = [
        [
            f"{name}, {rule}",
            f"{errors['rmse']:,.2f}",
            f"{errors['mae']:,.2f}",
            figure(errors["bias"], "+z.1%"),
        ]
        for name, found in accuracy.items()
        for rule, errors in found["errors"].items()
    ]
    totals = [
        f"{name.capitalize()}: forecast {with_range(found['forecast'])}, actual "
        f"{found['observed']:,.0f}. Intervals held {found['coverage']:.0%} of customers; "
        f"{found['below']:.0%} fell below and {found['above']:.0%} above."
        for name, found in accuracy.items()
    ]
    legend = " ".join(f"{name}: {meaning}." for name, meaning in FORECASTS.items())
    return [
        Heading("Forecast accuracy"),
        Grid(["By customer", "RMSE", "MAE", "Error in total"], rows),
        legend,
        *totals,
    ]


def _selection(summary: dict[str, Any]) -> list[Block]:
    rows = [
        [
            name,
            f"{rule['customers']:,}",
            f"{rule['annual_cost']:,.0f}",
            f"{rule['observed_profit']:z,.0f}",
            f"{rule['observed_cost']:,.0f}",
            figure(
                rule["observed_profit"] / rule["customers"] if rule["customers"] else None, "z,.0f"
            ),
        ]
        for name, rule in summary["rules"].items()
    ]
    headers = [
        "Rule",
        "Customers",
        "Planned a year",
        "Observed profit",
        "Observed cost",
        "Profit each",
    ]
    return [
        Heading(
            "Table 4: whom each rule selected"
            if "response_distributions" in summary
            else "Whom each rule selected"
        ),
        summary["backtest"]["measures"],
        Grid(headers, rows),
        "Observed figures are present values at the cutoff, and profit is after cost. "
        f"{budget_sentence(summary)}",
        rule_legend(summary),
    ]
