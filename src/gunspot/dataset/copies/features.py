"""Describe views by vectors that lie close together for copies.

Keypoints survive cropping, turning and pasting. The whole-picture vector serves photos that are
too blurry or plain for keypoints. Both work on batches, as a few large array operations: OpenCV's
SIFT alone would take longer per photo than the whole search does.
"""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from gunspot.base.parallel import map_ordered
from gunspot.base.progress import track
from gunspot.dataset.copies.views import SIDE, View

Floats = NDArray[np.float32]
Vectors = NDArray[np.int8]
"""Unit vectors along the last axis, in a quarter of the memory. `unpacked` restores them."""

KEYPOINTS = 48

_BATCH = 24
_SCALES = (0.9 * 1.3 ** np.arange(8)).astype(np.float32)  # Gaussian sigmas, in pixels.
_WEAKEST_BLOB = 0.3  # Grey levels.
_RINGS = np.array([1.3, 2.6, 4.0, 5.4], np.float32)  # Radii, in units of a keypoint's scale.
_RING_WEIGHTS = np.array([1.2, 1.1, 1, 0.8], np.float32)  # Stretching moves the outer ones most.
_SPOKES = 16
_HARMONICS = 6
_FREQUENCIES = 10
_PACKED_LENGTH = 127


class Features(NamedTuple):
    """Row i of each array describes view i. Missing keypoints have zero vectors."""

    whole: Vectors
    """[views, 2, dimensions]: unit vectors of the picture and of its mirror image."""
    vectors: Vectors
    """[views, keypoints, dimensions]: unit vectors, the same for a turned or mirrored patch."""
    places: NDArray[np.complex64]
    """[views, keypoints]: x + iy, in pixels of the view."""
    axes: NDArray[np.complex64]
    """[views, keypoints]: the length is the keypoint's scale, the angle its direction."""
    mirrored: NDArray[np.bool_]
    """[views, keypoints]: whether the patch was mirrored to get its vector."""


def describe(views: Sequence[View]) -> Features:
    starts = range(0, len(views), _BATCH)
    batches = map_ordered(lambda at: _describe(views[at : at + _BATCH]), starts)
    # Filled in place: joining the batches at the end would hold every vector twice.
    sample = _describe(views[:1])
    arrays = [np.empty_like(part, shape=(len(views), *part.shape[1:])) for part in sample]
    for start, batch in zip(starts, track(batches, "Looking for copies", len(starts)), strict=True):
        for array, part in zip(arrays, batch, strict=True):
            array[start : start + _BATCH] = np.asarray(part)
    return Features._make(arrays)


def unpacked(vectors: Vectors) -> Floats:
    return np.divide(vectors, _PACKED_LENGTH, dtype=np.float32)


def _describe(views: Sequence[View]) -> Features:
    pictures = np.stack([view.pixels() for view in views])
    blurs = _blur_matrices()
    levels = blurs @ pictures[:, None] @ blurs.transpose(0, 2, 1)  # [views, scales, y, x]
    places, steps, present = _keypoints(levels)
    scales = _SCALES[0] * (_SCALES[1] / _SCALES[0]) ** steps
    vectors, directions, mirrored = _patch_vectors(levels, places, steps, scales)
    vectors[~present] = 0
    return Features(_whole_vectors(levels), vectors, places, scales * directions, mirrored)


@functools.cache
def _blur_matrices() -> Floats:
    distance = np.subtract.outer(np.arange(SIDE), np.arange(SIDE))
    weights = np.exp(-0.5 * (distance / _SCALES[:, None, None]) ** 2)
    weights[weights < 1e-6] = 0  # Denormal numbers would slow the products down.
    return (weights / weights.sum(axis=2, keepdims=True)).astype(np.float32)


def _keypoints(levels: Floats) -> tuple[NDArray[np.complex64], Floats, NDArray[np.bool_]]:
    """The strongest blobs and saddles: peaks of the Hessian's determinant over place and scale.

    Gives [views, keypoints] arrays: the place, the fractional level, and whether it is there.
    """
    strength = np.empty_like(levels)
    peaks = np.zeros(levels.shape, bool)
    for photo_levels, own, own_peaks in zip(levels, strength, peaks, strict=True):
        own[:] = _blobness(photo_levels)
        inner = own[1:-1]
        nearby = cv2.dilate(inner.reshape(-1, SIDE), np.ones((3, 3))).reshape(inner.shape)
        rivals = np.maximum(own[:-2], own[2:]).clip(_WEAKEST_BLOB**2)
        own_peaks[1:-1] = (inner >= nearby) & (inner > rivals)
    photo, level, y, x = np.unravel_index(np.flatnonzero(peaks), peaks.shape)
    # A patch that hangs far over the edge looks different in a crop. Large patches last longest.
    room = np.minimum(np.minimum(x, y), SIDE - 1 - np.maximum(x, y)) / _SCALES[level]
    merit = strength[photo, level, y, x] * _SCALES[level] * np.minimum(room / 4, 1) ** 2
    order = np.lexsort((-merit, photo))
    order = order[room[order] > 1.2]
    rank = np.arange(len(order)) - np.searchsorted(photo[order], photo[order])
    order, rank = order[rank < KEYPOINTS], rank[rank < KEYPOINTS]
    photo, level, y, x = photo[order], level[order], y[order], x[order]

    def summit(up: int, down: int, right: int) -> Floats:
        before = strength[photo, level - up, y - down, x - right]
        after = strength[photo, level + up, y + down, x + right]
        return (after - before) / (4 * strength[photo, level, y, x] - 2 * (before + after) + 1e-6)

    places = np.zeros((len(levels), KEYPOINTS), np.complex64)
    steps = np.ones(places.shape, np.float32)
    present = np.zeros(places.shape, bool)
    places[photo, rank] = x + summit(0, 0, 1) + 1j * (y + summit(0, 1, 0))
    steps[photo, rank] = level + summit(1, 0, 0)
    present[photo, rank] = True
    return places, steps, present


