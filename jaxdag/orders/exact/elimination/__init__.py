"""Counts by variable elimination, in time that is polynomial for a bounded treewidth.

The order-preserving maps into {1, ..., m} number a polynomial in m whose n-th finite difference is
the count. Each of its values is a sum of products over the cover graph. docs/exact-counting.md has
the details.
"""
