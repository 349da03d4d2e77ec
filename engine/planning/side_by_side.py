"""Scenarios set against the first of them: paired differences, and who moves."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from outlay.estimators.arrays import Floats
from outlay.results import CompareResult, PlanResult
from outlay.uncertainty import interval
from outlay.verdicts import Check

MOVES = ("in", "out", "more", "less", "other_mix")
# What a comparison repeats from each scenario's own summary.
_OWN = (
    *("scenario", "hashes", "budget", "budget_basis", "held_cost", "rule", "break_even_share"),
    *("channels", "rules", "change_split", "risk", "cash", "budget_curve", "wasted_beyond"),
    *("barred", "checks"),
)


class Entry(NamedTuple):
    name: str
    settings: dict[str, Any]  # those that were varied
    result: PlanResult
    fingerprint: str


def set_side_by_side(entries: Iterable[Entry]) -> CompareResult:
    """Only each one's chosen plan is kept, so `entries` may be made one at a time."""
    scenarios: dict[str, dict[str, Any]] = {}
    checks: dict[tuple[str, str], tuple[dict[str, Any], list[str]]] = {}
    rows, plans, gains, moves, first = [], {}, {}, [], None
    for entry in entries:
        first = first or entry
        name, own = entry.name, entry.result.summary
        while name in scenarios:
            name += " again"
        paired, change = entry.fingerprint == first.fingerprint, _change(entry.result)
        difference = _difference(_gain(entry.result), _gain(first.result), paired)
        moved = _moves(first.result.plan, entry.result.plan)
        counts = {move: int((moved["move"] == move).sum()) for move in MOVES}
        scenarios[name] = {key: own[key] for key in _OWN if key in own} | {
            "customers": own["inputs"]["transactions"]["customers"],
            "paired": paired,
            "difference": interval(difference),
            "beats_first": float(np.mean(difference > 0)),
            "moves": counts,
        }
        rows.append({"scenario": name, **entry.settings, **_row(scenarios[name])})
        plans[name], gains[name] = entry.result.plan, pd.Series(change)
        moves.append(moved.assign(scenario=name)[["scenario", *moved.columns]])
        for check in own["checks"]:
            checks.setdefault((check["name"], check["sentence"]), (check, []))[1].append(name)
    assert first is not None
    raised = [
        check | {"sentence": f"{'; '.join(names)}: " * (len(names) < len(rows)) + check["sentence"]}
        for check, names in checks.values()
    ]
    if apart := [name for name, own in scenarios.items() if not own["paired"]]:
        sentence = (
            f"{'; '.join(apart)}: the data, seed or model differ from the first scenario's, so "
            "the draws are not shared. Differences mix the plans with the fits, and are unpaired."
        )
        raised.append(Check("unpaired", "review", sentence).entry())
    common = ("format", "version", "scenario", "as_of", "hashes", "inputs")
    summary = {key: first.result.summary[key] for key in common}
    return CompareResult(
        pd.DataFrame(rows),
        pd.DataFrame(gains),
        plans,
        pd.concat(moves, ignore_index=True),
        summary | {"checks": raised, "scenarios": scenarios},
    )


def _change(result: PlanResult) -> Floats:
    return _gain(result) - result.draws["current"].to_numpy()


def _gain(result: PlanResult) -> Floats:
    return np.asarray(result.draws[result.summary["rule"]])


def _difference(own: Floats, first: Floats, paired: bool) -> Floats:
    if paired:
        return own - first
    return np.subtract.outer(own, first).ravel()


def _row(own: dict[str, Any]) -> dict[str, Any]:
    plan = own["rules"][own["rule"]]
    row = {"rule": own["rule"], "budget": own["budget"]}
    row |= {key: plan[key] for key in ("annual_cost", "customers", "roi", "beats_current")}
    ranges = {key: plan[key] for key in ("gain", "change", "first_year_change")}
    for name, figures in (ranges | {"difference": own["difference"]}).items():
        row |= {name: figures["mean"], **{f"{name}_{end}": figures[end] for end in ("low", "high")}}
    split = own["change_split"] or {}
    row |= {f"from_{key}": split[key]["mean"] for key in ("reallocating", "budget") if key in split}
    return row | {f"moved_{move}": own["moves"][move] for move in MOVES[:2]}


def _moves(first: pd.DataFrame, other: pd.DataFrame) -> pd.DataFrame:
    """A row for each customer whose contacts differ."""
    before, after = (
        plan.set_index("customer_id").filter(regex="^contacts_|^annual_cost$")
        for plan in (first, other)
    )
    before, after = before.align(after, fill_value=0)
    spent, spends = before.pop("annual_cost"), after.pop("annual_cost")
    move = np.select(
        [~before.any(axis=1), ~after.any(axis=1), spends > spent, spends < spent],
        MOVES[:-1],
        MOVES[-1],
    )
    table = pd.DataFrame({"move": move, "cost_before": spent, "annual_cost": spends})
    table = table.join([before.add_prefix("before_"), after])
    return table[(before != after).any(axis=1)].reset_index()
