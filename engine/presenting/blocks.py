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


@dataclass(frozen=True)
class Arrows:
    """From the origin, within the unit circle. Shown only where there are pictures."""

    caption: str
    tips: dict[str, list[float]]


Block = str | Heading | Grid | Histogram | Arrows


def with_range(figures: dict[str, float], form: str = "z,.0f", between: str = " ") -> str:
    return f"{figures['mean']:{form}}{between}({figures['low']:{form}} to {figures['high']:{form}})"


def figure(value: float | None, form: str) -> str:
    return "" if value is None else f"{value:{form}}"
