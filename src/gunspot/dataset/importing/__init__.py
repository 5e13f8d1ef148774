"""Merge folders, archives and videos into one set of class folders."""

from gunspot.dataset.importing.job import import_data
from gunspot.dataset.importing.results import Imported, NameCount, Outcome

__all__ = ["Imported", "NameCount", "Outcome", "import_data"]
