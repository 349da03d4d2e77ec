"""Silent attrition: whose share fell between two dates, and the chance that it did."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from outlay.errors import InputError
from outlay.estimators.arrays import Floats, Integers, chunks
from outlay.estimators.execution import Execution
from outlay.estimators.wallet.imputation import impute_everyone
from outlay.estimators.wallet.wallets import Imputed, Wallets, share_of
from outlay.reading.holdings import YEAR
from outlay.scenarios.schema import Wallet
from outlay.wallets.inputs import FEWEST_ANSWERS, LEAST_SHARE_OF_YEAR, WalletInputs
from outlay.wallets.study import LIKELY, WalletStudy

SAME_WAVE_DAYS = 92
COLUMNS = ["share_before", "share_now", "p_fell"]
LEAST_LISTED = 0.05


def earlier_date(inputs: WalletInputs, settings: Wallet) -> pd.Timestamp | None:
    """`since`, or the first wave's date, or a year ago; None if the records do not go back."""
    holdings, first_waves = inputs.holdings, _first_waves(inputs)
    usual = (
        first_waves["date"].quantile(0.5, interpolation="lower")
        if len(first_waves) >= FEWEST_ANSWERS
        else inputs.today - YEAR
    )
    day = pd.Series([pd.Timestamp(settings.since or usual)])
    since = holdings.recorded(day)[0] if holdings.form == "snapshots" else day[0]
    short = (
        holdings.form == "purchases" and holdings.share_of_year(day)[0] < 2 * LEAST_SHARE_OF_YEAR
    )
    if holdings.form != "one state" and not short and since < inputs.today:
        return since
    if settings.since:
        raise InputError(
            f"wallet.since: the records do not show holdings both on {settings.since} and later. "
            "Give dated holdings, or remove it."
        )
    return None


def _first_waves(inputs: WalletInputs) -> pd.DataFrame:
    """The first date and whole outside amount, for those who answered fully twice."""
    whole = inputs.survey.outside[inputs.covered].sum(axis=1, skipna=False).dropna()
    waves = pd.DataFrame(
        {"date": inputs.survey.dates.loc[whole.index], "outside": whole}
    ).droplevel("wave")
    return waves[waves.index.duplicated(keep=False) & ~waves.index.duplicated()]


def find_attrition(
    study: WalletStudy,
    today: Floats,
    settings: Wallet,
    since: pd.Timestamp | None,
    left_out: pd.Index,
    execution: Execution,
) -> tuple[pd.DataFrame, dict[str, Any]]:
    """`today` is customers by draws of all that is outside now."""
    inputs = study.inputs
    if since is None:
        reason = "It needs holdings at two dates, or a purchase log of 18 months."
        return pd.DataFrame(columns=["customer_id", "inside_before", "inside_now", *COLUMNS]), {
            "unavailable": reason
        }
    before = inputs.array(inputs.inside_on(pd.Series(since, index=inputs.customers)))
    then, now = before.sum(axis=1), inputs.array(inputs.inside).sum(axis=1)
    first_waves = _first_waves(inputs)
    first_waves = first_waves[(first_waves["date"] - since).dt.days.abs() <= SAME_WAVE_DAYS]
    twice, reported = (
        inputs.customers.get_indexer(first_waves.index),
        first_waves["outside"].to_numpy(),
    )

    def compare(customers: Integers, outside_then: Floats, outside_now: Floats) -> Floats:
        earlier, later = (
            share_of(inside[customers, None], outside)
            for inside, outside in ((then, outside_then), (now, outside_now))
        )
        return np.column_stack(
            [
                np.median(earlier, axis=1),
                np.median(later, axis=1),
                (earlier - later >= settings.least_fall).mean(axis=1),
            ]
        )

    found = np.zeros((len(now), len(COLUMNS)))
    if learned := len(twice) >= FEWEST_ANSWERS:
        scale, random = float(reported.mean()) or 1.0, execution.stream("attrition")

        def design(customers: Integers, outside_now: Floats) -> Floats:
            columns = np.broadcast_arrays(
                scale, outside_now, then[customers, None], now[customers, None]
            )
            return np.asarray(np.arcsinh(3 * np.stack(columns, axis=-1) / scale))

        # How last wave's outside amount goes with this one's, among those who gave both.
        rows, target = design(twice, today[twice, :1])[:, 0], np.arcsinh(3 * reported / scale)
        slopes = np.linalg.lstsq(rows, target)[0]
        for customers in chunks(len(now), 2000):
            draws = today[customers]
            index = design(customers, draws) @ slopes + random.choice(
                target - rows @ slopes, draws.shape
            )
            found[customers] = compare(customers, np.sinh(index).clip(0) * scale / 3, draws)
    elif len(fell := np.flatnonzero(now < then)):
        # A respondent's wallet is what it was on the day that they answered.
        wallets = inputs.array(
            (inputs.answers + inputs.inside_when_asked).reindex(inputs.customers)
        )
        earlier = Wallets(before, (wallets - before).clip(0), inputs.traits.values).take(fell)

        def constant(places: Integers, imputed: Imputed) -> Floats:
            customers, outside = fell[places], imputed.draws.sum(axis=1)
            return compare(customers, outside, outside + (then - now)[customers, None])

        # `constant` holds everyone's draws, which are too many to send to a cluster.
        here = replace(execution, cluster=None)
        parts = impute_everyone(study.fit.blend, earlier, constant, here, "Comparing shares")
        found[fell] = np.concatenate(list(parts))
    found[twice] = compare(twice, reported[:, None], today[twice])

    table = pd.DataFrame(
        {"customer_id": inputs.customers, "inside_before": then, "inside_now": now}
    ).join(pd.DataFrame(found, columns=COLUMNS))
    table = table[
        (table["p_fell"] >= LEAST_LISTED) & ~table["customer_id"].isin(left_out)
    ].sort_values(["p_fell", "inside_before"], ascending=False, kind="stable", ignore_index=True)
    likely = table[table["p_fell"] >= LIKELY]
    basis = (
        f"How wallets changed is learned from the {len(twice):,} customers who answered twice."
        if learned
        else (
            "With one survey wave, each customer's wallet is assumed constant, so a customer who "
            "now needs less looks like one who went elsewhere."
        )
    )
    return table, {
        "since": f"{since:%Y-%m-%d}",
        "least_fall": settings.least_fall,
        "wallet_assumed_constant": not learned,
        "basis": basis,
        "customers": len(likely),
        "inside_lost": float((likely["inside_before"] - likely["inside_now"]).sum()),
    }
