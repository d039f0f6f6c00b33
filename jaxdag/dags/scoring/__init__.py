"""Local scores from a table of data."""
