"""The one reader of tables, under edge lists, matrices, indicators and data."""
