"""The ways in which a run is refused."""

from pathlib import Path


class InputError(ValueError):
    """A file, table or scenario cannot be used. The message says where, and what to do."""


class NoTableError(InputError):
    """A file or sheet is empty, or has no header."""


class TooEarlyError(InputError):
    """A table is sound, but has too few rows up to `as_of` to learn from."""


class CheckError(RuntimeError):
    """A check failed, so no result is presented as sound. `summary` holds every check."""

    def __init__(self, message: str, summary: dict[str, object]) -> None:
        super().__init__(message)
        self.summary = summary


def read_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}). Check its path.") from None
