"""What contacts do to purchase timing and amounts."""
