"""Normal effects that are a sum of parts, each of which may be absent, small or large.

The posterior averages over every combination of sizes, by how well each explains the data.
"""

import itertools
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from outlay.estimators.arrays import Floats, Integers


class Part(NamedTuple):
    """Its effects are one of `scales` times `root` times standard normals."""

    root: Floats
    scales: tuple[float, ...]
    present: float = 0.5  # the prior chance that it is there at all


@dataclass(frozen=True)
class Shrunk:
    """Given a log likelihood of shift'x - x'(information)x / 2 in the effects that are `seen`."""

    parts: list[Part]
    seen: Integers
    information: Floats
    shift: Floats

    @cached_property
    def _combinations(self) -> tuple[Floats, Floats, Floats]:
        """For each one: its scales, its posterior chance, and I + information @ covariance."""
        scales = np.array(list(itertools.product(*((0, *part.scales) for part in self.parts))))
        chances = [[(1 - part.present) / part.present * len(part.scales)] for part in self.parts]
        log_prior = (scales == 0) @ np.log(chances)[:, 0]
        covariance = np.tensordot(scales**2, self._covariances[:, self.seen], 1)
        system = np.eye(len(self.seen)) + self.information @ covariance
        fit = (covariance @ np.linalg.solve(system, self.shift)[..., None])[..., 0] @ self.shift
        return scales, softmax(log_prior + (fit - np.linalg.slogdet(system)[1]) / 2), system

    @cached_property
    def _covariances(self) -> Floats:
        """By part, of every effect with the seen ones."""
        return np.array([part.root @ part.root[self.seen].T for part in self.parts])

    def by_part(self) -> Floats:
        """Parts by effects: the posterior mean."""
        scales, chances, system = self._combinations
        pull = (chances[:, None] * scales**2).T @ np.linalg.solve(system, self.shift)
        return np.asarray(np.einsum("pes,ps->pe", self._covariances, pull))

    def draw(self, count: int, random: np.random.Generator) -> Floats:
        """Draws by effects. Each is a prior draw, moved by what the data say against it."""
        scales, chances, system = self._combinations
        chosen = random.choice(len(chances), count, p=chances)
        parts = [
            scale[:, None] * random.standard_normal((count, part.root.shape[1])) @ part.root.T
            for part, scale in zip(self.parts, scales[chosen].T, strict=True)
        ]
        draws = np.sum(parts, axis=0)
        values, vectors = np.linalg.eigh(self.information)
        noise = random.standard_normal((count, len(values))) * np.sqrt(values.clip(0)) @ vectors.T
        against = self.shift - draws[:, self.seen] @ self.information - noise
        pull = np.linalg.solve(system[chosen], against[..., None])[..., 0]
        moves = np.einsum("dp,pde->de", scales[chosen] ** 2, pull @ self._covariances.mT)
        return np.asarray(draws + moves)
