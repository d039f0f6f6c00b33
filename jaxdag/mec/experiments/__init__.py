"""Chooses the interventions that orient the most edges. docs/equivalence-classes.md derives it."""
