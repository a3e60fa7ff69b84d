"""Painting by optimising pixels: the blockwise gradient and the loop."""
