"""Generated pictures for the tests of scanning and of finding copies."""

import numpy as np
from PIL import Image, ImageDraw

from gunspot.dataset.scan import scan


def landscape(seed, size=(240, 180)):
    """Stands in for a photo: soft shading at several scales, with some hard edges."""
    rng = np.random.default_rng(seed)
    layers = [
        np.asarray(Image.fromarray(rng.random((cells, cells), np.float32)).resize(size, 3)) * weight
        for cells, weight in ((4, 90), (10, 80), (24, 55), (60, 25))
    ]
    picture = Image.fromarray(sum(layers).clip(0, 255).astype(np.uint8)).convert("RGB")
    for _ in range(6):
        x, y, width, height = rng.random(4) * np.tile(size, 2) * (1, 1, 0.2, 0.2)
        colour = tuple(rng.integers(256, size=3))
        ImageDraw.Draw(picture).ellipse((x, y, x + width, y + height), colour)
    return picture


def with_noise(picture, deviation, seed):
    noise = np.random.default_rng(seed).normal(0, deviation, np.shape(picture))
    return Image.fromarray((np.asarray(picture) + noise).clip(0, 255).astype(np.uint8))


def scanned(folder, pictures, suffix=".jpg"):
    paths = [folder / f"{index}{suffix}" for index in range(len(pictures))]
    for picture, path in zip(pictures, paths, strict=True):
        picture.save(path)
    return scan(paths)
