"""The learning rate as a plain function of how much of the run is done."""

import numpy as np
from numpy.typing import NDArray

from gunspot.train.hyper import Schedule

_WARM_UP = 0.1


def rate_factor(schedule: Schedule, done: NDArray[np.float64]) -> NDArray[np.float64]:
    """The share of the learning rate to use, for `done` from 0 up to but not including 1."""
    match schedule:
        case "constant":
            return np.ones_like(done)
        case "cosine":
            return np.cos(np.pi * done / 2) ** 2
        case "step":
            return np.select([done < 0.5, done < 0.75], [1.0, 0.1], 0.01)
        case "one_cycle":
            falling = rate_factor("cosine", (done - _WARM_UP) / (1 - _WARM_UP))
            return np.where(done < _WARM_UP, 0.04 + 0.96 * done / _WARM_UP, falling)
