"""The errors, argument checks and results that all families share."""
