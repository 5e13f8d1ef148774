"""Compare the detail of two aligned pictures, cell by cell.

Two pistols of one model have the same outline, so their pixels correlate almost perfectly as a
whole. Here each small cell has one vote whatever its contrast, and the faint detail inside the
outline outvotes the outline. Cells also keep a watermark or a passer-by from spoiling the rest.
"""

from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

from gunspot.dataset.copies.features import Floats

Grey = NDArray[np.uint8]

_CELLS = 16  # Along each side of a thumbnail.
_MIDDLE = slice(_CELLS // 4, -_CELLS // 4)
_FAINT = 1.2  # Grey levels of band-passed detail. Compression leaves about this much of its own.
_FAINTEST = 0.3
_RIPPLE = 0.012  # Of the boldest edge.
_SOFTENINGS = (0.7, 1.0, 1.4)
_CENTRAL_CELLS = 6


class Comparison:
    """Of two thumbnails where `shared` is 1, optionally after blurring both by `soften` pixels."""

    def __init__(self, first: Grey, second: Grey, shared: Grey, soften: float = 0) -> None:
        pictures = [picture.astype(np.float32) for picture in (first, second)]
        self._pictures = [_blur(picture, soften) for picture in pictures] if soften else pictures
        self._inside = cv2.erode(shared, np.ones((3, 3)), borderValue=0).astype(np.float32)
        self._bands = _equally_sharp([_band(picture) for picture in self._pictures], self._inside)
        likeness, energy = _cell_correlation(*self._bands)
        detail = (2 * energy / (energy + _FAINT**2) - 0.4).clip(0, 1)
        detail *= _per_cell(self._inside) > 0.4
        self._matching = detail * likeness.clip(0) ** 8
        self.share = float(self._matching.sum() / (detail.sum() + 1e-6))
        """Of the detail that both pictures have, the part that matches."""

    def shaded_cells(self, clearly: bool = False) -> int:
        """How many of the 256 cells match away from the boldest edges.

        A photo has shading there. A drawn shape has none, or only noise, or the ripples that JPEG
        leaves round an edge. `clearly` leaves out what is as faint as those.
        """
        likeness, energy = self._calm_cells
        least = max(_FAINTEST, clearly * _RIPPLE * float(self._strength.max()))
        return int(np.count_nonzero((likeness > 0.8) & (energy > least**2)))

    def changed_cells(self) -> int:
        """How many cells have clear detail in one picture that the other lacks."""
        bolder = np.maximum(*(_per_cell(band * band) for band in self._bands))
        return int(np.count_nonzero((bolder > (3 * _FAINT) ** 2) & (self._matching < 0.01)))

    def middles_match(self) -> bool:
        """Frames and banners keep to the edges. What they surround must match too, unless bare."""
        busy = min(
            np.count_nonzero(_per_cell(band * band)[_MIDDLE, _MIDDLE] > _FAINT**2)
            for band in self._bands
        )
        return bool(self._matching[_MIDDLE, _MIDDLE].sum() >= min(_CENTRAL_CELLS, busy / 4))

    def noise_differs(self) -> bool:
        """Whether each picture has a grain of its own, so that neither was made from the other."""
        first, second = ((picture - _blur(picture, 1.5)) * self._calm for picture in self._pictures)
        fainter = min(np.vdot(first, first), np.vdot(second, second))
        return bool(fainter > _FAINTEST**2 * self._calm.sum()) and correlation(first, second) < 0.25

    @cached_property
    def _strength(self) -> Floats:
        return np.abs(self._bands[0]) + np.abs(self._bands[1])

    @cached_property
    def _calm(self) -> Floats:
        bold = (self._strength > 0.3 * self._strength.max()).astype(np.uint8)
        # At the rim, the filters turn even a smooth gradient into detail.
        inner = cv2.erode(self._inside, np.ones((5, 5)), borderValue=0)
        return np.where(cv2.dilate(bold, np.ones((7, 7))), 0, inner).astype(np.float32)

    @cached_property
    def _calm_cells(self) -> tuple[Floats, Floats]:
        return _cell_correlation(*(band * self._calm for band in self._bands))


def correlation(first: Floats, second: Floats) -> float:
    lengths = np.sqrt(np.vdot(first, first) * np.vdot(second, second))
    return float(np.vdot(first, second) / (lengths + 1e-6))


def _cell_correlation(first: Floats, second: Floats) -> tuple[Floats, Floats]:
    """For each cell, the correlation, and the mean square of the fainter picture."""
    energies = _per_cell(first * first), _per_cell(second * second)
    lengths = np.sqrt(energies[0] * energies[1] + 1e-6)
    return np.divide(_per_cell(first * second), lengths), np.minimum(*energies)


def _equally_sharp(bands: list[Floats], inside: Floats) -> list[Floats]:
    """Blur the sharper of two pictures until it is like the other."""
    crispness = [_crispness(band, inside) for band in bands]
    sharper = int(crispness[1] > crispness[0])
    for sigma in _SOFTENINGS:
        if crispness[sharper] < 1.12 * crispness[1 - sharper]:
            break
        bands[sharper] = _blur(bands[sharper], sigma)
        crispness[sharper] = _crispness(bands[sharper], inside)
    return [band * inside for band in bands]


def _band(picture: Floats) -> Floats:
    smooth = _blur(picture, 1.0)
    return smooth - _blur(smooth, 1.8)


def _crispness(band: Floats, inside: Floats) -> float:
    curvature = np.vdot(np.abs(cv2.Laplacian(band, -1)), inside)
    return float(curvature / (np.vdot(np.abs(band), inside) + 1e-6))


def _blur(picture: Floats, sigma: float) -> Floats:
    size = 2 * round(2.3 * sigma) + 1
    return np.asarray(cv2.GaussianBlur(picture, (size, size), sigma), np.float32)


def _per_cell(values: Floats) -> Floats:
    return np.asarray(
        cv2.resize(values, (_CELLS, _CELLS), interpolation=cv2.INTER_AREA), np.float32
    )
