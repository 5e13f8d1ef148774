"""A page on which a person keeps, drops or relabels photos, the most doubtful first."""

from gunspot.curate.review.board import Tally
from gunspot.curate.review.job import review

__all__ = ["Tally", "review"]
