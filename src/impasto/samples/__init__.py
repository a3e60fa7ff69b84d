"""Bundled pictures for the demo, the studio and tuning. CREDITS.md gives their sources."""

from pathlib import Path

PHOTOS = Path(__file__).parent / "photos"
PAINTINGS = Path(__file__).parent / "paintings"
