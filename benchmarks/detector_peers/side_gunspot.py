"""gunspot's own recipe, fitted to the time."""

import gunspot


def train(job, folder):
    run = gunspot.tune(job["roots"], folder, task="detect", time_limit=job["seconds"])
    model = gunspot.load(run)
    return lambda path: model.detect(path, threshold=0)[0].array
