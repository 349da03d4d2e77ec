"""Fits on disk: saved by the user, or cached."""
