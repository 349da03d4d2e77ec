"""From contacts a year to the probit's index.

The probit sees whole contacts over a spell's length. Even when they are evenly spaced that ratio
jumps about, most for quick buyers, and its square is penalised. So a channel's effect is averaged
over the counts that the customer's recent spells would hold.
"""

from collections.abc import Collection

import numpy as np
from scipy.special import ndtri

from outlay.estimators.arrays import DAYS_A_MONTH, Floats, Integers
from outlay.estimators.execution import kernel
from outlay.estimators.purchases.paper.posterior import PaperPosterior
from outlay.estimators.purchases.paper.spells import Spells
from outlay.estimators.special import normal_cdf_and_density

RECENT_SPELLS = 8
FURTHEST_FROM_A_CUT = 2.0


def _recent_months(spells: Spells, customers: Integers) -> Floats:
    """Repeated where a customer has fewer, and the firm's usual spell where they have none."""
    completed = np.diff(spells.start)[customers, None] - 1
    rows = (
        spells.open_row[customers, None] - 1 - np.arange(RECENT_SPELLS) % np.maximum(completed, 1)
    )
    days = np.where(completed, spells.length[rows], spells.usual_spell)
    return np.asarray(
        np.round(days / spells.period_days).clip(1) * spells.period_days / DAYS_A_MONTH
    )


@kernel
def _mean_chance(reference: Floats, own: Floats, design: Floats, weight: Floats) -> Floats:
    result = np.empty((*reference.shape, weight.shape[1]))
    for cell in range(reference.size):
        customer, draw = divmod(cell, reference.shape[1])
        for level in range(weight.shape[1]):
            total = 0.0
            for case in range(weight.shape[2]):
                index = reference[customer, draw]
                for column in range(own.shape[2]):
                    index += own[customer, draw, column] * design[customer, level, case, column]
                total += weight[customer, level, case] * normal_cdf_and_density(index)[0]
            result[customer, draw, level] = min(max(total, 1e-12), 1 - 1e-12)
    return result


def _without_contacts(posterior: PaperPosterior, customers: Integers) -> Floats:
    own, design = (
        posterior.customers.coefficients[customers],
        posterior.spells.frozen_probit[customers],
    )
    return np.asarray(np.einsum("cdv,cv->cd", own, design))


def channel_index(
    posterior: PaperPosterior, customers: Integers, channel: int, contacts: Floats
) -> Floats:
    """Customers by draws by levels. `contacts`, a year, is customers (or one row) by levels."""
    spells, scaling = posterior.spells, posterior.spells.scalings[channel]
    months = _recent_months(spells, customers)[:, None, :]
    fewer, extra = np.divmod(contacts[:, :, None] / 12 * months, 1)
    frequency = np.concatenate([fewer / months, (fewer + 1) / months], axis=2)
    weight = np.concatenate([1 - extra, extra], axis=2) / RECENT_SPELLS
    design = scaling.columns(frequency.ravel()).reshape(*frequency.shape, -1)

    index = _without_contacts(posterior, customers)
    cuts = posterior.cuts if posterior.cuts.size else np.zeros((1, 1))
    above = index[:, :, None] - cuts
    nearest = np.take_along_axis(above, np.abs(above).argmin(axis=2)[:, :, None], axis=2)
    reference = np.ascontiguousarray(
        nearest[:, :, 0].clip(-FURTHEST_FROM_A_CUT, FURTHEST_FROM_A_CUT)
    )
    first = 1 + sum(len(earlier.names) for earlier in spells.scalings[:channel])
    own = np.ascontiguousarray(
        posterior.customers.coefficients[customers, :, first : first + len(scaling.names)]
    )
    return np.asarray(ndtri(_mean_chance(reference, own, design, weight)) - reference[:, :, None])


def frozen_index(
    posterior: PaperPosterior, customers: Integers, leaving_out: Collection[int] = ()
) -> Floats:
    """Customers by draws, with the other channels' contacts as in the last year."""
    index = _without_contacts(posterior, customers)
    for channel, contacts in enumerate(posterior.spells.recent_contacts[customers].T):
        if channel not in leaving_out:
            index += channel_index(posterior, customers, channel, contacts[:, None])[:, :, 0]
    return index
