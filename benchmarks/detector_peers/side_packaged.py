"""The packaged model. It had the same photos, but hours and a teacher, so it is no fair entrant."""

import gunspot


def train(job, folder):
    model = gunspot.load()
    return lambda path: model.detect(path, threshold=0)[0].array
