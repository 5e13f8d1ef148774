"""Lay one thumbnail over another, to a fraction of a pixel."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from gunspot.dataset.copies.detail import correlation
from gunspot.dataset.copies.features import Floats
from gunspot.dataset.copies.poses import Matrix, corners, inverse, warp
from gunspot.dataset.copies.views import SIDE
from gunspot.dataset.scan import THUMBNAIL_SIDE

_LARGEST_ZOOM = 3.0
_LARGEST_STRETCH = 3.0
_LEAST_OVERLAP = 0.12
# What the pictures' reliefs must correlate to at first and after each step.
_LEAST_CORRELATIONS = (0.3, 0.4, 0.45, 0.5, 0.5, 0.5)
_SETTLED = 0.06  # Pixels.
_DOUBLE = np.array([[2, 0, 0.5], [0, 2, 0.5], [0, 0, 1]])
_HALVE = inverse(_DOUBLE)
_TO_UNIT = np.array([[2 / SIDE, 0, 1 / SIDE - 1], [0, 2 / SIDE, 1 / SIDE - 1], [0, 0, 1]])
_FROM_UNIT = inverse(_TO_UNIT)
_X, _Y = np.meshgrid(*[np.linspace(1 / SIDE - 1, 1 - 1 / SIDE, SIDE, dtype=np.float32)] * 2)


@dataclass(frozen=True)
class Overlay:
    fixed: NDArray[np.uint8]
    moved: NDArray[np.uint8]
    shared: NDArray[np.uint8]
    """1 where both pictures have pixels, else 0."""
    pose: Matrix
    """From the pixels of `fixed` to those of the other picture before it was moved."""


def overlay(first: NDArray[np.uint8], second: NDArray[np.uint8], guess: Matrix) -> Overlay | None:
    """Refine `guess`, which maps `first` to `second`. None if the pictures do not fit that way."""
    longest, shortest = np.linalg.svd(guess[:2, :2], compute_uv=False)
    if not (
        shortest > 1 / _LARGEST_ZOOM and longest < min(_LARGEST_ZOOM, _LARGEST_STRETCH * shortest)
    ):
        return None
    if longest * shortest < 1:  # Shrink the closer view: enlarging would invent no detail.
        first, second, guess = second, first, inverse(guess)
    shared = _shared(guess)
    if cv2.countNonZero(shared) < _LEAST_OVERLAP * shared.size:
        return None
    correction = _correction(_relief(first), _relief(warp(second, guess)), shared[::2, ::2])
    if correction is None:
        return None
    pose = guess @ _DOUBLE @ correction @ _HALVE
    return Overlay(first, warp(second, pose), _shared(pose), pose)


def _shared(pose: Matrix) -> NDArray[np.uint8]:
    outline = corners(inverse(pose), inset=1.5).clip(-1e4, 1e4)
    shared = np.zeros((THUMBNAIL_SIDE, THUMBNAIL_SIDE), np.uint8)
    cv2.fillConvexPoly(shared, np.rint(outline).astype(np.int32), 1)
    return shared


def _relief(thumbnail: NDArray[np.uint8]) -> Floats:
    """Detail at even contrast, so that neither lighting nor a bold caption steers the fit."""
    small = cv2.resize(thumbnail, (SIDE, SIDE), interpolation=cv2.INTER_AREA).astype(np.float32)
    smooth = cv2.GaussianBlur(small, (5, 5), 0)
    detail = smooth - cv2.blur(smooth, (7, 7))
    return detail / (cv2.blur(np.abs(detail), (7, 7)) + 2)


def _correction(fixed: Floats, moved: Floats, shared: NDArray[np.uint8]) -> Matrix | None:
    """The small homography that is left: inverse compositional Lucas-Kanade (Baker and Matthews),
    reweighted so that parts which differ are ignored."""
    inside = cv2.erode(shared, np.ones((3, 3))).astype(np.float32)
    fixed_inside = fixed * inside
    if correlation(fixed_inside, moved * inside) < _LEAST_CORRELATIONS[0]:
        return None
    dx, dy = (cv2.Sobel(fixed, -1, *axis, ksize=1, scale=SIDE / 4) for axis in ((1, 0), (0, 1)))
    outward = -(dx * _X + dy * _Y)
    slopes = np.stack([dx * _X, dx * _Y, dx, dy * _X, dy * _Y, dy, outward * _X, outward * _Y])
    slopes = slopes.reshape(8, -1)
    correction, current = np.eye(3), moved
    for least in _LEAST_CORRELATIONS[1:]:
        error = current - fixed
        weights = inside / (cv2.blur(error * error, (5, 5)) + 0.05)
        weighted = slopes * weights.ravel()
        curvature = weighted @ slopes.T
        curvature += np.eye(8) * (1e-4 * curvature.trace() + 1)
        step = np.linalg.solve(curvature, weighted @ error.ravel())
        change = _FROM_UNIT @ (np.eye(3) + np.append(step, 0).reshape(3, 3)) @ _TO_UNIT
        correction = correction @ inverse(change)
        if np.abs(step).max() * SIDE / 2 < _SETTLED:
            break
        current = warp(moved, correction)
        if correlation(fixed_inside, current * inside) < least:
            return None
    return correction
