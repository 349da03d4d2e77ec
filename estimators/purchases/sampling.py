"""How long chains run, and which of their draws are kept."""

from dataclasses import dataclass

import numpy as np

from outlay.estimators.arrays import Integers


@dataclass(frozen=True)
class Sampling:
    chains: int
    warmup: int
    sweeps: int
    draws: int  # kept from each chain
    doublings: int = 0  # how often the sweeps may double while chains disagree

    @property
    def kept(self) -> Integers:
        return np.linspace(0, self.sweeps - 1, self.draws).astype(int)
