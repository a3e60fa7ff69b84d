"""Laying the painting's own patches on a method's result."""
