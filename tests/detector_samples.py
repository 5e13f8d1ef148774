"""Frames in which a red bar stands for a gun, and a network small enough to learn that at once."""

import numpy as np
from PIL import Image
from torch import nn

import gunspot
from gunspot.media.boxes import Box, write_boxes


def tiny_pyramid(spec):
    def stage(inputs, outputs, stride):
        conv = nn.Conv2d(inputs, outputs, 2 * stride - 1, stride, stride - 1)
        return nn.Sequential(conv, nn.BatchNorm2d(outputs), nn.ReLU())

    stages = [stage(3, 8, 4), *(stage(8, 8, 2) for _ in range(3))]
    module = nn.Sequential(*stages, nn.AdaptiveMaxPool2d(1), nn.Flatten())
    return gunspot.Backbone(module, 64, (0.5,) * 3, (0.25,) * 3, stages=("0", "1", "2", "3"))


gunspot.register_network("tiny_pyramid", tiny_pyramid)

TINY_DETECTOR = {
    "backbone": "tiny_pyramid",
    "width": 16,
    "batch_size": 8,
    "learning_rate": 0.02,
    "stage_rate": 0.5,
    "scenes": 400,
    "epochs": 3,
}


def frame(seed, box=None, size=(160, 128)):
    """Greenish blotches, with `box` in red."""
    blotches = np.random.default_rng(seed).integers(
        (0, 90, 90), (60, 220, 220), (5, 6, 3), np.uint8
    )
    image = Image.fromarray(blotches).resize(size)
    if box:
        image.paste((255, 0, 0), box)
    return image


def write_frames(root, sequences=7, length=5, first=0):
    """The last frame of each sequence is empty."""
    for number in range(first, first + sequences * length):
        path = root / f"take {number // length}" / f"frame_{number % length}.png"
        path.parent.mkdir(parents=True, exist_ok=True)
        x, y, width, height = np.random.default_rng(number).integers(
            (0, 0, 20, 20), (120, 90, 38, 38)
        )
        box = (x, y, x + width, y + height) if number % length < length - 1 else None
        frame(number, box).save(path)
        write_boxes(path, [Box(*box).scaled(1 / 160, 1 / 128)] if box else [])
    return root
