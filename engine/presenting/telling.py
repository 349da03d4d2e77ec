"""Any command's summary as blocks: its result, what went into it, and the checks."""

from collections.abc import Callable
from typing import Any

from outlay.presenting.assumptions import in_words, settings_used
from outlay.presenting.backtest import backtest_blocks
from outlay.presenting.blocks import Block, Grid, Heading, Lead, Lookup, with_range
from outlay.presenting.experiments import design_blocks, reading_blocks, review_blocks
from outlay.presenting.inputs import barred_sentence, input_sentences
from outlay.presenting.plan import plan_blocks, plan_report
from outlay.presenting.scenarios import as_setting, scenario_blocks
from outlay.presenting.wallet import wallet_blocks

_ORDER = ("fail", "review", "pass")


def tell(summary: dict[str, Any]) -> list[Block]:
    """Briefly, for a terminal."""
    raised = [check for check in summary["checks"] if check["verdict"] != "pass"]
    return [
        *_result(summary, None, in_full=False),
        *_inputs(summary),
        *(f"{check['verdict'].capitalize()}: {check['sentence']}" for check in raised),
        _tally(summary["checks"]),
    ]


def tell_in_full(summary: dict[str, Any], lookup: Lookup | None) -> list[Block]:
    opening, *rest = _result(summary, lookup, in_full=True)
    checks = sorted(summary["checks"], key=lambda check: _ORDER.index(check["verdict"]))
    settings = [[key, as_setting(value)] for key, value in settings_used(summary).items()]
    return [
        Lead([opening]) if isinstance(opening, str) else opening,
        _tally(checks) + " Read the others below before acting." * (checks[0]["verdict"] != "pass"),
        *rest,
        Heading("Checks"),
        Grid(
            ["Verdict", "Finding"],
            [[check["verdict"].capitalize(), check["sentence"]] for check in checks],
            prose=True,
        ),
        Heading("Assumptions"),
        *in_words(summary),
        *_inputs(summary),
        Grid(["Setting", "Value"], settings, prose=True),
    ]


def _result(summary: dict[str, Any], lookup: Lookup | None, in_full: bool) -> list[Block]:
    if "backtest" in summary:
        return backtest_blocks(summary)
    if "rules" in summary:
        return plan_report(summary, lookup) if in_full else plan_blocks(summary)
    if "scenarios" in summary:
        return scenario_blocks(summary, in_full)
    if "arms" in summary:
        return reading_blocks(summary)
    if "forecast" in summary:
        return _forecast(summary)
    tellers: dict[str, Callable[[dict[str, Any]], list[Block]]] = {
        "design": design_blocks,
        "review": review_blocks,
        "wallet": wallet_blocks,
    }
    for key, teller in tellers.items():
        if key in summary:
            return teller(summary[key])
    failed = [check["sentence"] for check in summary["checks"] if check["verdict"] == "fail"]
    return [Lead(["A check failed, so there is no result to act on.", *failed])]


def _tally(checks: list[dict[str, Any]]) -> str:
    passed = sum(check["verdict"] == "pass" for check in checks)
    return "Ranges are 90% intervals." + f" {passed} of {len(checks)} checks pass." * bool(checks)


def _inputs(summary: dict[str, Any]) -> list[str]:
    used = summary.get("covariates", {}).get("used", [])
    # A plan says who is barred beside its decision.
    untold = "barred" in summary and ("rules" not in summary or "backtest" in summary)
    return [
        *([barred_sentence(summary["barred"])] if untold else []),
        *[f"Covariates used: {', '.join(used)}."] * bool(used),
        *input_sentences(summary["inputs"]),
    ]


def _forecast(summary: dict[str, Any]) -> list[Block]:
    forecast = summary["forecast"]
    return [
        f"After {summary['as_of']} and through {forecast['until']}, expect "
        f"{with_range(forecast['purchases'])} purchases and {with_range(forecast['revenue'])} of "
        f"revenue from today's {summary['inputs']['transactions']['customers']:,} customers. "
        f"About {forecast['active_customers']:,.0f} of them are still active. New customers are "
        "not included."
    ]
