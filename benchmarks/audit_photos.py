"""The photos that the audit's checks are trained, tuned and measured on."""

import json
import zlib
from pathlib import Path

import cv2
import numpy as np

from gunspot.media.listing import list_images

LABELS = Path(__file__).with_name("audit_labels.json")
WEIGHTS = Path(__file__).parents[1] / "src" / "gunspot" / "curate" / "weights"


def part_of(path: Path) -> str:
    """70% of the photos train, 15% set thresholds, and 15% are kept for the reported figures."""
    share = zlib.crc32(path.name.encode()) % 100
    return "train" if share < 70 else "val" if share < 85 else "test"


def labelled(*kinds: str) -> set[str]:
    """Names, without suffix, of the photos that already show one of these faults."""
    labels = json.loads(LABELS.read_text())
    return {name for kind in kinds for name in labels[kind].split()}


def photos_of(folder: Path, part: str, without: tuple[str, ...] = ()) -> list[Path]:
    faulty = labelled(*without)
    return [p for p in list_images(folder) if part_of(p) == part and p.stem not in faulty]


def recompressed(pixels: np.ndarray, quality: int) -> np.ndarray:
    _, saved = cv2.imencode(".jpg", pixels[..., ::-1], (cv2.IMWRITE_JPEG_QUALITY, int(quality)))
    return cv2.imdecode(saved, cv2.IMREAD_COLOR_RGB)


def varied(pixels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The same scene as another camera might have exposed it."""
    gain = rng.uniform(0.85, 1.12) * rng.uniform(0.97, 1.03, 3)
    curve = 255 * np.linspace(0, 1, 256)[:, None] ** rng.uniform(0.8, 1.25) * gain
    return cv2.LUT(pixels, curve.clip(0, 255).round().astype(np.uint8)[None])
