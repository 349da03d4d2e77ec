"""What a plan takes from the wallets: each buyer's headroom, and three columns."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from outlay.estimators.execution import Execution
from outlay.estimators.packing import Packed, pack
from outlay.reading.transactions import PurchaseLog
from outlay.scenarios.schema import Scenario
from outlay.verdicts import Check
from outlay.wallets.assembly import describe, segment_totals
from outlay.wallets.inputs import WalletInputs
from outlay.wallets.study import study_wallets

NO_LIMIT = 1e25


def _revenue_per_unit(scenario: Scenario) -> float | None:
    return scenario.wallet.revenue_per_balance if scenario.wallet.kind == "balance" else 1.0


@dataclass(frozen=True)
class PlanWallets:
    outside: Packed  # for each buyer, in what margin is earned on
    columns: pd.DataFrame  # indexed by customer
    described: dict[str, Any]
    checks: list[Check]

    def headroom(self, scenario: Scenario) -> Packed | None:
        """What could be won in a year."""
        rate, (codes, low, step) = _revenue_per_unit(scenario), self.outside
        return None if rate is None else Packed(codes, low * rate, step * rate)

    def summary(self, scenario: Scenario) -> dict[str, Any]:
        return self.described | {"caps_gain": _revenue_per_unit(scenario) is not None}


def for_plans(
    scenario: Scenario, inputs: WalletInputs, log: PurchaseLog, execution: Execution
) -> PlanWallets:
    study, packed = study_wallets(scenario, inputs, execution, pack)
    whole, outside = study.whole(), Packed(*packed)
    inside = inputs.inside.loc[log.buyers]
    # Contacts lift every category alike, and only the covered ones are known to have a limit.
    covered = (inside[inputs.covered].sum(axis=1) / inside.sum(axis=1)).fillna(1).to_numpy()
    scale = 1 / np.maximum(covered, 1e-9)
    if scenario.economics.unit_margin is not None:
        sums = log.rows.groupby("customer")[["amount", "quantity"]].sum()
        usual = sums["quantity"].sum() / sums["amount"].sum()
        scale *= (sums["quantity"] / sums["amount"]).where((sums > 0).all(axis=1), usual).to_numpy()
    codes, low, step = outside.take(inputs.customers.get_indexer(log.buyers))
    low = np.where(covered > 0, low * scale, NO_LIMIT)
    columns = whole.set_index("customer_id")[["total", "share", "segment"]]
    return PlanWallets(
        Packed(codes, low.astype(np.float32), (step * scale).astype(np.float32)),
        columns.rename(columns={"total": "wallet"}),
        describe(scenario, study, outside.total()) | {"segments": segment_totals(whole)},
        study.checks,
    )
