"""Array types, and helpers for rows stored customer after customer."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Integers = NDArray[np.integer[Any]]
Flags = NDArray[np.bool_]

DAYS_A_YEAR = 365.25
DAYS_A_MONTH = DAYS_A_YEAR / 12


def starts_from(counts: Integers | Flags) -> Integers:
    """Offsets such that customer i's rows are `start[i]:start[i + 1]`."""
    return np.concatenate([[0], np.cumsum(counts)]).astype(np.int64)


def owners(start: Integers) -> Integers:
    """Each row's customer."""
    return np.repeat(np.arange(len(start) - 1), np.diff(start))


def positions(start: Integers) -> Integers:
    """Each row's place among its customer's rows, from 0."""
    return np.arange(start[-1]) - np.repeat(start[:-1], np.diff(start))


def take_rows(start: Integers, kept: Flags) -> Integers:
    """The offsets once only the kept rows are left. Every customer stays, with or without rows."""
    return starts_from(kept)[start]


def take_customers(start: Integers, customers: Integers) -> tuple[Integers, Integers]:
    """The offsets of these customers on their own, and where their rows come from."""
    counts = start[customers + 1] - start[customers]
    taken = starts_from(counts)
    return taken, np.repeat(start[customers], counts) + positions(taken)


def sample_customers(rows: Integers, limit: int, random: np.random.Generator) -> Integers:
    """Whole customers, at random, until they hold `limit` rows between them."""
    order = random.permutation(len(rows))
    return np.sort(order[: np.searchsorted(np.cumsum(rows[order]), limit) + 1])


def join_rows(parts: Iterable[Sequence[NDArray[Any]]], rows: int) -> list[NDArray[Any]]:
    """Each column's parts end to end, without ever holding all the parts as well as the whole."""
    whole: list[NDArray[Any]] = []
    first = 0
    for part in parts:
        whole = whole or [np.empty((rows, *own.shape[1:]), own.dtype) for own in part]
        for column, own in zip(whole, part, strict=True):
            column[first : first + len(own)] = own
        first += len(part[0])
    return whole


def chunks(count: int, size: int) -> list[Integers]:
    """Runs of consecutive customers. They fix the random streams, so never size them by cores."""
    return [np.arange(first, min(first + size, count)) for first in range(0, count, size)]
