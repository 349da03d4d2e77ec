"""A first scenario for a user's files."""
