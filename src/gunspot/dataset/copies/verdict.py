"""The rules that say whether two aligned pictures belong together."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Literal

import cv2
import numpy as np
from numpy.typing import NDArray

from gunspot.dataset.copies.alignment import Overlay
from gunspot.dataset.copies.detail import Comparison, Grey
from gunspot.dataset.copies.poses import largest_shift, mirror
from gunspot.dataset.scan import THUMBNAIL_SIDE

# Shares of the detail that must match. Unrelated photos stay under 0.2; two pistols of one model
# in one catalogue reach 0.65.
_HOPELESS_SHARE = 0.2
_BACKED_SHARE = 0.3
_USUAL_SHARE = 0.56
_CATALOGUE_SHARE = 0.68
_SURE_SHARE = 0.8

_PHOTO_SHADING = 52  # In cells, with the clearly shaded ones counted three times.
_SCENE_SHADED_CELLS = 76
_SCENE_CHANGED_CELLS = 4
_CONVINCING_KEYPOINTS = 27
_BACKDROP_AREA = 0.22
_SCENE_DRIFT = 6  # Pixels of a thumbnail.
_SOFTENING = 1.3  # Pixels of a thumbnail.
_SOFTENING_GAIN = 0.06


@dataclass(frozen=True)
class Verdict:
    kind: Literal["copy", "scene"]
    share: float
    """Of the detail that both pictures have, the part that matches."""


def judge(overlay: Overlay, keypoints: float) -> Verdict | None:
    """How the pictures are related, if they are. `keypoints` is how many agreed on the pose."""
    seen = Comparison(overlay.fixed, overlay.moved, overlay.shared)
    if seen.share < _HOPELESS_SHARE:
        return None
    if seen.shaded_cells() + 2 * seen.shaded_cells(clearly=True) < _PHOTO_SHADING:
        return Verdict("copy", seen.share) if _same_plain_picture(overlay, seen) else None

    on_backdrop = _backdrop(overlay) > _BACKDROP_AREA
    # So much shading cannot match by chance, whatever moved in front of the rest.
    one_scene = not on_backdrop and seen.shaded_cells() >= _SCENE_SHADED_CELLS
    if one_scene or keypoints >= _CONVINCING_KEYPOINTS:
        needed = _BACKED_SHARE
    else:  # Products are posed and lit alike, so on a plain backdrop more must match.
        needed = _CATALOGUE_SHARE if on_backdrop else _USUAL_SHARE

    for look, gain in chain([(seen, 0.0)], _second_looks(overlay)):
        if look.share - gain >= needed and look.middles_match():
            still = one_scene and largest_shift(overlay.pose) < _SCENE_DRIFT
            changed = still and look.changed_cells() >= _SCENE_CHANGED_CELLS
            return Verdict("scene" if changed else "copy", look.share)
    return None


def _second_looks(overlay: Overlay) -> Iterator[tuple[Comparison, float]]:
    """Past noise, then past a strong change of tone. Each with what it adds for look-alikes."""
    fixed, moved, shared = overlay.fixed, overlay.moved, overlay.shared
    yield Comparison(fixed, moved, shared, _SOFTENING), _SOFTENING_GAIN
    yield Comparison(_toned_like(fixed, moved, shared), moved, shared), 0
    yield Comparison(fixed, _toned_like(moved, fixed, shared), shared), 0


def _same_plain_picture(overlay: Overlay, seen: Comparison) -> bool:
    """Any square can be moved and stretched onto any other. So plain pictures must agree as they
    are, or mirrored: in place, in grey level, and in their noise if both have some."""
    poses = overlay.pose, overlay.pose @ mirror(THUMBNAIL_SIDE)
    return (
        seen.share >= _SURE_SHARE
        and min(largest_shift(pose, inset=THUMBNAIL_SIDE / 4) for pose in poses) <= 0.5
        and cv2.mean(cv2.absdiff(overlay.fixed, overlay.moved), overlay.shared)[0] <= 4
        and not seen.noise_differs()
    )


def _backdrop(overlay: Overlay) -> float:
    """The part of both pictures that has their commonest grey level, give or take two."""
    counts = [_histogram(picture, overlay.shared) for picture in (overlay.fixed, overlay.moved)]
    return float(min(np.convolve(levels, np.ones(5)).max() / levels.sum() for levels in counts))


def _toned_like(picture: Grey, model: Grey, shared: Grey) -> Grey:
    counts = _histogram(picture, shared)
    levels = np.searchsorted(_histogram(model, shared).cumsum(), counts.cumsum() - counts / 2)
    return levels.clip(max=255).astype(np.uint8)[picture]


def _histogram(picture: Grey, shared: Grey) -> NDArray[np.float32]:
    return np.asarray(cv2.calcHist([picture], [0], shared, [256], [0, 256]), np.float32).ravel()
