"""A summary in plain words and tables, for the terminal and for a report."""
