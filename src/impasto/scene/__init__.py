"""What is where, in a photo and in a painting, and which part suits which."""
