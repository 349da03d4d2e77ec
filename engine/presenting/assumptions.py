"""What a result takes for granted: in words, and as the scenario's settings."""

from typing import Any

from outlay.presenting.scenarios import flatten

FOR_PLANS = (
    "Only today's known customers are counted: no new ones, and no anonymous sales.",
    "The same contacts are made every year of the horizon, evenly spaced.",
    "A contact's lift is at its steady level from the first day, and does not change who leaves.",
    "Evidence from a log is observational. If the firm acts on something that the log does not "
    "show, that can look like a response.",
    "Contacts in unmeasured channels, or tied to deals, are taken to earn just what they cost.",
)


def in_words(summary: dict[str, Any]) -> list[str]:
    return list(FOR_PLANS) if {"rules", "scenarios"} & set(summary) else []


def settings_used(summary: dict[str, Any]) -> dict[str, Any]:
    """Leaving out sections that had no part in the result."""
    scenario = summary["scenario"]
    unused = {"wallet"} - set(summary)
    if not in_words(summary):
        unused |= {"budget", "plan", "constraints"}
    if "accuracy" not in summary and "wallet" in summary and "rules" not in summary:
        unused |= {"economics", "channels"}
    settings = flatten({key: value for key, value in scenario.items() if key not in unused})
    hashes = {f"SHA-256 of {role}": digest for role, digest in summary["hashes"].items()}
    return (
        {"Outlay version": summary["version"], "as_of": summary["as_of"] or ""} | settings | hashes
    )
