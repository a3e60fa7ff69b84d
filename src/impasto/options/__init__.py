"""What can be set, declared once. Nothing here imports torch."""
