"""From files and DataFrames to checked logs."""
