"""What was read, and what was set aside."""

from typing import Any


def input_sentences(inputs: dict[str, Any]) -> list[str]:
    return [
        f"Set aside from {role}: "
        + "; ".join(
            f"{reason}, {tally['rows']:,} rows"
            if tally["rows"]
            else f"{reason}, {tally['amount']:,.0f}"
            for reason, tally in account["set_aside"].items()
        )
        + "."
        for role, account in inputs.items()
        if account["set_aside"]
    ]
