"""From any image to the pixels that a network takes. Training and prediction both use this."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from gunspot.media.images import ImageSource, read_image

Resample = Literal["nearest", "bilinear", "bicubic"]


@dataclass(frozen=True)
class Preprocessing:
    """The whole photo, squashed to a square. A centre crop would cut off a gun at the edge.

    Scaling by mean and deviation is part of the network, so pixels stay 8-bit until they are used.
    """

    size: int
    resample: Resample = "bilinear"

    def pixels(self, source: ImageSource) -> NDArray[np.uint8]:
        """RGB values of shape (size, size, 3), or `ImageError`."""
        return self.resized(read_image(source, at_least=self.size).image)

    def resized(self, image: Image.Image) -> NDArray[np.uint8]:
        method = Image.Resampling[self.resample.upper()]
        return np.asarray(image.resize((self.size, self.size), method, reducing_gap=3.0))
