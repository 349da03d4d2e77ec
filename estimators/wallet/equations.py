"""Models B, C and A+ as equations for the shared likelihood: what each sees, and its priors.

Equations run decision by decision, and within one category by category. The last two decisions of
B and A+ are whether there is anything outside, and its log.
"""

from dataclasses import dataclass

import numpy as np

from outlay.estimators.arrays import Floats, Integers
from outlay.estimators.wallet.censored import ABOVE, BELOW, EXACT, UNSEEN
from outlay.estimators.wallet.features import Features, learn_features
from outlay.estimators.wallet.wallets import Wallets, log_of_positive, share_of, typical_logs

DECISIONS = {
    "B": ("inside_any", "inside_amount", "outside_any", "outside_amount"),
    "C": ("own", "total", "share"),
    "A+": ("outside_any", "outside_amount"),
}


@dataclass(frozen=True)
class Equations:
    """Arrays are by equation. The priors are in units of each one's sd."""

    name: str
    features: Features | None
    centre: Floats
    log_sd: Floats  # the prior's mean
    log_sd_spread: Floats  # 0 for a yes or no, whose sd is 1
    coefficient_sd: Floats
    loading_sd: float

    def design(self, wallets: Wallets) -> Floats:
        return (
            self.features.design(wallets)
            if self.features
            else np.insert(wallets.traits, 0, 1, axis=1)
        )


def observe(name: str, wallets: Wallets) -> tuple[Integers, Floats]:
    """Customers by equations: how each latent is seen, and at what value."""
    inside, outside = wallets.inside, wallets.outside
    if name == "C":
        total = inside + outside
        kind = np.where(inside == 0, BELOW, np.where(outside == 0, ABOVE, EXACT)) * (total > 0)
        pairs = [*_two_part(total), (kind, share_of(inside, outside))]
    else:
        pairs = [*(_two_part(inside) if name == "B" else ()), *_two_part(outside)]
    kinds, values = zip(*pairs, strict=True)
    return np.ascontiguousarray(np.hstack(kinds), np.int8), np.ascontiguousarray(np.hstack(values))


def _two_part(amount: Floats) -> list[tuple[Integers, Floats]]:
    any_at_all = np.where(np.isnan(amount), UNSEEN, np.where(amount > 0, ABOVE, BELOW))
    return [
        (any_at_all, np.zeros(amount.shape)),
        (EXACT * (amount > 0), np.nan_to_num(log_of_positive(amount))),
    ]


def specify(name: str, wallets: Wallets) -> Equations:
    count, traits = wallets.inside.shape[1], wallets.traits.shape[1]
    amounts = {
        "inside_amount": wallets.inside,
        "outside_amount": wallets.outside,
        "total": wallets.inside + wallets.outside,
    }
    rows: list[Floats] = []
    for decision in DECISIONS[name]:
        if decision in amounts:
            centre, sd = typical_logs(log_of_positive(amounts[decision]))
            rows.append(np.array(np.broadcast_arrays(centre, np.log(sd), 0.4)))
        else:
            rows.append(
                np.outer([0.5, 0, 1.5] if decision == "share" else [0, 0, 0], np.ones(count))
            )
    centre, log_sd, spread = np.hstack(rows)
    if name == "A+":
        features = learn_features(wallets)
        ridge = np.tile(features.prior_sd(own=0.5, other=0.1), (2, 1))
        return Equations(name, features, centre, log_sd, spread, ridge, loading_sd=0.7)
    weak = np.tile([3.0] + [1 / np.sqrt(max(traits / 2, 1))] * traits, (len(centre), 1))
    return Equations(name, None, centre, log_sd, spread, weak, loading_sd=2.0)
