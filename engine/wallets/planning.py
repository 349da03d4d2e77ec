"""What a plan takes from the wallets: each buyer's headroom, and three columns."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from outlay.estimators.arrays import Floats
from outlay.reading.transactions import PurchaseLog
from outlay.scenarios.schema import Scenario
from outlay.verdicts import Check
from outlay.wallets.assembly import describe, segment_totals
from outlay.wallets.study import WalletStudy


def _revenue_per_unit(scenario: Scenario) -> float | None:
    return scenario.wallet.revenue_per_balance if scenario.wallet.kind == "balance" else 1.0


@dataclass(frozen=True)
class PlanWallets:
    outside: Floats  # buyers by draws, in what margin is earned on
    columns: pd.DataFrame  # indexed by customer
    described: dict[str, Any]
    checks: list[Check]

    def headroom(self, scenario: Scenario) -> Floats | None:
        """What could be won in a year."""
        rate = _revenue_per_unit(scenario)
        return None if rate is None else self.outside * rate

    def summary(self, scenario: Scenario) -> dict[str, Any]:
        return self.described | {"caps_gain": _revenue_per_unit(scenario) is not None}


def for_plans(scenario: Scenario, study: WalletStudy, log: PurchaseLog) -> PlanWallets:
    inputs, whole = study.inputs, study.whole()
    inside = inputs.inside.loc[log.buyers]
    # Contacts lift every category alike, and only the covered ones are known to have a limit.
    covered = (inside[inputs.covered].sum(axis=1) / inside.sum(axis=1)).fillna(1).to_numpy()
    scale = 1 / np.maximum(covered, 1e-9)
    if scenario.economics.unit_margin is not None:
        sums = log.rows.groupby("customer")[["amount", "quantity"]].sum()
        usual = sums["quantity"].sum() / sums["amount"].sum()
        scale *= (sums["quantity"] / sums["amount"]).where((sums > 0).all(axis=1), usual).to_numpy()
    outside = study.draws[inputs.customers.get_indexer(log.buyers)] * scale[:, None]
    columns = whole.set_index("customer_id")[["total", "share", "segment"]]
    return PlanWallets(
        np.where(covered[:, None] > 0, outside, np.inf).astype(np.float32),
        columns.rename(columns={"total": "wallet"}),
        describe(scenario, study) | {"segments": segment_totals(whole)},
        study.checks,
    )