def _blobness(levels: Floats) -> Floats:
    """Of one photo, so that the work stays in the processor's cache. Edges hold no meaning."""
    flat = levels.ravel()
    size, reach = len(flat), SIDE + 1

    def shifted(by: int) -> Floats:
        return flat[reach + by : size - reach + by]

    twice = 2 * shifted(0)
    xx = shifted(1) + shifted(-1) - twice
    yy = shifted(SIDE) + shifted(-SIDE) - twice
    xy = (shifted(SIDE + 1) + shifted(-SIDE - 1) - shifted(SIDE - 1) - shifted(1 - SIDE)) / 4
    determinant = np.zeros_like(flat)
    np.abs(xx * yy - xy * xy, out=determinant[reach:-reach])
    return determinant.reshape(levels.shape) * _SCALES[:, None, None] ** 4


def _patch_vectors(
    levels: Floats, places: NDArray[np.complex64], steps: Floats, scales: Floats
) -> tuple[Vectors, NDArray[np.complex64], NDArray[np.bool_]]:
    """Fourier series of rings round each keypoint. Turning the patch only shifts their phases,
    and mirroring it only conjugates them, so both are cheap to undo."""
    spokes = np.exp(2j * np.pi * np.arange(_SPOKES) / _SPOKES).astype(np.complex64)
    offsets = np.outer(_RINGS, spokes).ravel()
    points = places[..., None] + scales[..., None] * offsets
    level = np.rint(steps - 1.5).clip(0) + len(_SCALES) * np.arange(len(levels))[:, None]
    x = points.real.clip(0, SIDE - 1)
    y = points.imag.clip(0, SIDE - 1) + (SIDE * level[..., None]).astype(np.float32)
    maps = x.reshape(-1, len(offsets)), y.reshape(-1, len(offsets))
    samples = cv2.remap(levels.reshape(-1, SIDE), *maps, cv2.INTER_LINEAR)

    harmonics = np.arange(_HARMONICS)
    waves = (spokes.conj()[:, None] ** harmonics).astype(np.complex64).view(np.float32)
    series = (samples.reshape(-1, _SPOKES) @ waves).view(np.complex64)
    series = series.reshape(*places.shape, len(_RINGS), _HARMONICS)
    series[..., 0] -= series[..., 0].mean(axis=-1, keepdims=True)
    slope = series[..., 1].sum(axis=-1) + 1e-6
    directions = slope.conj() / np.abs(slope)
    series *= (directions[..., None] ** harmonics * (0.7 + 0.5 * harmonics))[..., None, :]
    series *= _RING_WEIGHTS[:, None]
    mirrored = series[..., 2].imag.sum(axis=-1) < 0
    odd = series[..., 1:].imag * np.where(mirrored, -1, 1).astype(np.float32)[..., None, None]
    vectors = np.concatenate([series.real, odd], axis=-1)
    # After turning, every patch is brighter on the same side. That tells none from another.
    vectors[..., 1] -= 0.7 * vectors[..., 1].mean(axis=-1, keepdims=True)
    return _packed(vectors.reshape(*places.shape, -1)), directions, mirrored


def _whole_vectors(levels: Floats) -> Vectors:
    """The lowest cosine frequencies of where the picture is lighter than its surroundings.

    By how much hardly counts, so a change of tone or a bold sticker moves them little.
    """
    lighter = levels[:, 2] - levels[:, -1]
    lighter /= np.abs(lighter) + 0.3 * np.abs(lighter).mean(axis=(1, 2), keepdims=True) + 0.1
    frequency = np.arange(_FREQUENCIES, dtype=np.float32)
    waves = np.cos(np.pi * np.outer(frequency, np.arange(SIDE, dtype=np.float32) + 0.5) / SIDE)
    spectrum = waves @ lighter @ waves.T * np.hypot(frequency, frequency[:, None]) ** 0.5
    both = np.stack([spectrum, spectrum * (-1) ** frequency], axis=1)
    return _packed(both.reshape(len(levels), 2, -1))


def _packed(vectors: Floats) -> Vectors:
    lengths = np.sqrt(np.einsum("...i,...i", vectors, vectors))[..., None]
    return np.rint(vectors * (_PACKED_LENGTH / (lengths + 1e-3))).astype(np.int8)
