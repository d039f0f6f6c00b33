"""Counts by the thesis's rules (3.1) and (3.2): remove a maximal element, and split what is left.

Only connected ideals need a sum, and a sparse poset has few of them. docs/exact-counting.md
derives the recurrence.
"""
