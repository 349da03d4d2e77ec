"""A plan: the decision, its evidence, and every rule beside it."""

from typing import Any

from outlay.presenting.blocks import Block, Grid, figure, with_range
from outlay.presenting.wallet import wallet_sentence

RULES = {
    "current": "as today, whatever the budget",
    "status_quo": "today's contacts, for the best customers",
    "regression": "contacts that earlier years predict, for the best customers",
    "optimal": "each customer's best contacts, for as many as the budget covers",
    "esp": "today's contacts, by expected spending potential",
    "rfm": "today's contacts, by recency, frequency and money",
    "joint": "customers and contacts chosen together",
}


def plan_blocks(summary: dict[str, Any]) -> list[Block]:
    plan, today = summary["rules"][summary["rule"]], summary["rules"]["current"]
    months = summary["scenario"]["economics"]["horizon_months"]
    decision = (
        f"Spend {plan['annual_cost']:,.0f} a year on {plan['customers']:,} of "
        f"{summary['inputs']['transactions']['customers']:,} customers (today: "
        f"{today['annual_cost']:,.0f} on {today['customers']:,}). Against today, expect profit to "
        f"change by {with_range(plan['first_year_change'], '+z,.0f')} in the first year and "
        f"{with_range(plan['change'], '+z,.0f')} over {months} months, discounted."
    )
    legend = (
        "Gain is profit over making no contact, after costs; ROI is gain over cost. "
        f"{rule_legend(summary)}"
    )
    return [
        decision,
        _evidence(summary),
        budget_sentence(summary),
        _rules_table(summary),
        legend,
        _channels_table(summary),
        *_wallets(summary.get("wallet")),
    ]


def _wallets(wallet: dict[str, Any] | None) -> list[Block]:
    if wallet is None:
        return []
    use = "No customer is planned to bring more than today plus what they have elsewhere."
    if not wallet["caps_gain"]:
        use = "Set wallet.revenue_per_balance for these to limit what contacts can earn."
    return [f"{wallet_sentence(wallet)} {use}"]


def budget_sentence(summary: dict[str, Any]) -> str:
    budget = f"The budget is {summary['budget']:,.0f} a year: {summary['budget_basis']}."
    if summary["held_cost"]:
        budget += (
            f" {summary['held_cost']:,.0f} of it goes to contacts that are held: those tied to "
            "deals, or in unmeasured channels."
        )
    return budget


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
    notes += [f"{name} is unavailable. {why}" for name, why in summary["unavailable_rules"].items()]
    return " ".join(notes)


def _evidence(summary: dict[str, Any]) -> str:
    channels = summary["channels"]
    sentences = []
    used = [name for name, channel in channels.items() if not channel["held"]]
    if observed := [name for name in used if channels[name]["evidence"] == "observational"]:
        sentences.append(
            f"The evidence on {', '.join(observed)} is observational, not from an experiment."
        )
        if (share := summary["break_even_share"]) is not None:
            sentences.append(f"The plan pays if at least {share:.0%} of the effect is real.")
    for name, channel in channels.items():
        if channel["evidence"] == "assumed":
            sentences.append(f"The response to {name} is assumed.")
            if "break_even_lift" in channel:
                sentences.append(
                    f"The plan breaks even if {channel['typical_contacts']} contacts a year raise "
                    f"revenue by {channel['break_even_lift']:.1%}."
                )
        elif channel["held"]:
            sentences.append(f"{name} could not be measured, and is held.")
            if cut := channel["cut_at_unknown_loss"]:
                sentences.append(
                    f"Its cut saves {cut:,.0f} a year at an unknown loss; neither is counted above."
                )
    return " ".join(sentences)


def _rules_table(summary: dict[str, Any]) -> Grid:
    rows = [
        [
            name + " *" * (name == summary["rule"]),
            f"{rule['customers']:,}",
            f"{rule['annual_cost']:,.0f}",
            f"{rule['gain']['mean']:z,.0f}",
            figure(rule["roi"], "z.2f"),
            "" if name == "current" else with_range(rule["change"], "+z,.0f", "\n"),
        ]
        for name, rule in summary["rules"].items()
    ]
    return Grid(["Rule", "Customers", "Cost a year", "Gain", "ROI", "Change from today"], rows)


def _channels_table(summary: dict[str, Any]) -> Grid:
    rows = []
    for name, channel in summary["channels"].items():
        rise = "not measured"
        if "lift" in channel:
            rise = f"{with_range(channel['lift'], 'z.1%')} at {channel['typical_contacts']} a year"
            rise += "" if channel["most_contacts"] else ": no clear rise, so no money"
        rows.append([name, f"{channel['contacts_today']:,}", f"{channel['contacts']:,}", rise])
    return Grid(["Channel", "Contacts today", "Planned", "Rise in revenue"], rows)
