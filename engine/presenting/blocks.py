"""The pieces that a result is told in. Their text is plain, and each medium escapes it."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Lead:
    """The sentences that a result opens with."""

    sentences: list[str]


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Verbatim:
    """To be copied, and so never wrapped."""

    text: str


@dataclass(frozen=True)
class Grid:
    """The first column names the rows, and the others hold figures, or else prose."""

    headers: list[str]
    rows: list[list[str]]
    prose: bool = False


@dataclass(frozen=True)
class Chart:
    """Plotly's traces and layout. This and those below are only for a report."""

    caption: str
    traces: list[dict[str, Any]]
    layout: dict[str, Any]
    half_width: bool = False


@dataclass(frozen=True)
class Slider:
    """Steps through the budgets of a chart. Each has the same figures, by their labels."""

    chart: Chart
    budgets: list[float]
    figures: list[dict[str, str]]
    chosen: int


@dataclass(frozen=True)
class Lookup:
    customers: str  # columns as JSON, compressed, in base 64
    channels: list[str]


Block = str | Lead | Heading | Verbatim | Grid | Chart | Slider | Lookup


def with_range(figures: dict[str, float], form: str = "z,.0f", between: str = " ") -> str:
    return f"{figures['mean']:{form}}{between}({figures['low']:{form}} to {figures['high']:{form}})"


def signed(figures: dict[str, float], between: str = " ") -> str:
    return with_range(figures, "+z,.0f", between)


def range_in(row: dict[str, Any], name: str) -> dict[str, float]:
    """From a table's row, where the ends are columns of their own."""
    return {"mean": row[name], "low": row[f"{name}_low"], "high": row[f"{name}_high"]}


def figure(value: float | None, form: str) -> str:
    return "" if value is None else f"{value:{form}}"


def chance(share: float) -> str:
    """A few hundred draws cannot show a certainty."""
    return "over 99%" if share > 0.99 else "under 1%" if share < 0.01 else f"{share:.0%}"
