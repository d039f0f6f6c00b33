"""Labelled graphs, algorithms on adjacency lists, chordal graphs and their clique trees."""
