"""The decision in three sentences, and the evidence under it."""

from typing import Any

from outlay.presenting.blocks import Lead, chance, signed
from outlay.presenting.inputs import barred_sentence

_KINDS = {
    "observational": "observational evidence (not an experiment) for",
    "experiment": "an experiment on",
    "assumed": "an assumed response to",
}


def decision(summary: dict[str, Any], customers: int) -> Lead:
    plan, today = summary["rules"][summary["rule"]], summary["rules"]["current"]
    months = summary["scenario"]["economics"]["horizon_months"]
    freed = summary.get("cash", {}).get("freed_time")
    money, what = (summary["cash"], "cash profit") if freed else (plan, "profit")
    spend = (
        f"Spend {plan['annual_cost']:,.0f} a year on {plan['customers']:,} of {customers:,} "
        f"customers (today: {today['annual_cost']:,.0f} on {today['customers']:,})."
    )
    expect = (
        f"Against today, expect {what} to change by {signed(money['first_year_change'])} in the "
        f"first year and {signed(money['change'])} over {months} months, discounted"
    )
    if freed:
        expect += f"; salaried time worth {freed:,.0f} a year is freed too, which is not cash"
    return Lead([spend, f"{expect}.", _sureness(summary, money["beats_current"])])


def _sureness(summary: dict[str, Any], beats_current: float) -> str:
    channels, change = summary["channels"], summary["rules"][summary["rule"]]["change"]
    grounds = [
        f"{phrase} {' and '.join(names)}"
        for kind, phrase in _KINDS.items()
        if (
            names := [
                name
                for name, own in channels.items()
                if own["evidence"] == kind and not own["held"]
            ]
        )
    ]
    held = " and ".join(name for name, own in channels.items() if own["held"])
    if not grounds:
        return f"No gain is claimed, as {held} could not be measured."
    odds = f"The chance that it beats today is {chance(beats_current)}"
    if change["low"] == change["high"] == 0:
        odds = "It changes none of today's measured contacts"
    sentence = f"{odds}, on {', and '.join(grounds)}"
    if any(own["name"] == "convergence" and own["verdict"] != "pass" for own in summary["checks"]):
        sentence += ", from a fit that has not fully converged"
    if held:
        sentence += f", leaving out {held}, which could not be measured"
    share = summary["break_even_share"]
    if share and any(
        own["evidence"] == "observational" and not own["held"] for own in channels.values()
    ):
        pays = f"it pays if at least {share:.0%} of the effect is real"
        sentence += f"; {pays if share <= 1 else 'it is expected to cost more than it brings in'}"
    return f"{sentence}."


def caveats(summary: dict[str, Any]) -> list[str]:
    sentences = [barred_sentence(summary["barred"])]
    for name, channel in summary["channels"].items():
        if "break_even_lift" in channel:
            sentences.append(
                f"The plan breaks even if {channel['typical_contacts']} contacts a year in {name} "
                f"raise revenue by {channel['break_even_lift']:.1%}."
            )
        if cut := channel.get("cut_at_unknown_loss"):
            sentences.append(
                f"The cut to {name} saves {cut:,.0f} a year at an unknown loss; neither is counted."
            )
    return [" ".join(sentences)]


def budget_sentence(summary: dict[str, Any]) -> str:
    budget = f"The budget is {summary['budget']:,.0f} a year: {summary['budget_basis']}."
    if summary["held_cost"]:
        budget += (
            f" {summary['held_cost']:,.0f} of it goes to contacts that are held: those tied to "
            "deals, or in unmeasured channels."
        )
    return budget


def curve_sentence(summary: dict[str, Any]) -> str:
    """What more money would do, and what the change from today's spend does."""
    point = next(own for own in summary["budget_curve"] if own["budget"] == summary["budget"])
    sentence = (
        f"The next unit of money has an ROI of {point['marginal_roi']:z.2f}, and any beyond "
        f"{summary['wasted_beyond']:,.0f} a year is wasted."
    )
    if (split := summary["change_split"]) and abs(split["budget"]["mean"]) >= 0.5:
        sentence += (
            f" Of the change from today, {split['reallocating']['mean']:+z,.0f} comes from "
            f"spending today's money differently, and {split['budget']['mean']:+z,.0f} from the "
            "change in the budget."
        )
    if split and "even_cut" in split:
        sentence += f" An even cut to this budget would make it {split['even_cut']['mean']:+z,.0f}."
    return sentence
