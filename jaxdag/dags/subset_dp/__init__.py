"""Sums over all DAGs, by inclusion and exclusion within two halves of the nodes.

docs/dag-methods.md derives the recurrences and their error bounds.
"""
