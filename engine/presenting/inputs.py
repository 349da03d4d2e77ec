"""What was read, and what was set aside."""

from typing import Any

MOST_NAMED = 10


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


def barred_sentence(barred: dict[str, Any]) -> str:
    count, names = barred["customers"], {"do_not_contact": "the do-not-contact list"}
    sentence = f"{count:,} {'customer is' if count == 1 else 'customers are'} barred from contact"
    sources = [
        f"{customers:,} as a pooled account ({', '.join(barred['pooled_ids'][:MOST_NAMED])})"
        if source == "pooled account"
        else f"{customers:,} by " + names.get(source, f'the column "{source}"')
        for source, customers in barred["by_source"].items()
    ]
    if some := count - barred["in_every_channel"]:
        sentence += f", {some:,} of them in some channels only"
    return f"{sentence}{': ' * bool(sources)}{'; '.join(sources)}."


def input_sentences(inputs: dict[str, Any]) -> list[str]:
    sentences = []
    for role, account in inputs.items():
        if aside := account["set_aside"]:
            reasons = "; ".join(f"{reason}, {_tally(tally)}" for reason, tally in aside.items())
            sentences.append(f"Set aside from {role}: {reasons}.")
        if account.get("grain", "day") != "day":
            sentences.append(
                f"The {role} are read as {account['grain']}ly totals. If each row is of its own "
                f'day, set data.grain.{role} = "day".'
            )
        if credit := account.get("credit_notes_made_negative"):
            sentences.append(f"Credit notes read as returns: {_tally(credit)}.")
    return sentences


def _tally(tally: dict[str, float]) -> str:
    rows = f"{tally['rows']:,} {'row' if tally['rows'] == 1 else 'rows'}"
    if not tally.get("amount"):
        return rows
    return f"{rows} worth {tally['amount']:,.0f}" if tally["rows"] else f"{tally['amount']:,.0f}"
