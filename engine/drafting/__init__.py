"""A first scenario for a user's files."""

from outlay.drafting.draft import Draft, init

__all__ = ["Draft", "init"]
