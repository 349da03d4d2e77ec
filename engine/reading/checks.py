"""Checks on what was read."""

from outlay.reading.logs import Logs
from outlay.verdicts import Check

LEAST_MATCHED_SHARE = 0.8


def input_checks(logs: Logs) -> list[Check]:
    sentences = {}
    if anonymous := logs.inputs["transactions"]["set_aside"].get("no customer"):
        sentences["anonymous_sales"] = (
            f"{anonymous['rows']:,} purchase rows worth {anonymous['amount']:,.0f} name no "
            "customer, and are left out."
        )
    purchases = logs.purchases
    if purchases.window_opens and (absent := len(purchases.everyone) - len(purchases.buyers)):
        sentences["window"] = (
            f"{absent:,} customers bought nothing in the window from "
            f"{purchases.window_opens:%Y-%m-%d}, and so get a forecast of zero and no contact."
        )
    if log := logs.contacts:
        aside = {reason: tally["rows"] for reason, tally in log.account["set_aside"].items()}
        matched = 1 - aside.get("not a buyer", 0) / (
            log.account["rows"] - aside.get("after as_of", 0) - aside.get("before the window", 0)
        )
        if matched < LEAST_MATCHED_SHARE:
            sentences["contact_ids"] = (
                f"Only {matched:.0%} of contact rows are to someone in the purchase log. The rest "
                "are left out of the budget and the plan; check that both logs use the same ids."
            )
        if labels := log.account["unknown_labels"]:
            sentences["contact_labels"] = (
                f"{aside['label in no channel']:,} contact rows are left out because no channel "
                f"includes their label: {', '.join(map(repr, labels))}."
            )
        if log.begins > logs.purchases.begins or log.ends < logs.purchases.ends:
            sentences["contact_coverage"] = (
                f"The contact log covers only {log.begins:%Y-%m-%d} to {log.ends:%Y-%m-%d}. The "
                "response, today's contacts and the budget's basis all come from that time."
            )
    return [Check(name, "review", sentence) for name, sentence in sentences.items()]
