"""Sums over all DAGs by dynamic programming over the subsets of the nodes.

The large sums split the nodes into inner and outer ones. `traced` has the small sums in pure JAX.

docs/dag-methods.md derives the recurrences and their error bounds.
"""
