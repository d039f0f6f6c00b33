"""Plackett-Luce strengths on the elements of a poset; see docs/strengths.md."""
