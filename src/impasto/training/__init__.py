"""The training loop, and a task for each kind of network."""
