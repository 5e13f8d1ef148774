"""Spaces, strategies, the journal, and where trials run."""
