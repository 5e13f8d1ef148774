"""Train the audit's heads for photo filters and for drawings, on edits planted in real photos.

    python benchmarks/audit_train_heads.py PHOTOS filters|drawings

The result replaces the head's file in src/gunspot/curate/weights.
"""

import argparse
import tempfile
from pathlib import Path

import cv2
import numpy as np
import torch
from audit_photos import WEIGHTS, labelled, photos_of, recompressed, varied
from PIL import Image
from safetensors.numpy import save
from sklearn.linear_model import LogisticRegression
from torch import nn

from gunspot.base.files import write_bytes
from gunspot.curate.appearance import PREPROCESSING
from gunspot.curate.content import backbone_features
from gunspot.curate.filters import tone_statistics
from gunspot.dataset.scan import scan

RAMP = np.linspace(0, 1, 256)[:, None]


def curved(pixels, curves):
    """Map each channel through a curve from and to 0..1."""
    table = np.broadcast_to(255 * curves, (256, 3)).clip(0, 255).round().astype(np.uint8)
    return cv2.LUT(pixels, np.ascontiguousarray(table[None]))


def grey(pixels):
    return cv2.cvtColor(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)


def hue(rng):
    colour = rng.random(3)
    return ((colour - colour.min()) / np.ptp(colour)) * (depth := rng.uniform(0.6, 1)) + 1 - depth


def mixed(pixels, effect, share):
    return cv2.addWeighted(pixels, 1 - share, effect, share, 0)


def toned(pixels, rng):
    """Sepia, cyanotype and their kin: one colour for each brightness."""
    warm = np.array([1, rng.uniform(0.86, 0.93), rng.uniform(0.62, 0.8)])
    cast = warm ** rng.uniform(0.7, 1.6) if rng.random() < 0.6 else hue(rng) ** rng.uniform(0.4, 1)
    if (form := rng.random()) < 0.45:
        curves = RAMP * cast * rng.uniform(0.95, 1.45)
    elif form < 0.65:
        curves = RAMP ** (rng.uniform(0.6, 0.9) / cast**2)
    else:
        dark = (cast**3 if rng.random() < 0.6 else hue(rng)) * rng.uniform(0, 0.45)
        curves = dark + RAMP * (cast ** rng.uniform(0.3, 1) - dark)
    return mixed(pixels, curved(grey(pixels), curves), min(1, rng.uniform(0.75, 1.5)))


def tinted(pixels, rng):
    if (form := rng.random()) < 0.5:
        share = rng.uniform(0.18, 0.55)
        return curved(pixels, RAMP * (1 - share) + hue(rng) * share)
    cast = hue(rng)
    cast = (cast - cast.max()) / np.ptp(cast) + rng.uniform(0, 0.6) * (rng.random() < 0.6)
    if form < 0.85:
        return curved(pixels, RAMP * (1 + cast * rng.uniform(0.35, 0.75)))
    return curved(pixels, RAMP + cast * rng.uniform(0.18, 0.4))


def banded(pixels, rng):
    levels = rng.choice([2, 3, 4, 4, 4, 5, 6, 8, 8, 8])
    steps = np.floor(RAMP * 0.999 * levels)
    forms = [steps / levels * 256 / 255] * 2 + [(steps + 0.5) / levels]
    forms += [steps / (levels - 1), np.round(RAMP * (levels - 1)) / (levels - 1)]
    return curved(grey(pixels) if rng.random() < 0.1 else pixels, forms[rng.integers(5)])


def solarized(pixels, rng):
    return curved(pixels, np.where(rng.uniform(0.3, 0.75) < RAMP, 1 - RAMP, RAMP))


def negative(pixels, rng):
    return 255 - pixels


def edges_only(pixels, rng):
    if (form := rng.random()) < 0.33:
        return cv2.Sobel(pixels, -1, *rng.permutation(2), scale=rng.uniform(0.2, 0.6), delta=128)
    edges = cv2.convertScaleAbs(cv2.Laplacian(pixels, cv2.CV_16S), alpha=rng.uniform(1, 4))
    return edges if form < 0.66 else 255 - edges


