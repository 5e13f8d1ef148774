"""The synthetic demo set: drawings of pistols, and of things shaped a little like them."""

import io
import math
import random
from pathlib import Path

from PIL import Image, ImageDraw, ImageFilter

from gunspot.base.files import write_bytes
from gunspot.base.parallel import map_ordered

Outline = list[tuple[float, float]]

_CANVAS = 384
_SIZE = 192


def _box(left: float, top: float, right: float, bottom: float) -> Outline:
    return [(left, top), (right, top), (right, bottom), (left, bottom)]


def _pistol(rng: random.Random) -> list[Outline]:
    muzzle, butt, rake = rng.uniform(0.35, 0.55), rng.uniform(0.25, 0.36), rng.uniform(0.05, 0.12)
    return [
        _box(-0.42, -0.28, muzzle, -0.14),
        [(-0.37, -0.14), (-0.14, -0.14), (-0.16 - rake, butt), (-0.4 - rake, butt)],
        [(-0.2, 0.04), (0.08, 0.04), (0.11, -0.14), (0.08, -0.14), (0.05, 0.01), (-0.2, 0.01)],
        [(-0.1, -0.14), (-0.06, -0.14), (-0.03, -0.03), (-0.07, -0.06)],
        _box(muzzle - 0.06, -0.31, muzzle - 0.03, -0.28),
        _box(-0.4, -0.32, -0.35, -0.28),
    ]


def _other_thing(rng: random.Random) -> list[Outline]:
    hammer = [_box(-0.04, -0.3, 0.04, 0.45), _box(-0.22, -0.42, 0.24, -0.28)]
    phone = [_box(-0.18, -0.36, 0.18, 0.36), _box(-0.14, -0.3, 0.14, 0.28)]
    bottle = [
        _box(-0.13, -0.12, 0.13, 0.45),
        [(-0.13, -0.12), (-0.04, -0.45), (0.04, -0.45), (0.13, -0.12)],
    ]
    set_square = [_box(-0.4, -0.28, 0.45, -0.17), _box(-0.4, -0.17, -0.27, 0.32)]
    drill = [
        _box(-0.35, -0.32, 0.22, -0.08),
        _box(0.22, -0.22, 0.52, -0.18),
        _box(-0.2, -0.08, -0.04, 0.26),
        _box(-0.28, 0.26, 0.1, 0.38),
    ]
    return rng.choice([hammer, phone, bottle, set_square, drill])


def draw_picture(handgun: bool, seed: int) -> Image.Image:
    rng = random.Random(2 * seed + handgun)

    def colour(low: int, high: int) -> tuple[int, ...]:
        return tuple(rng.randint(low, high) for _ in range(3))

    wall = Image.frombytes(
        "RGB", (4, 4), bytes(value for _ in range(16) for value in colour(140, 250))
    )
    image = wall.resize((_CANVAS, _CANVAS), Image.Resampling.BILINEAR)
    draw = ImageDraw.Draw(image)
    for _ in range(rng.randint(4, 9)):
        x, y, width, height = (rng.uniform(0, _CANVAS * reach) for reach in (0.9, 0.9, 0.35, 0.35))
        rng.choice([draw.ellipse, draw.rectangle])((x, y, x + width, y + height), colour(80, 255))

    scale, angle, mirror = (
        rng.uniform(0.35, 0.75) * _CANVAS,
        rng.uniform(-0.6, 0.6),
        rng.choice([-1, 1]),
    )
    centre_x, centre_y = (rng.uniform(scale / 2, _CANVAS - scale / 2) for _ in range(2))
    cos, sin = scale * math.cos(angle), scale * math.sin(angle)
    for part in (_pistol if handgun else _other_thing)(rng):
        points = [
            (centre_x + mirror * (x * cos - y * sin), centre_y + x * sin + y * cos) for x, y in part
        ]
        draw.polygon(points, colour(25, 70))
    return image.reduce(_CANVAS // _SIZE).filter(ImageFilter.GaussianBlur(rng.uniform(0, 0.8)))


def draw_demo(folder: Path, per_class: int = 300) -> Path:
    """Fill `folder` with handgun/ and no_handgun/. Pictures that are there already stay."""

    def save(job: tuple[str, int]) -> None:
        name, index = job
        path = folder / name / f"synthetic_{index:04}.jpg"
        if not path.exists():
            content = io.BytesIO()
            draw_picture(name == "handgun", index).save(content, "JPEG", quality=88)
            write_bytes(path, content.getvalue())

    list(
        map_ordered(
            save, [(name, i) for name in ("handgun", "no_handgun") for i in range(per_class)]
        )
    )
    return folder
