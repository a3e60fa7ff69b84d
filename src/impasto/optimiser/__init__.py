"""Painting by optimising pixels: the loss terms, their gradient and the loop."""
