"""Checks on what was read."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from outlay.reading.choices import listed
from outlay.reading.continuity import STRAY
from outlay.reading.filters import UNDONE
from outlay.reading.ids import SETTLE_SPELLINGS
from outlay.reading.logs import Logs
from outlay.reading.periods import DAY
from outlay.reading.repeats import OVERLAP, REPEATED
from outlay.reading.transactions import PurchaseLog
from outlay.verdicts import Check

LEAST_MATCHED_SHARE = 0.8
# Shares of a table's rows, and of all revenue, from which a reader should look.
NOTABLE_IDENTICAL_SHARE = {"transactions": 0.005, "contacts": 0.1}
NOTABLE_PURCHASE_SHARE = 0.05
NOTABLE_UNDONE_SHARE = 0.1
OUTLIER_RATIO = 10
NOTABLE_GAP_DAYS = 45

Sentences = Iterator[tuple[str, str]]


def input_checks(logs: Logs) -> list[Check]:
    sentences = [*_purchases(logs.purchases), *_contacts(logs)]
    for role in NOTABLE_IDENTICAL_SHARE:
        sentences += _rows(role, logs.inputs[role]) if role in logs.inputs else ()
    return [Check(name, "review", sentence) for name, sentence in sentences]


def _purchases(log: PurchaseLog) -> Sentences:
    account = log.account
    if anonymous := account["set_aside"].get("no customer"):
        ids = account.get("anonymous_ids")
        yield (
            "anonymous_sales",
            f"{anonymous['rows']:,} purchase rows worth {anonymous['amount']:,.0f} name no "
            "customer, and are left out."
            + (f" They include those of {listed(ids)}; see data.anonymous_ids." if ids else ""),
        )
    if pooled := [*account.get("doubtful_ids", ()), *account.get("pooled_ids", ())]:
        yield (
            "placeholder_ids",
            "These ids seem to stand for many people or for none, so they are forecast but get no "
            f"contacts: {listed(pooled)}. To leave them out, list them in data.anonymous_ids. If "
            "each is one customer, set that key to [].",
        )
    if similar := account.get("similar_ids"):
        yield (
            "similar_ids",
            f"These ids count as different customers, though they differ only in leading zeros or "
            f"case: {listed(similar)}. {SETTLE_SPELLINGS}",
        )
    if log.window_opens and (absent := len(log.everyone) - len(log.buyers)):
        yield (
            "window",
            f"{absent:,} customers bought nothing in the window from {log.window_opens:%Y-%m-%d}, "
            "and so get a forecast of zero and no contact.",
        )
    if account.get("totals_split_evenly"):
        yield (
            "order_totals",
            "Each order's total is split evenly over its lines, so amounts by category are rough. "
            "Give each line's own amount, or its quantity and unit price.",
        )
    if unused := account.get("unused_deductions") or account.get("unused_discounts"):
        yield (
            "discounts",
            f"Nothing is taken off revenue for {listed(unused)}. To take it off, or to say that it "
            "already has been, list it under [data.deductions].",
        )
    largest, runner_up = log.rows["amount"].nlargest(2).iloc[[0, -1]]
    if largest > max(OUTLIER_RATIO * runner_up, NOTABLE_PURCHASE_SHARE * account["used"]["amount"]):
        row = int(log.rows["amount"].argmax())
        yield (
            "largest_purchase",
            f"One purchase, by {log.buyers[log.rows['customer'].iloc[row]]!r} on "
            f"{log.rows['date'].iloc[row]:%Y-%m-%d}, is {largest:,.0f}, which is "
            f"{largest / account['used']['amount']:.0%} of all revenue. If it is an error or will "
            "not recur, leave it out under [data.exclude.transactions].",
        )


def _contacts(logs: Logs) -> Sentences:
    if (log := logs.contacts) is None:
        return
    if (matched := log.account["matched"]["share"]) < LEAST_MATCHED_SHARE:
        yield (
            "contact_ids",
            f"Only {matched:.0%} of contact rows are to someone in the purchase log. The rest are "
            "left out of the budget and the plan; if the logs' ids differ, set data.id_map.",
        )
    if labels := log.account["unknown_labels"]:
        yield (
            "contact_labels",
            f"{log.account['set_aside']['label in no channel']['rows']:,} contact rows are left "
            f"out because no channel includes their label: {listed(labels)}.",
        )
    if log.begins > logs.purchases.begins or log.ends < logs.purchases.ends:
        yield (
            "contact_coverage",
            f"The contact log covers only {log.begins:%Y-%m-%d} to {log.ends:%Y-%m-%d}. The "
            "response, today's contacts and the budget's basis all come from that time.",
        )
    days = pd.Series(np.sort(log.rows["day"].unique()), dtype=int)
    observed = log.periods.index(pd.DatetimeIndex(log.first_day + days * DAY))
    gaps = pd.Series(observed * log.periods.days).diff().nlargest(2)
    if gaps.count() == 2 and gaps.iloc[0] > max(NOTABLE_GAP_DAYS, 3 * gaps.iloc[1]):
        yield (
            "contact_gap",
            f"The contact log has nothing in the {gaps.iloc[0]:.0f} days before "
            f"{log.first_day + days[gaps.index[0]] * DAY:%Y-%m-%d}, which is read as no contacts "
            "being made. If rows are missing, add them, or give only the log after the gap.",
        )


def _rows(role: str, account: dict[str, Any]) -> Sentences:
    complete = f'If the log is complete as it stands, list "{role}" in data.complete.'
    if stretches := account.get("unobserved"):
        spans = " and ".join(f"from {own['from']} through {own['through']}" for own in stretches)
        yield (
            f"{role}_gap",
            f"The {role} have next to no rows {spans}, which their usual pace makes impossible. "
            f"That gap is taken as time not observed, and the clock stops for it. {complete}",
        )
    if stray := account["set_aside"].get(STRAY):
        yield (
            f"{role}_stray_dates",
            f"Rows of the {role} that are dated well outside the log are left out: "
            f"{stray['rows']:,} in all. {complete}",
        )
    if labels := account["unknown_statuses"]:
        yield (
            f"{role}_statuses",
            f"Rows of the {role} with these statuses count as having happened: {listed(labels)}. "
            f"List the statuses that count under [data.include.{role}].",
        )
    if idle := account["idle_filters"]:
        yield (
            f"{role}_filters",
            f"data.exclude.{role} leaves out no row by {listed(idle)}. Check its labels.",
        )
    aside = account["set_aside"]
    if (undone := aside.get(UNDONE, {"rows": 0})["rows"]) > NOTABLE_UNDONE_SHARE * account["rows"]:
        yield (
            f"{role}_undone",
            f"{undone:,} rows of the {role} are left out as {UNDONE}. If that status is the "
            f"customer's and not the row's, set data.columns.{role}.status = \"\".",
        )
    if dropped := sum(aside[reason]["rows"] for reason in (OVERLAP, REPEATED) if reason in aside):
        yield (
            f"{role}_exported_twice",
            f"{dropped:,} rows of the {role} repeat an earlier one, and are left out as exported "
            f'twice. If each of them counts, set data.duplicates.{role} = "keep".',
        )
    counted = account.get("identical_rows_counted", {"rows": 0})["rows"]
    if counted > NOTABLE_IDENTICAL_SHARE[role] * account["rows"]:
        yield (
            f"{role}_identical_rows",
            f"{counted:,} rows of the {role} are identical to an earlier one, and each counts. If "
            f'they were exported twice, set data.duplicates.{role} = "drop".',
        )
