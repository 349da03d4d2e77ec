"""A fitted Model B, C or A+: customers' factors given what is known, and their imputations."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from outlay.estimators.arrays import Floats, Integers
from outlay.estimators.wallet import censored, quadrature, shares, two_part
from outlay.estimators.wallet.factor_fit import FactorFit, FactorLikelihood, fit_from
from outlay.estimators.wallet.wallets import PARAMETER_DRAWS, Imputed, Wallets, log_of_positive

# A lattice is laid again, closer, if its weight falls on fewer nodes than this along each factor.
FEWEST_NODES = 2.4
REFINEMENTS = 2
ZOOMS, ZOOM = 3, 0.25


class FactorPosterior(NamedTuple):
    places: Floats  # customers by factors by nodes
    weight: Floats
    log_density: Floats  # of what is known about each customer

    @property
    def scores(self) -> Floats:
        return np.asarray(np.einsum("cfn,cn->cf", self.places, self.weight))


@dataclass(frozen=True)
class FactorModel:
    fit: FactorFit
    tables: Floats  # draws of the fit's table
    modal: bool = False  # the paper's way: take each customer's likeliest factors as certain

    def refit(self, wallets: Wallets, random: np.random.Generator) -> "FactorModel":
        fit = fit_from(self.fit.equations, wallets, self.fit.table, self.fit.estimator, near=True)
        return replace(
            self, fit=fit, tables=self.tables[:PARAMETER_DRAWS] - self.fit.table + fit.table
        )

    @cached_property
    def share_table(self) -> shares.ShareTable:
        _, total_sd, share_sd = np.exp(self.fit.table[:, -1]).reshape(3, -1)
        return shares.tabulate(total_sd, share_sd)

    def latents(self, wallets: Wallets, tables: Floats) -> two_part.Latents:
        natural = self.fit.natural(tables)
        if self.fit.equations.name == "B":
            natural = natural[:, natural.shape[1] // 2 :]
        mean = self.fit.equations.design(wallets) @ natural[
            ..., : self.fit.loadings.start
        ].swapaxes(1, 2)
        return two_part.Latents(
            mean, natural[..., self.fit.loadings].copy(), natural[..., -1].copy()
        )

    def factors(self, wallets: Wallets) -> FactorPosterior:
        """Appendix B's Scenario 1 where outside is known, and Scenario 2 where it is not."""
        found = self._weigh(wallets, *self._first_guess(wallets))
        for _ in range(REFINEMENTS if self.fit.factors else 0):
            coarse = 1 / (found.weight**2).sum(axis=1) < FEWEST_NODES**self.fit.factors
            if coarse.any():
                part = FactorPosterior(*(values[coarse] for values in found))
                again = self._weigh(wallets.take(coarse), part.scores, _spread(part))
                for whole, values in zip(found, again, strict=True):
                    whole[coarse] = values
        if not (self.modal and self.fit.factors):
            return found
        closer, covariance = found, _spread(found)
        for _ in range(ZOOMS):
            covariance *= ZOOM**2
            closer = self._weigh(wallets, _likeliest(closer)[..., 0], covariance)
        return FactorPosterior(_likeliest(closer), np.ones((len(covariance), 1)), found.log_density)

    def _seen(self, wallets: Wallets) -> censored.Seen:
        return FactorLikelihood(self.fit.equations, wallets, self.fit.factors, "lattice").seen(
            self.fit.table
        )

    def _first_guess(self, wallets: Wallets) -> tuple[Floats, Floats]:
        if self.fit.equations.name != "C":
            return censored.factor_modes(self._seen(wallets))
        # Anything inside means that all three latents are at least what it shows.
        held = np.isnan(wallets.outside) & (wallets.inside > 0)
        seen = self._seen(wallets._replace(outside=np.where(held, 0, wallets.outside)))
        seen.kind[np.tile(held, 3)] = censored.ABOVE
        seen.excess[:, -held.shape[1] :] += held * np.exp(-seen.log_sd[-held.shape[1] :])
        return censored.factor_modes(seen)

    def _weigh(self, wallets: Wallets, centre: Floats, covariance: Floats) -> FactorPosterior:
        nodes = quadrature.lattice(np.ascontiguousarray(centre), covariance, imputing=True)
        places, log_weight = censored.weigh_nodes(self._seen(wallets), nodes)
        if self.fit.equations.name == "C":
            known = log_of_positive(wallets.inside), np.isnan(wallets.outside)
            shares.add_inside_density(
                self.latents(wallets, self.fit.table[None]),
                self.share_table,
                *known,
                places,
                log_weight,
            )
        top = log_weight.max(axis=1, keepdims=True)
        weight = np.exp(log_weight - top)
        total = weight.sum(axis=1, keepdims=True)
        return FactorPosterior(places, weight / total, (top + np.log(total))[:, 0])

    def impute(self, wallets: Wallets, draws: int, random: np.random.Generator) -> Imputed:
        """Factors are weighed at the parameters' mode, and outcomes drawn under their draws."""
        places, weight, _ = self.factors(wallets)
        at_mode, drawn = (
            self.latents(wallets, tables)
            for tables in (self.fit.table[None], self.tables[:PARAMETER_DRAWS])
        )
        picks = _pick(weight, draws, random)
        if self.fit.equations.name == "C":
            inside, log_inside = (
                np.ascontiguousarray(wallets.inside),
                log_of_positive(wallets.inside),
            )
            chance, mean, _ = shares.expect(at_mode, self.share_table, log_inside, places, weight)
            return Imputed(
                chance, mean, shares.sample(drawn, inside, log_inside, places, picks, random)
            )
        unrelated = np.zeros((len(drawn.sd), wallets.inside.shape[1]))
        chance, mean = two_part.expect(at_mode, unrelated, places, weight)
        return Imputed(chance, mean, two_part.sample(drawn, unrelated, places, picks, random))


def _spread(found: FactorPosterior) -> Floats:
    """The posterior's covariance, kept from collapsing onto one node."""
    deviation = found.places - found.scores[:, :, None]
    weight = found.weight + 0.002 / found.weight.shape[1]
    return np.asarray(deviation * weight[:, None] @ deviation.swapaxes(1, 2))


def _likeliest(found: FactorPosterior) -> Floats:
    density = found.weight / quadrature.imputing_volumes(found.places.shape[1])
    return np.take_along_axis(found.places, density.argmax(axis=1)[:, None, None], axis=2)


def _pick(weight: Floats, draws: int, random: np.random.Generator) -> Integers:
    """Nodes in proportion to their weight, by systematic sampling, in a random order."""
    edges = np.floor(np.cumsum(weight, axis=1) * draws + random.random((len(weight), 1))).clip(
        0, draws
    )
    edges[:, -1] = draws
    nodes = np.tile(np.arange(weight.shape[1]), len(weight))
    picks = np.repeat(nodes, np.diff(edges.astype(int), axis=1, prepend=0).ravel())
    return random.permuted(picks.reshape(len(weight), draws), axis=1)
