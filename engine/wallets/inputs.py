"""Holdings, the survey and traits, lined up for the wallet models."""

import difflib
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from outlay.errors import InputError, TooEarlyError
from outlay.estimators.arrays import Floats, Integers
from outlay.estimators.wallet.wallets import Wallets
from outlay.reading import cells
from outlay.reading.holdings import (
    WHOLE,
    Holdings,
    category_keys,
    holdings_from_purchases,
    read_holdings,
)
from outlay.reading.survey import Survey, read_survey
from outlay.reading.tables import Table
from outlay.reading.traits import customer_rows
from outlay.reading.transactions import PurchaseLog
from outlay.reading.wallet_traits import WalletTraits, encode_traits
from outlay.scenarios.schema import Scenario

FEWEST_ANSWERS = 30
MOST_CATEGORIES = 40
LEAST_SHARE_OF_YEAR = 0.24


@dataclass(frozen=True)
class WalletInputs:
    """Tables by category have every key. Arrays have only those `covered`: asked of enough."""

    customers: pd.Index
    today: pd.Timestamp
    holdings: Holdings
    survey: Survey
    names: dict[str, str]
    covered: list[str]
    groups: dict[str, list[str]]
    inside: pd.DataFrame
    # By respondent, from their latest wave.
    answers: pd.DataFrame
    answered_on: "pd.Series[pd.Timestamp]"
    inside_when_asked: pd.DataFrame
    traits: WalletTraits
    accounts: dict[str, Any]

    @property
    def respondents(self) -> Integers:
        return self.customers.get_indexer(self.answers.index)

    @property
    def categories(self) -> list[str]:
        return [self.names[key] for key in self.covered]

    @property
    def views(self) -> Floats:
        """Each category, each group, and the whole wallet."""
        groups = [np.isin(self.covered, keys) for keys in self.groups.values()]
        return np.vstack([np.eye(len(self.covered)), *groups, np.ones(len(self.covered))])

    def array(self, table: pd.DataFrame) -> Floats:
        return np.ascontiguousarray(table.reindex(columns=self.covered), dtype=float)

    def surveyed(self) -> Wallets:
        return Wallets(
            self.array(self.inside_when_asked),
            self.array(self.answers),
            self.traits.values[self.respondents],
        )

    def everyone(self) -> Wallets:
        return Wallets(
            self.array(self.inside),
            self.array(self.answers.reindex(self.customers)),
            self.traits.values,
        )

    def inside_on(self, days: "pd.Series[pd.Timestamp]") -> pd.DataFrame:
        return _inside_on(self.holdings, self.names, days)


def _inside_on(
    holdings: Holdings, names: dict[str, str], days: "pd.Series[pd.Timestamp]"
) -> pd.DataFrame:
    inside = holdings.at(days)
    return (
        inside.sum(axis=1).to_frame(WHOLE)
        if list(names) == [WHOLE]
        else inside.reindex(columns=list(names), fill_value=0.0)
    )


def read_wallets(
    scenario: Scenario, tables: dict[str, Table], log: PurchaseLog | None
) -> WalletInputs:
    if "survey" not in tables:
        raise InputError(
            "data.survey: wallets are learned from a survey of some customers, with the columns "
            'customer_id, category and outside. Name it, as in survey = "survey.csv".'
        )
    holdings, customers = _holdings(scenario, tables, log)
    # With no date anywhere, any day will do.
    today = holdings.last or pd.Timestamp(scenario.data.as_of or "2200")
    survey = read_survey(tables["survey"], scenario.data, holdings, customers, today)
    names = (
        survey.names
        if list(survey.names) == [WHOLE]
        else dict(sorted((survey.names | holdings.names).items()))
    )
    answered = survey.outside.dropna(how="all")
    answers = answered.groupby("customer_id").tail(1)
    answered_on = survey.dates.loc[answers.index].droplevel("wave")
    answers = answers.droplevel("wave").reindex(columns=list(names))
    if holdings.form == "purchases":
        answered_on = answered_on.where(answered_on < today, today)
        if (early := holdings.share_of_year(answered_on) < LEAST_SHARE_OF_YEAR).any():
            raise TooEarlyError(
                f"{tables['survey'].name}: {early.sum():,} answers are from before the purchase "
                "log has three months to set against them. Give a longer log, or data.holdings."
            )
    covered = [key for key in names if answers[key].count() >= FEWEST_ANSWERS]
    _refuse_unusable(tables["survey"].name, covered, answers, holdings, survey)
    answers = answers[answers[covered].notna().any(axis=1)]
    answered_on = answered_on.loc[answers.index]

    inside = _inside_on(holdings, names, pd.Series(today, index=customers))
    when_asked = _inside_on(holdings, names, answered_on)
    accounts = {"holdings": holdings.account} if holdings.account else {}
    frame = pd.DataFrame(index=customers)
    if "customers" in tables:
        frame, ledger = customer_rows(tables["customers"], customers)
        accounts["customers"] = ledger.account(used=ledger.tally(ledger.rows))
    if len(covered) < len(names):
        unasked = inside.drop(columns=covered).sum(axis=1)
        frame = pd.concat([unasked.rename("inside_in_other_categories"), frame], axis=1)
    traits = encode_traits(frame, cells.among(customers, answers.index))
    groups = _groups(scenario, names, covered)
    return WalletInputs(
        customers,
        today,
        holdings,
        survey,
        names,
        covered,
        groups,
        inside,
        answers,
        answered_on,
        when_asked,
        traits,
        accounts | {"survey": survey.account},
    )


