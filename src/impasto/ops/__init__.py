"""Tensor operations that know nothing of files or networks."""
