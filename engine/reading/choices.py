"""Readings that would move money, and that only the user can settle."""

from typing import Any, NamedTuple

from outlay.errors import InputError
from outlay.reading.table import Column

# Of a log's money. Doubt over less is named in a check.
MATERIAL_SHARE = 0.02


class Choice(NamedTuple):
    key: tuple[str, ...]  # the setting that settles it
    sentence: str
    suggestion: Any = ...


class UnsettledError(InputError):
    """With all that is open at once, so that `init` can write each choice down."""

    def __init__(self, choices: list[Choice]) -> None:
        super().__init__(" ".join(choice.sentence for choice in choices))
        self.choices = choices

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.choices,)


def is_material(stake: Column, amount: Column) -> bool:
    return bool(stake.abs().sum() > MATERIAL_SHARE * amount.abs().sum())


def at_stake(stake: Column, amount: Column) -> str:
    money = stake.abs().sum()
    return f"{money:,.0f} ({money / (amount.abs().sum() or 1):.0%} of the log's money)"


def listed(labels: list[str], most: int = 8) -> str:
    return ", ".join(map(repr, labels[:most])) + f" and {len(labels) - most:,} more" * (
        len(labels) > most
    )
