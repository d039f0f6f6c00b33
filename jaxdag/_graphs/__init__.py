"""Labelled graphs, and algorithms on adjacency lists."""