def _holdings(
    scenario: Scenario, tables: dict[str, Table], log: PurchaseLog | None
) -> tuple[Holdings, pd.Index]:
    """And everyone: those who hold nothing may be listed only among the customers or buyers."""
    if "holdings" not in tables:
        if scenario.wallet.kind == "balance":
            raise InputError(
                "wallet.kind: purchases give spend, not balances. Name data.holdings, or "
                'set kind = "spend".'
            )
        assert log is not None  # the schema insists on one or the other
        return holdings_from_purchases(tables["transactions"], log), log.everyone
    if scenario.wallet.kind is None:
        raise InputError(
            'wallet.kind: say whether holdings are a year\'s "spend" or a "balance", '
            "such as a deposit or a loan."
        )
    holdings = read_holdings(tables["holdings"], scenario.data)
    ids = pd.Index(holdings.rows["customer_id"].unique()).astype(str)
    others = {"purchase log": log.everyone} if log else {}
    if "customers" in tables:
        others["customers table"] = pd.Index(
            cells.text(tables["customers"], "customer_id").unique()
        ).drop("", errors="ignore")
    for name, listed in others.items():
        if len(listed) and not cells.among(listed, ids).any():
            raise InputError(
                f"{tables['holdings'].name}: none of its ids is in the {name}, whose ids "
                f'look like "{listed[0]}". Use the same ids in both.'
            )
    return holdings, ids.append(list(others.values())).unique().sort_values().rename("customer_id")


def _refuse_unusable(
    name: str, covered: list[str], answers: pd.DataFrame, holdings: Holdings, survey: Survey
) -> None:
    if not covered:
        raise TooEarlyError(
            f"{name}: {len(answers)} customers answered, and it takes {FEWEST_ANSWERS} in a "
            "category to say anything of the rest. Survey more of them."
        )
    if covered != [WHOLE] and not set(covered) & set(holdings.names):
        raise InputError(
            f'{name}: its categories, such as "{survey.names[covered[0]]}", are none of '
            f'those in the records, such as "{next(iter(holdings.names.values()))}". '
            "Use the same names in both."
        )
    for key in sorted(set(survey.names) - {*holdings.names, WHOLE}):
        alike = [other for other in holdings.names if other in key.split() or key in other.split()]
        if alike := difflib.get_close_matches(key, holdings.names, cutoff=0.8) or alike:
            raise InputError(
                f'{name}: the records have no category "{survey.names[key]}", but have '
                f'"{holdings.names[alike[0]]}". Use one name in both or, if they differ, add a row '
                "of zero for it to the records."
            )
    if len(covered) > MOST_CATEGORIES:
        raise InputError(
            f"{name}: {len(covered)} categories, and the most is {MOST_CATEGORIES}. Merge some of "
            "them."
        )
    if not (answers[covered] > 0).any(axis=None):
        raise InputError(
            f"{name}: nobody reports anything outside, so there is no amount to learn. Check that "
            "column."
        )


def _groups(scenario: Scenario, names: dict[str, str], covered: list[str]) -> dict[str, list[str]]:
    groups = {}
    for group, members in scenario.wallet.groups.items():
        keys = category_keys(pd.Series(members)).tolist()
        if unknown := [
            member for member, key in zip(members, keys, strict=True) if key not in names
        ]:
            raise InputError(
                f'wallet.groups.{group}: "{unknown[0]}" is no category. '
                f"Use some of: {', '.join(names.values())}."
            )
        if not set(keys) & set(covered):
            raise InputError(
                f"wallet.groups.{group}: too few customers were asked about any of its "
                "categories. Remove it."
            )
        groups[group] = keys
    return groups
