"""The packaged model. It had the same photos, but hours and a teacher, so it is no fair entrant."""

from side_gunspot import finder


def train(job, folder):
    return finder("packaged")
