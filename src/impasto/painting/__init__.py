"""Painting one picture: the order of stages, and the two painters."""
