"""Where and how networks run: the device, tiles, shared statistics and integers."""
