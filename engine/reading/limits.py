"""The most that one table may hold."""

from outlay.errors import InputError

MOST_ROWS = 100_000_000
MOST_BYTES = 4_000_000_000
MOST_CELLS_IN_A_SHEET = 100_000_000
# Logs shrink up to about thirty times when packed. Small files may shrink by any amount.
MOST_EXPANSION = 200
SMALL_BYTES = 50_000_000
CURE = "Give fewer years or columns, or sum the item lines of each order."


def check_rows(name: str, rows: int) -> None:
    if rows > MOST_ROWS:
        raise InputError(f"{name}: over {MOST_ROWS:,} rows, the most that a table may have. {CURE}")


def check_bytes(name: str, size: int, packed: int | None = None) -> None:
    if size > MOST_BYTES:
        raise InputError(
            f"{name}: over {MOST_BYTES / 1e9:g} GB, the most that a file may hold. {CURE}"
        )
    if packed and size > max(SMALL_BYTES, MOST_EXPANSION * packed):
        raise InputError(
            f"{name}: it unpacks to over {MOST_EXPANSION} times its size, which no log does. "
            "Check the file, and give it unpacked if it is sound."
        )
