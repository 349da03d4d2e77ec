"""A plan: the decision, every rule beside it, the constraints, and what contacts do."""

from typing import Any

from outlay.presenting import charts
from outlay.presenting.blocks import Block, Grid, Heading, Lookup, figure, signed, with_range
from outlay.presenting.decision import budget_sentence, caveats, curve_sentence, decision
from outlay.presenting.finance import (
    budget_slider,
    payback_sentence,
    reconciliation_blocks,
    risk_blocks,
)
from outlay.presenting.wallet import wallet_sentence

RULES = {
    "current": "as today, whatever the budget",
    "status_quo": "today's contacts, for the best customers",
    "regression": "contacts that earlier years predict, for the best customers",
    "optimal": "each customer's best contacts, for as many as the budget covers",
    "esp": "today's contacts, by expected spending potential",
    "rfm": "today's contacts, by recency, frequency and money",
    "joint": "customers and contacts chosen together",
    "cvar": "the same, for the best change from today in the worst cases",
}
MOST_ON_A_TERMINAL = 12


def _opening(summary: dict[str, Any]) -> list[Block]:
    return [decision(summary, summary["inputs"]["transactions"]["customers"]), *caveats(summary)]


def plan_blocks(summary: dict[str, Any]) -> list[Block]:
    return [
        *_opening(summary),
        f"{budget_sentence(summary)} {curve_sentence(summary)}",
        payback_sentence(summary["risk"]),
        *_rules(summary),
        _channels(summary),
        *_constraints(summary, MOST_ON_A_TERMINAL),
        *_wallets(summary.get("wallet")),
    ]


def plan_report(summary: dict[str, Any], lookup: Lookup | None) -> list[Block]:
    channels, constraints = summary["channels"].items(), _constraints(summary, None)
    blocks = [
        *_opening(summary),
        Heading("What each budget would earn"),
        *budget_slider(summary, {"This plan": summary}),
        f"{budget_sentence(summary)} {curve_sentence(summary)}",
        Heading("The rules side by side"),
        *_rules(summary),
        *([Heading("Constraints"), *constraints] if constraints else []),
        *risk_blocks(summary),
        Heading("What contacts do"),
        _channels(summary),
        *(charts.response_curve(name, own) for name, own in channels if "response" in own),
        "Bars count the customer-years that the log shows at each level. A curve ends where the "
        "evidence does, and nothing is credited beyond it.",
    ]
    if wallet := summary.get("wallet"):
        blocks += [Heading("Wallets"), *_wallets(wallet), charts.wallet_map(wallet["segments"])]
    if lookup:
        blocks += [Heading("Why this customer gets these contacts"), lookup]
    return blocks + reconciliation_blocks(summary["reconciliation"])


def _wallets(wallet: dict[str, Any] | None) -> list[Block]:
    if wallet is None:
        return []
    use = "No customer is planned to bring more than today plus what they have elsewhere."
    if not wallet["caps_gain"]:
        use = "Set wallet.revenue_per_balance for these to limit what contacts can earn."
    return [f"{wallet_sentence(wallet)} {use}"]


def rule_legend(summary: dict[str, Any]) -> str:
    notes = [f"{name}: {RULES[name]}." for name in summary["rules"] if name in RULES]
    plan = summary["scenario"]["plan"]
    objective = "gain" if plan["objective"] == "gain" else "CLV"
    if plan["selection"] == "rank":
        notes.append(
            "The best are those with the highest CLV; a _knapsack rule instead packs the most "
            f"{objective} into the budget."
        )
    else:
        notes.append(f"The best are those who pack the most {objective} into the budget.")
    if summary["barred"]["customers"]:
        notes.append("Every rule, current too, leaves out those who may not be contacted.")
    notes += [f"{name} is unavailable. {why}" for name, why in summary["unavailable_rules"].items()]
    return " ".join(notes)


def _rules(summary: dict[str, Any]) -> list[Block]:
    rows = [
        [
            name + " *" * (name == summary["rule"]),
            f"{rule['customers']:,}",
            f"{rule['annual_cost']:,.0f}",
            f"{rule['gain']['mean']:z,.0f}",
            figure(rule["roi"], "z.2f"),
            "" if name == "current" else signed(rule["change"], "\n"),
        ]
        for name, rule in summary["rules"].items()
    ]
    salaried = " Salaried time counts at its cost here." * ("cash" in summary)
    return [
        Grid(["Rule", "Customers", "Cost a year", "Gain", "ROI", "Change from today"], rows),
        "* is the plan. Gain is profit over making no contact, after costs; ROI is gain over cost."
        f"{salaried} {rule_legend(summary)}",
    ]


def _channels(summary: dict[str, Any]) -> Grid:
    rows = []
    for name, channel in summary["channels"].items():
        rise = "not measured"
        if "lift" in channel:
            rise = f"{with_range(channel['lift'], 'z.1%')} at {channel['typical_contacts']} a year"
            rise += "" if channel["most_contacts"] else ": no clear rise, so no money"
        rows.append([name, f"{channel['contacts_today']:,}", f"{channel['contacts']:,}", rise])
    return Grid(["Channel", "Contacts today", "Planned", "Rise in revenue"], rows)


def _constraints(summary: dict[str, Any], most: int | None) -> list[Block]:
    """On a terminal, only the dearest of those that bind."""
    entries = summary["constraints"]
    if len(entries) == 1:
        return []
    shown = sorted(entries, key=lambda own: (not own["binding"], -(own["shadow_price"] or 0)))
    totals = [
        [
            own["name"] + f" ({own['group']})" * bool(own["group"]),
            f"{own['side']} {_amount(own['limit'])} {own['unit']}",
            _amount(own["used"]),
            _price(own),
        ]
        for own in shown
        if "limit" in own and (own["binding"] or most is None)
    ]
    each = [
        [own["name"], f"{own['customers']:,}", f"{own['cost']:,.0f}", _price(own)]
        for own in shown
        if "cost" in own
    ]
    grids = [
        Grid(["On a total", "Limit a year", "Used", "Shadow price"], totals[:most]),
        Grid(["On each customer", "Customers bound", "Costs up to", "Shadow price"], each[:most]),
    ]
    binding = sum(own["binding"] for own in entries)
    return [
        *(grid for grid in grids if grid.rows),
        f"{binding} of {len(entries)} limits bind. A shadow price is the gain over the horizon, in "
        "the joint plan, from easing a limit by one unit a year, or by one contact for each "
        "customer.",
    ]


def _amount(value: float) -> str:
    return f"{value:z,.2f}".removesuffix(".00")


def _price(entry: dict[str, Any]) -> str:
    if not entry["binding"]:
        return "does not bind"
    return "unknown" if entry["shadow_price"] is None else f"{entry['shadow_price']:,.2f}"
