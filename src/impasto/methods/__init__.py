"""One file for each method, and one table of them."""
