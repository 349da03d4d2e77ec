"""Scenarios side by side."""

from typing import Any

from outlay.presenting.blocks import Block, Grid, Heading, chance, figure, signed
from outlay.presenting.decision import caveats, decision
from outlay.presenting.finance import budget_slider


def scenario_blocks(summary: dict[str, Any], in_full: bool) -> list[Block]:
    scenarios = summary["scenarios"]
    (first, base), *others = scenarios.items()
    plans = {name: own["rules"][own["rule"]] for name, own in scenarios.items()}
    best = max(scenarios, key=lambda name: scenarios[name]["difference"]["mean"])
    lead = decision(scenarios[best], scenarios[best]["customers"])
    opening = lead.sentences[0]
    lead.sentences[0] = f"Under {best}, which gains the most, {opening[0].lower()}{opening[1:]}"
    sizes = [
        [
            name,
            f"{plan['annual_cost']:,.0f}",
            f"{plan['customers']:,}",
            f"{plan['gain']['mean']:z,.0f}",
            figure(plan["roi"], "z.2f"),
            signed(plan["change"], "\n"),
        ]
        for name, plan in plans.items()
    ]
    differences = [
        [
            name,
            signed(own["difference"], "\n"),
            chance(own["beats_first"]),
            *(f"{own['moves'][move]:,}" for move in ("in", "out", "more", "less")),
        ]
        for name, own in others
    ]
    splits = [
        [name, *(signed(split[key], "\n") if key in split else "" for key in _SPLIT)]
        for name, own in scenarios.items()
        if (split := own["change_split"])
    ]
    blocks: list[Block] = [
        lead,
        *caveats(scenarios[best]),
        Heading("Side by side"),
        Grid(["Scenario", "Cost a year", "Customers", "Gain", "ROI", "Change from today"], sizes),
        Grid(
            [f"Against {first}", "Difference in gain", "Beats it", "In", "Out", "More", "Less"],
            differences,
        ),
        "In and Out count customers who start or stop being contacted; More and Less, those on "
        "whom more or less is spent. The moves table names them.",
    ]
    if splits:
        blocks += [
            Heading("The budget, apart from reallocating"),
            Grid(["Change from today", *_SPLIT.values()], splits),
            "Reallocating is spending today's money as well as it can be spent. The budget is the "
            "step from there to this scenario's, and the two add up to the change. An even cut "
            "takes the same share from everyone, with no reallocating.",
        ]
    for name, own in scenarios.items():
        blocks += [f"{name}: {sentence}" for sentence in caveats(own) if name != best]
    if in_full:
        on_curve = {name: own for name, own in scenarios.items() if _same_but_budget(own, base)}
        blocks += [
            Heading(f"What each budget would earn, under {first}"),
            *budget_slider(base, on_curve),
        ]
        blocks += _settings_that_differ(scenarios)
    return blocks


_SPLIT = {
    "reallocating": "From reallocating",
    "budget": "From the budget",
    "even_cut": "An even cut",
}


def _same_but_budget(one: dict[str, Any], other: dict[str, Any]) -> bool:
    apart = {"budget": None, "plan": None}
    return bool(one["paired"] and one["scenario"] | apart == other["scenario"] | apart)


def flatten(settings: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """By dotted key, leaving out what is empty."""
    flat: dict[str, Any] = {}
    for key, value in settings.items():
        if isinstance(value, dict):
            flat |= flatten(value, f"{prefix}{key}.")
        elif value != []:
            flat[prefix + key] = value
    return flat


def as_setting(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(map(as_setting, value[:20])) + f", and {len(value) - 20:,} more" * (
            len(value) > 20
        )
    if isinstance(value, float):
        return f"{value:,.10g}"
    return str(value).lower() if isinstance(value, bool) else str(value)


def _settings_that_differ(scenarios: dict[str, Any]) -> list[Block]:
    flat = {name: flatten(own["scenario"]) for name, own in scenarios.items()}
    keys = dict.fromkeys(key for settings in flat.values() for key in settings)
    rows = [[key, *(as_setting(own.get(key, "")) for own in flat.values())] for key in keys]
    rows = [row for row in rows if len(set(row[1:])) > 1]
    return [Heading("Settings that differ"), Grid(["Setting", *flat], rows)] if rows else []
