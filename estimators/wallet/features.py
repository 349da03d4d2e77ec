"""Regressors from what the firm knows: traits, and whether and how much is held inside (Eq. 1)."""

from dataclasses import dataclass

import numpy as np

from outlay.estimators.arrays import Floats, Integers
from outlay.estimators.wallet.wallets import Wallets, log_of_positive, typical_logs

# Past this many categories, a category's equations see only its own and the most widely held.
MOST_CATEGORIES = 12
MOST_CURVED = 6
FURTHEST = 6.0  # standard deviations, beyond which nothing is extrapolated


@dataclass(frozen=True)
class Features:
    """Columns: an intercept, traits, each category's flag, each one's log, and then A+'s own.

    Those are the total's log, and its and the numeric traits' squares and products.
    """

    usual_logs: Floats
    unit: float
    mean: Floats
    sd: Floats
    traits: int
    numeric: Integers

    @property
    def paper_columns(self) -> int:
        return 1 + self.traits + 2 * len(self.usual_logs)

    def design(self, wallets: Wallets) -> Floats:
        inside = (_inside_terms(wallets, self.usual_logs, self.unit) - self.mean) / self.sd
        inside = inside.clip(-FURTHEST, FURTHEST)
        total, numeric = inside[:, -1:], wallets.traits[:, self.numeric]
        curved = (
            np.hstack([total**2 - 1, numeric**2 - 1, total * numeric]).clip(-FURTHEST, FURTHEST) / 2
        )
        return np.column_stack([np.ones(len(inside)), wallets.traits, inside, curved])

    def prior_sd(self, own: float, other: float) -> Floats:
        """Categories by columns; 0 leaves a column out."""
        count = len(self.usual_logs)
        common = np.argsort(np.argsort(-self.mean[:count], kind="stable")) < MOST_CATEGORIES
        inside = np.where(np.eye(count), own, other * common)
        # Many traits share the same allowance.
        trait = own * min(1, (MOST_CURVED / max(self.traits, 1)) ** 0.5)
        before, after = [3.0] + [trait] * self.traits, [own] + [other] * (1 + 2 * len(self.numeric))
        return np.hstack([np.tile(before, (count, 1)), inside, inside, np.tile(after, (count, 1))])

    def terms(self, traits: list[str], categories: list[str]) -> list[tuple[str, float]]:
        """The names of the columns after the traits, and what each was divided by."""
        inside = [f"{kind}_{name}" for kind in ("has", "log") for name in categories]
        numeric = [traits[place] for place in self.numeric]
        curved = [f"{name}_squared" for name in ("log_total", *numeric)] + [
            f"log_total_by_{name}" for name in numeric
        ]
        return [
            *zip([*inside, "log_total"], self.sd.tolist(), strict=True),
            *((name, 1.0) for name in curved),
        ]


def _inside_terms(wallets: Wallets, usual_logs: Floats, unit: float) -> Floats:
    logs = np.nan_to_num(log_of_positive(wallets.inside) - usual_logs)
    return np.column_stack([wallets.inside > 0, logs, np.log1p(wallets.inside.sum(axis=1) / unit)])


def learn_features(wallets: Wallets) -> Features:
    usual_logs = typical_logs(log_of_positive(wallets.inside))[0]
    unit = float(np.exp(usual_logs.mean())) / 2
    terms = _inside_terms(wallets, usual_logs, unit)
    numeric = np.flatnonzero([len(np.unique(trait)) > 3 for trait in wallets.traits.T])
    # A rare flag is not scaled up, or its few customers would each get a coefficient of their own.
    return Features(
        usual_logs,
        unit,
        terms.mean(axis=0),
        np.maximum(terms.std(axis=0), 0.25),
        wallets.traits.shape[1],
        numeric[:MOST_CURVED],
    )
