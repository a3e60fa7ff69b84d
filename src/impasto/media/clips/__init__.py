"""Videos and animations, in and out."""
