"""Arrays in, posterior draws out."""