def pushed(pixels, rng):
    """Saturation and contrast far past what a camera gives."""
    if np.ptp(pixels[::8, ::8], axis=2).mean() < 12:
        return toned(pixels, rng)  # A grey photo has no colour to push.
    pixels = mixed(grey(pixels), pixels, rng.uniform(2.2, 4.5))
    return curved(pixels, 0.45 + (RAMP - 0.45) * rng.uniform(1, 1.8))


def vintage(pixels, rng):
    """Faded or cross-processed film: a curve per channel, and dark corners."""
    low = rng.uniform(0.05, 0.15) + hue(rng) * rng.uniform(0.08, 0.25)
    high = 1 - hue(rng) * rng.uniform(0.05, 0.3)
    pixels = mixed(grey(pixels), pixels, rng.uniform(0.4, 1.4))
    pixels = curved(pixels, low + (high - low) * RAMP ** rng.uniform(0.7, 1.4, 3))
    if rng.random() < 0.5:
        return pixels
    light = 1 - rng.uniform(0.4, 0.9) * 2 * ((RAMP - 0.5) ** 2 + (RAMP.T - 0.5) ** 2)
    return cv2.multiply(pixels, cv2.merge([(255 * light).astype(np.uint8)] * 3), scale=1 / 255)


def recoloured(pixels, rng):
    """Every hue turned alike, so that skin and grass take colours that they never have."""
    if np.ptp(pixels[::8, ::8], axis=2).mean() < 12:
        return tinted(pixels, rng)
    hsv = cv2.cvtColor(pixels, cv2.COLOR_RGB2HSV_FULL)
    hsv[..., 0] += np.uint8(rng.integers(50, 206))
    return cv2.cvtColor(hsv, cv2.COLOR_HSV2RGB_FULL)


def stencilled(pixels, rng):
    """A handful of flat colours, or just black and white."""
    if rng.random() < 0.4:
        return curved(grey(pixels), rng.uniform(0.35, 0.6) < RAMP)
    method = rng.choice([Image.Quantize.MEDIANCUT, Image.Quantize.FASTOCTREE])
    return np.asarray(Image.fromarray(pixels).quantize(rng.integers(3, 10), method).convert("RGB"))


FILTERS = (
    (toned, edges_only, vintage)
    + (toned, tinted, negative, pushed) * 3
    + (tinted, banded, solarized, recoloured, stencilled) * 2
)


def reframed(pixels, rng):
    """Another view of the scene, so that a head cannot learn the photos by heart."""
    if rng.random() < 0.4:
        return pixels
    height, width = rng.integers(140, 257, 2)
    top, left = rng.integers(257 - height), rng.integers(257 - width)
    pixels = cv2.resize(pixels[top : top + height, left : left + width], (256, 256), None, 0, 0, 2)
    return varied(mixed(grey(pixels), pixels, rng.uniform(0.8, 1.15)), rng)


def saved_again(pixels, rng):
    if rng.random() < 0.25:  # As if edited at a larger size.
        pixels = cv2.GaussianBlur(pixels, (3, 3), rng.uniform(0.4, 0.8))
    return recompressed(pixels, rng.integers(65, 98)) if rng.random() < 0.8 else pixels


def filter_examples(folder, rounds, rng):
    inputs, filtered = [], []
    for path in photos_of(folder, "train", without=("filter", "drawing")):
        photo = PREPROCESSING.pixels(path)
        for turn in range(2 * rounds):
            pixels = reframed(photo, rng)
            if turn % 2:
                pixels = FILTERS[rng.integers(len(FILTERS))](pixels, rng)
            elif rng.random() < 0.04:
                pixels = grey(pixels)  # Black and white is a finding of its own.
            inputs.append(tone_statistics(saved_again(pixels, rng)))
            filtered.append(turn % 2)
    return np.array(inputs), np.array(filtered)


def train_filters(folder, rng):
    return fit_filters(*filter_examples(folder, 12, rng))


