"""What a plan takes from the wallets: each buyer's headroom, and three columns."""

from typing import Any

import numpy as np
import pandas as pd

from outlay.estimators.arrays import Floats
from outlay.reading.transactions import PurchaseLog
from outlay.scenarios.schema import Scenario
from outlay.wallets.assembly import describe
from outlay.wallets.study import WalletStudy


def _revenue_per_unit(scenario: Scenario) -> float | None:
    return scenario.wallet.revenue_per_balance if scenario.wallet.kind == "balance" else 1.0


def headroom(scenario: Scenario, study: WalletStudy, log: PurchaseLog) -> Floats | None:
    """Buyers by draws of what could be won in a year, in what margin is earned on."""
    if (rate := _revenue_per_unit(scenario)) is None:
        return None
    inputs = study.inputs
    inside = inputs.inside.loc[log.buyers]
    # Contacts lift every category alike, and only the covered ones are known to have a limit.
    covered = (inside[inputs.covered].sum(axis=1) / inside.sum(axis=1)).fillna(1).to_numpy()
    outside = study.draws[inputs.customers.get_indexer(log.buyers)]
    outside = np.where(
        covered[:, None] > 0, outside * rate / np.maximum(covered, 1e-9)[:, None], np.inf
    )
    if scenario.economics.unit_margin is None:
        return outside
    sums = log.rows.groupby("customer")[["amount", "quantity"]].sum()
    units = (sums["quantity"] / sums["amount"]).where(
        (sums > 0).all(axis=1), sums["quantity"].sum() / sums["amount"].sum()
    )
    return np.asarray(outside * units.to_numpy()[:, None])


def plan_columns(study: WalletStudy) -> pd.DataFrame:
    return (
        study.whole()
        .set_index("customer_id")[["total", "share", "segment"]]
        .rename(columns={"total": "wallet"})
    )


def plan_summary(scenario: Scenario, study: WalletStudy) -> dict[str, Any]:
    return describe(scenario, study) | {"caps_gain": _revenue_per_unit(scenario) is not None}
