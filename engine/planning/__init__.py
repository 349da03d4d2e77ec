"""From estimates to value tables to plans."""
