"""The default model: a filter that follows each customer's pace and order size."""
