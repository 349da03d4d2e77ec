"""Fit up to a cutoff, and set the forecasts and the rules against what happened next."""
