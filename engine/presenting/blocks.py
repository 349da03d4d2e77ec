"""The pieces that a result is told in. Their text is plain, and each medium escapes it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Grid:
    """The first column names the rows, and the others hold figures."""

    headers: list[str]
    rows: list[list[str]]


@dataclass(frozen=True)
class Histogram:
    """Shown only where there are pictures."""

    caption: str
    counts: list[int]
    edges: list[float]


Block = str | Heading | Grid | Histogram


def with_range(figures: dict[str, float], form: str = "z,.0f", between: str = " ") -> str:
    return f"{figures['mean']:{form}}{between}({figures['low']:{form}} to {figures['high']:{form}})"


def figure(value: float | None, form: str) -> str:
    return "" if value is None else f"{value:{form}}"
