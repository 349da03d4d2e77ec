"""A verdict on a fit or a plan: `pass`, `review` (read this first) or `fail` (do not use)."""

from dataclasses import dataclass, field
from typing import Literal

Verdict = Literal["pass", "review", "fail"]


@dataclass(frozen=True)
class Check:
    name: str
    verdict: Verdict
    sentence: str
    figures: dict[str, float] = field(default_factory=dict)

    def entry(self) -> dict[str, str | float]:
        """As `summary.json` lists it."""
        return {
            "name": self.name,
            "verdict": self.verdict,
            "sentence": self.sentence,
            **self.figures,
        }
