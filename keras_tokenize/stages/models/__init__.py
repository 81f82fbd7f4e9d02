"""Models: each turns words into tokens."""
