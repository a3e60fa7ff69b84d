"""What is where in a photo or a painting."""
