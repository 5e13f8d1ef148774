"""The long commands. Each reads from top to bottom as named steps."""
