"""Photo filters, told by statistics of colour and tone that cameras seldom produce."""

import cv2
import numpy as np
from numpy.typing import NDArray

from gunspot.curate.heads import head_scores

_TONES = 8
_HUES = 12
_SHARES = np.array([0.002, 0.02, 0.1, 0.3, 0.5, 0.7, 0.9, 0.98, 0.998])
_LEVELS = np.arange(256)
# Posterizing leaves a comb in the histogram, with teeth this far apart.
_COMBS = np.exp(2j * np.pi * _LEVELS[:, None] / [16, 32, 36.4, 42.6, 51, 64, 85, 128])
_OCTAVES = [0, 1, 2, 4, 8, 16, 32, 64, 128]


def filter_score(pixels: NDArray[np.uint8]) -> float:
    """Log-odds that the photo went through a strong filter."""
    return float(head_scores("filters", tone_statistics(pixels)))


def tone_statistics(pixels: NDArray[np.uint8]) -> NDArray[np.float32]:
    """What the filter head reads. Changing it means training that head again."""
    sample = cv2.cvtColor(np.ascontiguousarray(pixels[1::4, 1::4]), cv2.COLOR_RGB2YCrCb)
    grey = np.asarray(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), np.uint8)
    relief = np.asarray(cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, np.ones((2, 2))), np.uint8)
    parts = [
        *_levels(pixels, relief),
        *_colours(np.asarray(sample, np.uint8)),
        *_texture(grey, relief),
        *_highlights(grey),
    ]
    return np.concatenate([np.ravel(part) for part in parts]).astype(np.float32)


def is_greyscale(pixels: NDArray[np.uint8]) -> bool:
    """Whether a scene was drained of colour. A black pistol on white never had any."""
    planes = np.ascontiguousarray(_every(4, pixels).transpose(2, 0, 1))
    backdrop = (planes[1] > 245) | (planes[1] < 10)
    return bool(np.ptp(planes, axis=0).max() <= 4 and backdrop.mean() < 0.3)


def _every(step: int, pixels: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """`pixels[::step, ::step]`, but faster. Averaging would smear the levels."""
    fewer = cv2.resize(pixels, None, None, 1 / step, 1 / step, cv2.INTER_NEAREST)
    return np.asarray(fewer, np.uint8)


def _levels(pixels: NDArray[np.uint8], relief: NDArray[np.uint8]) -> list[NDArray[np.floating]]:
    """Where each channel's values lie, and how they bunch in the photo's even parts."""
    half = _every(2, pixels)
    even = (relief[::2, ::2] < 6).view(np.uint8)
    counts, bunched = (
        np.stack([cv2.calcHist([half], [c], mask, [256], [0, 256]).ravel() for c in range(3)])
        for mask in (None, even)
    )
    shares = counts / counts[0].sum()
    quantiles = (shares.cumsum(axis=1)[:, None] < _SHARES[:, None]).mean(axis=2)
    # The root keeps a plain backdrop from drowning the rest.
    shape = np.sqrt(bunched) + 1e-3
    shape /= shape.sum(axis=1, keepdims=True)
    combs = (shape @ _COMBS).mean(axis=0)
    entropy = -(shape * np.log(shape)).sum(axis=1)
    roughness = [np.abs(shape[:, gap:] - shape[:, :-gap]).sum() for gap in (1, 4, 12)]
    coarse = np.sqrt(shares.mean(axis=0).reshape(16, 16).sum(axis=1))
    clipped = np.sqrt([shares[:, :3].sum(axis=1), shares[:, -3:].sum(axis=1)])
    return [quantiles, combs.real, np.abs(combs), entropy, np.array(roughness), coarse, clipped]


def _colours(sample: NDArray[np.uint8]) -> list[NDArray[np.floating]]:
    """Colour by tone. Toning makes colour follow from brightness; a tint leaves nothing neutral."""
    luma, red, blue = sample.reshape(-1, 3).T.astype(np.float64) - [[0], [128], [128]]
    fine = (luma * (4 * _TONES / 256)).astype(np.intp)
    sums = np.stack([np.bincount(fine, w, 4 * _TONES) for w in (None, red, blue, red**2 + blue**2)])
    scatter = (sums[3] - (sums[1] ** 2 + sums[2] ** 2) / sums[0].clip(1)).clip(0)
    count, reds, blues, scatter = np.stack([*sums[:3], scatter]).reshape(4, _TONES, 4).sum(axis=2)
    spread = np.sqrt(np.append(scatter / count.clip(1), scatter.sum() / len(luma)))
    axes = np.sqrt(np.linalg.eigvalsh(np.cov(red, blue)).clip(0))
    chroma = np.hypot(red, blue)
    hue = ((np.arctan2(red, blue) / (2 * np.pi) + 0.5) * _HUES).astype(np.intp) % _HUES
    by_hue = np.bincount(hue, chroma, _HUES) / len(luma)
    ranks = (_SHARES * len(luma)).astype(np.intp)
    return [
        np.arcsinh(np.stack([reds, blues]) / count.clip(1) / 4),
        np.arcsinh(np.sort([red, blue])[:, ranks] / 4),
        np.log1p(np.concatenate([spread, axes, np.sort(chroma)[ranks], 10 * by_hue])),
        np.log1p(10 * np.sort(by_hue)),
    ]


def _texture(grey: NDArray[np.uint8], relief: NDArray[np.uint8]) -> list[NDArray[np.floating]]:
    """How steep the edges are, and how light falls off from the centre."""
    steepness = np.add.reduceat(
        cv2.calcHist([relief], [0], None, [256], [0, 256]).ravel(), _OCTAVES
    )
    light = cv2.resize(grey, (8, 8), interpolation=cv2.INTER_AREA) / 255
    quarters = np.stack([light[:4, :4], light[:3:-1, :4], light[:4, :3:-1], light[:3:-1, :3:-1]])
    diagonals = quarters.diagonal(axis1=1, axis2=2)
    corners = [np.sort(diagonals, axis=0)[[0, -1]], diagonals.mean(axis=0)]
    return [np.sqrt(steepness / grey.size), *corners, light.mean(axis=1) - light.mean()]


def _highlights(grey: NDArray[np.uint8]) -> list[NDArray[np.floating]]:
    """Whether small spots are light or dark, by tone. A photo glints, and a negative does not."""
    half = _every(2, grey)
    around = cv2.blur(half, (5, 5))
    spots = (half.astype(np.float32) - around).ravel()
    tones = around.ravel().astype(np.intp) // 64
    count, energy, skew = (
        np.bincount(tones, w, 4) for w in (None, np.abs(spots), spots * np.abs(spots))
    )
    return [np.log1p(energy / count.clip(1)), np.arcsinh(skew / (energy + 100))]
