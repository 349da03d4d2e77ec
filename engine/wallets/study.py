"""A fitted wallet model, and everyone's wallet as tables."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from outlay.estimators.arrays import Floats, Integers, join_rows
from outlay.estimators.execution import Execution
from outlay.estimators.wallet import imputation
from outlay.estimators.wallet.choice import Settings, WalletFit, fit_wallets
from outlay.estimators.wallet.imputation import Estimates
from outlay.estimators.wallet.validation import high_potential
from outlay.estimators.wallet.wallets import Imputed, share_of
from outlay.scenarios.schema import Scenario
from outlay.verdicts import Check
from outlay.wallets.checks import model_checks, survey_checks
from outlay.wallets.inputs import WalletInputs

BANDS = 5
LIKELY = 0.5


@dataclass(frozen=True)
class WalletStudy:
    inputs: WalletInputs
    fit: WalletFit
    estimates: Estimates  # customers by the inputs' views
    checks: list[Check]

    def _amounts(self, views: slice) -> pd.DataFrame:
        """A row for each customer and view."""
        inside = (self.inputs.array(self.inputs.inside) @ self.inputs.views[views].T).ravel()
        chance, mean, low, median, high = (values[:, views].ravel() for values in self.estimates)
        # Draws are single precision, and an amount that was reported must come back as it was.
        low, median, high = (
            np.where(low == high, np.where(np.isclose(low, mean, 1e-5, 0), mean, low), values)
            for values in (low, median, high)
        )
        return pd.DataFrame(
            {
                "inside": inside,
                "p_outside": chance,
                "outside": mean,
                "outside_median": median,
                "outside_low": np.minimum(low, mean),
                "outside_high": np.maximum(high, mean),
                "total": inside + mean,
                "share": share_of(inside, mean),
                "share_median": share_of(inside, median),
                "share_low": share_of(inside, np.maximum(high, mean)),
                "share_high": share_of(inside, np.minimum(low, mean)),
            }
        )

    def _by(self, column: str, names: list[str], views: slice) -> pd.DataFrame:
        ids = self.inputs.customers
        asked = ~np.isnan(self.inputs.everyone().outside) @ self.inputs.views[views].T > 0
        keys = pd.DataFrame(
            {
                "customer_id": ids.repeat(len(names)),
                column: pd.array(names, str).take(np.tile(np.arange(len(names)), len(ids))),
                "surveyed": asked.ravel(),
            }
        )
        return keys.join(self._amounts(views))

    def whole(self) -> pd.DataFrame:
        table = self._by("view", [""], slice(-1, None)).drop(columns="view")
        # Equal wallets share a band.
        size = np.ceil(BANDS * table["total"].rank(method="average", pct=True)).astype(int)
        share = np.ceil(BANDS * table["share"].round(12)).clip(1).astype(int)
        table["segment"] = "wallet" + size.astype(str) + "_share" + share.astype(str)
        table["high_potential"] = high_potential(
            table["inside"].to_numpy(), table["outside"].to_numpy()
        )
        return table

    def by_group(self) -> pd.DataFrame:
        return self._by("group", list(self.inputs.groups), slice(len(self.inputs.covered), -1))

    def by_category(self) -> pd.DataFrame:
        """Where too few were asked, only what is inside, and what those few reported."""
        inputs = self.inputs
        table = self._by("category", inputs.categories, slice(len(inputs.covered)))
        others = []
        for key in (key for key in inputs.names if key not in inputs.covered):
            inside, outside = inputs.inside[key], inputs.answers[key].reindex(inputs.customers)
            known = dict.fromkeys(
                ("outside", "outside_median", "outside_low", "outside_high"), outside
            )
            rows = pd.DataFrame(
                {
                    "category": inputs.names[key],
                    "surveyed": outside.notna(),
                    "inside": inside,
                    **known,
                }
            )
            others.append(
                rows.assign(total=inside + outside, share=inside / (inside + outside)).reset_index()
            )
        return pd.concat([table, *others]).sort_values(
            "customer_id", kind="stable", ignore_index=True
        )


def cross_sell(by_category: pd.DataFrame) -> pd.DataFrame:
    """Categories in which a customer has nothing inside but probably something outside."""
    likely = by_category[(by_category["inside"] == 0) & (by_category["p_outside"] >= LIKELY)]
    columns = [
        "customer_id",
        "category",
        "surveyed",
        "p_outside",
        "outside",
        "outside_median",
        "outside_low",
        "outside_high",
    ]
    return likely[columns].sort_values("outside", ascending=False, kind="stable", ignore_index=True)


def study_wallets(
    scenario: Scenario,
    inputs: WalletInputs,
    execution: Execution,
    keep: Callable[[Floats], Sequence[NDArray[Any]]],
) -> tuple[WalletStudy, list[NDArray[Any]]]:
    """With what `keep` makes of customers by draws of all that is outside."""
    wallet, views = scenario.wallet, inputs.views
    settings = Settings(
        scenario.model.wallet, wallet.factors, wallet.estimator, wallet.factor_scores == "mode"
    )

    def summarise(_: Integers, imputed: Imputed) -> list[NDArray[Any]]:
        return [*imputation.estimate(imputed, views), *keep(imputed.draws.sum(axis=1))]

    fit = fit_wallets(inputs.surveyed(), views, settings, execution)
    parts = imputation.impute_everyone(
        fit.blend, inputs.everyone(), summarise, execution, "Imputing wallets"
    )
    columns, count = join_rows(parts, len(inputs.customers)), len(Estimates._fields)
    checks = survey_checks(inputs) + model_checks(fit)
    return WalletStudy(inputs, fit, Estimates(*columns[:count]), checks), columns[count:]
