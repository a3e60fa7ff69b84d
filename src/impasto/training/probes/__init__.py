"""Training the probes: their labels, the scenes made from them, and the fit."""
