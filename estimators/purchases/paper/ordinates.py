"""Conditional predictive ordinates: how well each row is predicted from all the others.

Spells are scored by the bin that they fall in, so that a model of whole bins can be compared.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from arviz_stats.base import array_stats
from scipy.special import betainc, betaln, logsumexp

from outlay.estimators.arrays import Floats, Integers
from outlay.estimators.purchases.paper import growth, regression, segments
from outlay.estimators.purchases.paper.model import PaperChain
from outlay.estimators.purchases.paper.spells import Spells

BINS_A_SPELL = 4
# A bin's chance over the density within it hardly varies, so few draws are needed to average it.
BINNED_EVERY = 16
RELIABLE_PARETO_K = 0.7


def bin_days(spells: Spells) -> float:
    return spells.usual_spell / BINS_A_SPELL


def bins(spells: Spells) -> Integers:
    return (spells.length / bin_days(spells)).astype(np.int64)


@dataclass(frozen=True)
class Ordinates:
    log: Floats  # by row
    pareto_k: Floats

    @property
    def total(self) -> float:
        return float(self.log.sum())

    @property
    def unreliable_share(self) -> float:
        return float(np.mean(~(self.pareto_k <= RELIABLE_PARETO_K)))


class Recorder:
    """Collects each row's log likelihood at the kept draws."""

    def __init__(self, spells: Spells, draws: int) -> None:
        self.spells = spells
        self.log_likelihood = np.empty((draws, len(spells.day)))
        self.log_bin_ratio = np.zeros_like(self.log_likelihood[::BINNED_EVERY])

    def paper(self, chain: PaperChain, draw: int) -> None:
        scorer = _left_out(chain)
        self.log_likelihood[draw] = scorer(False)
        if draw % BINNED_EVERY == 0:
            self.log_bin_ratio[draw // BINNED_EVERY] = scorer(True) - self.log_likelihood[draw]

    def ordinates(self) -> Ordinates:
        """By Pareto-smoothed importance sampling (Vehtari, Gelman and Gabry 2017)."""
        values = self.log_likelihood.T
        log, pareto_k = values.min(axis=1), np.zeros(len(values))
        # A spell that has only just opened is certain under nearly every draw: it has no tail.
        varies = np.median(values, axis=1) - log > 1e-6
        with np.errstate(all="ignore"):
            log[varies], pareto_k[varies], _ = array_stats.loo(values[varies, None, :])
        log += logsumexp(self.log_bin_ratio, axis=0) - np.log(len(self.log_bin_ratio))
        # Growth was standardised; its density is given in the log's own units.
        log -= self.spells.completed * np.log(self.spells.units.growth_sd)
        return Ordinates(log, pareto_k)


def _left_out(chain: PaperChain) -> Callable[[bool], Floats]:
    """Each row's log likelihood, or its bin's, with its frailty and intercept integrated out.

    They are learned from the customer's other rows, which steadies the importance weights.
    """
    state, model, parameters = chain.state, chain.model, chain.parameters
    spells, completed = state.spells, state.completed
    quantity = [
        growth.left_out_log_density(state.growth, parameters[block], state.in_growth(place))
        for place, block in enumerate(model.growth)
    ]
    log_length = np.log(spells.length)

    def timing(place: int, binned: bool) -> Floats:
        values, member = parameters[model.timing[place]], state.label == place
        shape, power, concentration = np.exp(
            values[[regression.SHAPE, regression.POWER, regression.CONCENTRATION]]
        )
        scaled = regression.standardise(state.timing, values)
        others, rate = (
            concentration + shape * np.maximum(np.bincount(state.owner, own)[state.owner] - own, 0)
            for own in (1.0 * member, member * scaled.value)
        )
        # The spell's standardised length over the frailty's rate has a beta prime distribution.
        log_odds = (
            scaled.log + power * (log_length - state.timing.log_outcome) + np.log(shape / rate)
        )
        odds = np.exp(log_odds)

        def survival(rows: Integers | slice, stretch: Floats | float) -> Floats:
            return np.asarray(betainc(others[rows], shape, 1 / (1 + odds[rows] * stretch**power)))

        if binned:
            low, high = (
                survival(slice(None), (bins(spells) + edge) * bin_days(spells) / spells.length)
                for edge in (0, 1)
            )
            return np.log(np.maximum(low - high * completed, 1e-300))
        density = (
            np.log(power)
            + shape * log_odds
            - (shape + others) * np.log1p(odds)
            - betaln(shape, others)
        )
        density[spells.open_row] = np.log(np.maximum(survival(spells.open_row, 1.0), 1e-300))
        return np.asarray(density)

    def score(binned: bool) -> Floats:
        density = np.column_stack([timing(place, binned) for place in range(model.segments)])
        density += (np.array(quantity) * completed).T
        return segments.mix(
            state.index, model.cuts(parameters), segments.relative(density)
        ).log_likelihood

    return score
