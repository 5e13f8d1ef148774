"""Merge folders, archives and videos into one set of class folders."""
