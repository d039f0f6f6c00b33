"""Clique-Picking (Wienöbst, Bannach and Liśkiewicz); docs/equivalence-classes.md derives it."""
