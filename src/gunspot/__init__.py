"""gunspot."""
