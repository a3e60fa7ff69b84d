"""Painting a clip: keyframes are painted as stills are, and carried along the motion."""