def fit_filters(inputs, filtered, noise=0.12, steps=12000):
    """Noise on the inputs keeps the head from learning each oddly lit photo by heart."""
    torch.manual_seed(0)
    mean, spread = inputs.mean(axis=0), inputs.std(axis=0) + 1e-4
    scaled, targets = torch.from_numpy((inputs - mean) / spread), torch.tensor(filtered).float()
    layers = [nn.Linear(len(mean), 128), nn.Linear(128, 32), nn.Linear(32, 1)]
    model = nn.Sequential(layers[0], nn.ReLU(), nn.Dropout(0.2), layers[1], nn.ReLU(), layers[2])
    optimizer = torch.optim.AdamW(model.parameters(), weight_decay=0.1)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 0.01, steps)
    for _ in range(steps):
        rows = torch.randint(len(scaled), (256,))
        scores = model(scaled[rows] + noise * torch.randn(256, len(mean)))[:, 0]
        optimizer.zero_grad()
        nn.functional.binary_cross_entropy_with_logits(scores, targets[rows]).backward()
        optimizer.step()
        schedule.step()
    arrays = [(layer.weight.detach().numpy().T, layer.bias.detach().numpy()) for layer in layers]
    return with_scaling(arrays, mean, spread)


def drawn(pixels, rng):
    """A photo redrawn as a cartoon, a line drawing or a stencil."""
    smooth = cv2.medianBlur(cv2.bilateralFilter(pixels, 7, 70, 7), int(rng.choice([5, 9, 13])))
    samples = smooth[::8, ::8].reshape(-1, 3).astype(np.float32)
    stop = (cv2.TERM_CRITERIA_MAX_ITER, 6, 0)
    palette = cv2.kmeans(samples, int(rng.integers(3, 9)), None, stop, 1, cv2.KMEANS_PP_CENTERS)[2]
    regions = (smooth @ palette.T - (palette**2).sum(axis=1) / 2).argmax(axis=2).astype(np.uint8)
    regions = cv2.medianBlur(regions, 5)
    flat = palette[regions].astype(np.uint8)
    pen = np.ones((rng.integers(2, 4),) * 2)
    lines = cv2.morphologyEx(regions, cv2.MORPH_GRADIENT, pen) > 0
    if (form := rng.random()) < 0.25:
        flat = np.full_like(flat, 255)
    elif form < 0.4:
        flat = curved(grey(flat), flat.mean() / 255 < RAMP)
    else:
        flat = mixed(grey(flat), flat, rng.uniform(1, 2.2))
    if form < 0.25 or form > 0.65:
        flat[lines] = 0
    return cv2.GaussianBlur(flat, (3, 3), 0.6)


def train_drawings(folder, rng):
    paths, drawings = photos_of(folder, "train", without=("maybe_drawing",)), labelled("drawing")
    edits = [(path, reframed) for path in paths if path.stem in drawings] * 3
    edits += [(path, drawn) for path in rng.choice(paths, 200, replace=False)]
    with tempfile.TemporaryDirectory() as scratch:
        made = [Path(scratch, f"{number}.jpg") for number in range(len(edits))]
        for target, (path, edit) in zip(made, edits, strict=True):
            pixels = edit(PREPROCESSING.pixels(path), rng)
            Image.fromarray(pixels[:, :: rng.choice([-1, 1])]).save(target, quality=90)
        features = backbone_features(scan(paths + made))
    targets = [path.stem in drawings for path in paths] + [True] * len(made)
    mean, spread = features.mean(axis=0), np.full(features.shape[1], features.std())
    model = LogisticRegression(C=0.01, max_iter=300).fit((features - mean) / spread, targets)
    return with_scaling([(model.coef_.T, model.intercept_)], mean, spread)


def with_scaling(layers, mean, spread):
    """Fold the scaling of the inputs into the first layer."""
    weight, bias = layers[0]
    return [(weight / spread[:, None], bias - (mean / spread) @ weight), *layers[1:]]


def store(name, layers):
    arrays = {
        f"{number}.{part}": np.ascontiguousarray(array, np.float32)
        for number, layer in enumerate(layers)
        for part, array in zip(("weight", "bias"), layer, strict=True)
    }
    write_bytes(WEIGHTS / f"{name}.safetensors", save(arrays, {"version": "1"}))


def main():
    trainers = {"filters": train_filters, "drawings": train_drawings}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path)
    parser.add_argument("head", choices=trainers)
    options = parser.parse_args()
    cv2.setNumThreads(1)
    torch.set_num_threads(1)
    store(options.head, trainers[options.head](options.photos, np.random.default_rng(0)))


if __name__ == "__main__":
    main()
