"""Find, read and preprocess images."""
