"""Photos in a report."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from matplotlib.figure import Figure
from PIL import Image

from gunspot.base.errors import ImageError
from gunspot.dataset.photos import Photo
from gunspot.media.images import read_image
from gunspot.media.outputs import jpeg
from gunspot.metrics.curves import Scores
from gunspot.report.drawing import as_svg
from gunspot.runtime.explain import Evidence, highlight
from gunspot.runtime.model import Model

_SIDE = 224
_ACROSS = 6
_QUALITY = 80


@dataclass(frozen=True)
class Judged:
    photo: Photo
    score: float


def mistakes(photos: Sequence[Photo], scores: Scores, threshold: float) -> list[Judged]:
    """The most confident first."""
    pairs = zip(photos, scores.tolist(), strict=True)
    wrong = [
        Judged(photo, score) for photo, score in pairs if (score >= threshold) != photo.positive
    ]
    return sorted(wrong, key=lambda mistake: -abs(mistake.score - mistake.photo.positive))


def finds(photos: Sequence[Photo], scores: Scores, threshold: float, count: int) -> list[Judged]:
    """Handguns that were found, evenly from the least sure to the surest."""
    pairs = zip(photos, scores.tolist(), strict=True)
    found = [
        Judged(photo, score) for photo, score in pairs if photo.positive and score >= threshold
    ]
    return sorted(found, key=lambda find: find.score)[:: max(1, len(found) // count)][:count]


def thumbnail(path: Path) -> Image.Image:
    """Without the photo's metadata, which may say where it was taken."""
    try:
        image = read_image(path, at_least=_SIDE).image
    except ImageError:  # It was moved since it was scored. The report still stands.
        return Image.new("RGB", (_SIDE, _SIDE), "lightgrey")
    image.thumbnail((_SIDE, _SIDE))
    image.info = {}
    return image


def shown_twice(photos: Sequence[Path], model: Model) -> list[tuple[bytes, bytes | None]]:
    """Each photo as a JPEG, plain and, if the model can tell, lit where it looked."""
    maps: list[Evidence | None] = [None] * len(photos)
    if model.can_explain:
        maps = [result.evidence for result in model.predict(photos, explain=True)]
    return [
        (jpeg(image, _QUALITY), None if lit is None else jpeg(highlight(image, lit), _QUALITY))
        for image, lit in zip(map(thumbnail, photos), maps, strict=True)
    ]


@as_svg
def photo_sheet(photos: Sequence[tuple[Path, str]], title: str) -> Figure:
    """Photos with their captions, as one figure."""
    rows = max(1, math.ceil(len(photos) / _ACROSS))
    figure = Figure((10, 0.4 + 1.9 * rows))
    for index, (path, caption) in enumerate(photos, 1):
        axes = figure.add_subplot(rows, _ACROSS, index)
        axes.imshow(thumbnail(path))
        axes.set_title(caption, fontsize=8.5)
        axes.set_axis_off()
    figure.suptitle(title, x=0.01, ha="left", fontweight="bold")
    return figure
