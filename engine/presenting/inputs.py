"""What was read, and what was set aside."""

from typing import Any


def match_sentence(inputs: dict[str, Any]) -> str | None:
    """The share of contacts that match a customer, if a contact log was read."""
    if "contacts" not in inputs:
        return None
    matched = inputs["contacts"]["matched"]
    # Rounded down, so that 100% means all.
    share = int(1000 * matched["share"] + 1e-9) / 10
    return (
        f"{share:g}% of contact rows ({matched['rows']:,}) match a customer in the purchase log"
        f"{', with data.id_map' if 'id_map' in inputs else ''}."
    )


def input_sentences(inputs: dict[str, Any]) -> list[str]:
    sentences = []
    for role, account in inputs.items():
        if aside := account["set_aside"]:
            reasons = "; ".join(f"{reason}, {_tally(tally)}" for reason, tally in aside.items())
            sentences.append(f"Set aside from {role}: {reasons}.")
        if credit := account.get("credit_notes_made_negative"):
            sentences.append(f"Credit notes read as returns: {_tally(credit)}.")
    return sentences


def _tally(tally: dict[str, float]) -> str:
    rows = f"{tally['rows']:,} {'row' if tally['rows'] == 1 else 'rows'}"
    if not tally.get("amount"):
        return rows
    return f"{rows} worth {tally['amount']:,.0f}" if tally["rows"] else f"{tally['amount']:,.0f}"
