"""The page that `impasto studio` serves."""
