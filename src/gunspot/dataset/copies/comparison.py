"""Whether two aligned pictures show the same thing, judged cell by cell.

Two pistols of one model have the same outline, so their pixels correlate almost perfectly as a
whole. Here each small cell has one vote whatever its contrast, and the faint detail inside the
outline outvotes the outline. Cells also keep a watermark or a passer-by from spoiling the rest.
"""

from dataclasses import dataclass
from typing import Literal

import cv2
import numpy as np
from numpy.typing import NDArray

from gunspot.dataset.copies.alignment import Overlay
from gunspot.dataset.copies.features import Floats
from gunspot.dataset.copies.poses import largest_shift, mirror
from gunspot.dataset.scan import THUMBNAIL_SIDE

_CELLS = 16  # Along each side of a thumbnail.
_MIDDLE = slice(_CELLS // 4, -_CELLS // 4)
_FAINT = 1.2  # Grey levels of band-passed detail. Compression leaves about this much of its own.
_FAINTEST = 0.3
_SOFTENINGS = (0.7, 1.0, 1.4)

# Shares are of the detail that both pictures have. Counts are of cells, out of 256.
_LEAST_SHARE = 0.3
_COPY_SHARE = 0.56
_CATALOGUE_SHARE = 0.68
_SURE_SHARE = 0.8
_PHOTO_SUBTLE_CELLS = 15
_SCENE_SUBTLE_CELLS = 80
_CENTRAL_CELLS = 6
_BACKDROP_AREA = 0.22
_SCENE_DRIFT = 6  # Pixels of a thumbnail.


@dataclass(frozen=True)
class Verdict:
    kind: Literal["copy", "scene"]
    share: float
    """Of the detail that both pictures have, the part that matches."""


def judge(overlay: Overlay) -> Verdict | None:
    """How the two pictures are related, or None if they are not."""
    fixed, moved = overlay.fixed.astype(np.float32), overlay.moved.astype(np.float32)
    inside = cv2.erode(overlay.shared, np.ones((3, 3)), borderValue=0).astype(np.float32)
    first, second = _equally_sharp(fixed, moved, inside)
    correlation, energy = _cell_correlation(first, second)
    detail = (2 * energy / (energy + _FAINT**2) - 0.4).clip(0, 1) * (_per_cell(inside) > 0.4)
    matching = detail * correlation.clip(0) ** 8
    share = float(matching.sum() / (detail.sum() + 1e-6))
    if share < _LEAST_SHARE:
        return None

    # Away from its boldest edges a photo still has shading. A drawn shape has none, or only noise.
    strength = np.abs(first) + np.abs(second)
    bold = (strength > 0.3 * strength.max()).astype(np.uint8)
    calm = inside * (1 - cv2.dilate(bold, np.ones((7, 7))))
    correlation, energy = _cell_correlation(first * calm, second * calm)
    subtle_cells = np.count_nonzero((correlation > 0.8) & (energy > _FAINTEST**2))

    if subtle_cells < _PHOTO_SUBTLE_CELLS:
        same = share >= _SURE_SHARE and _same_plain_picture(overlay, fixed, moved, calm)
        return Verdict("copy", share) if same else None
    if share < _share_needed(overlay, subtle_cells):
        return None
    if not _middles_match(first, second, matching):
        return None
    changed = share < _SURE_SHARE and largest_shift(overlay.pose) < _SCENE_DRIFT
    return Verdict("scene" if changed else "copy", share)


def _share_needed(overlay: Overlay, subtle_cells: int) -> float:
    if min(_backdrop(overlay.fixed, overlay), _backdrop(overlay.moved, overlay)) > _BACKDROP_AREA:
        return _CATALOGUE_SHARE  # Products are posed and lit alike, so more must match.
    # So much shading cannot match by chance, whatever moved in front of the rest.
    return _LEAST_SHARE if subtle_cells >= _SCENE_SUBTLE_CELLS else _COPY_SHARE


def _backdrop(picture: NDArray[np.uint8], overlay: Overlay) -> float:
    """The part of the shared area that has the commonest grey level, give or take two."""
    counts = cv2.calcHist([picture], [0], overlay.shared, [256], [0, 256]).ravel()
    return float(np.convolve(counts, np.ones(5)).max() / counts.sum())


def _middles_match(first: Floats, second: Floats, matching: Floats) -> bool:
    """Frames and banners keep to the edges. What they surround must match too, unless it is bare."""
    busy = min(
        np.count_nonzero(_per_cell(band * band)[_MIDDLE, _MIDDLE] > _FAINT**2)
        for band in (first, second)
    )
    return bool(matching[_MIDDLE, _MIDDLE].sum() >= min(_CENTRAL_CELLS, busy / 4))


def _same_plain_picture(overlay: Overlay, fixed: Floats, moved: Floats, calm: Floats) -> bool:
    """Any square can be moved and stretched onto any other. So plain pictures must agree as they
    are, or mirrored: in place, in grey level, and in their noise if both have some."""
    poses = overlay.pose, overlay.pose @ mirror(THUMBNAIL_SIDE)
    if min(largest_shift(pose, inset=THUMBNAIL_SIDE / 4) for pose in poses) > 0.5:
        return False
    if cv2.mean(cv2.absdiff(fixed, moved), overlay.shared)[0] > 4:
        return False
    first, second = ((picture - _blur(picture, 1.5)) * calm for picture in (fixed, moved))
    energies = np.vdot(first, first), np.vdot(second, second)
    noisy = min(energies) > _FAINTEST**2 * calm.sum()
    return not noisy or bool(np.vdot(first, second) > 0.25 * np.sqrt(energies[0] * energies[1]))


def _cell_correlation(first: Floats, second: Floats) -> tuple[Floats, Floats]:
    """For each cell, the correlation, and the mean square of the fainter picture."""
    energies = _per_cell(first * first), _per_cell(second * second)
    correlation = _per_cell(first * second) / np.sqrt(energies[0] * energies[1] + 1e-6)
    return correlation, np.minimum(*energies)


def _equally_sharp(first: Floats, second: Floats, inside: Floats) -> tuple[Floats, Floats]:
    """The detail of both pictures, after the sharper one was blurred to match the other."""
    bands = [_band(first), _band(second)]
    crispness = [_crispness(band, inside) for band in bands]
    sharper = int(crispness[1] > crispness[0])
    for sigma in _SOFTENINGS:
        if crispness[sharper] < 1.12 * crispness[1 - sharper]:
            break
        bands[sharper] = _blur(bands[sharper], sigma)
        crispness[sharper] = _crispness(bands[sharper], inside)
    return bands[0] * inside, bands[1] * inside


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
