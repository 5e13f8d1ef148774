"""Find the photos that are copies of one picture, or frames of one scene."""

from gunspot.dataset.copies.grouping import find_copies
from gunspot.dataset.copies.links import Copies, Link, LinkKind

__all__ = ["Copies", "Link", "LinkKind", "find_copies"]
