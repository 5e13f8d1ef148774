"""Look again at each likely box, in scenes like those that the network learned on."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from gunspot.metrics.detection import Boxes, overlaps
from gunspot.runtime.pyramid import SCENE_SIDE, Run, merge

WORTH_A_LOOK = 0.4
_MOST_LOOKED_AT = 16
_LENGTHS = (44, 76)
"""Of the box in each scene. The first scene is mirrored."""
_SAME_PLACE = 0.3
_UNCHECKED = 0.7
"""Second looks lower most scores, so the boxes that get none must not overtake the rest."""


def look_again(run: Run, image: Image.Image, boxes: Boxes) -> Boxes:
    """Each box becomes the mean of three opinions. What only looks like a gun seldom wins all."""
    checked = boxes.copy()
    checked[:, 4] *= _UNCHECKED
    for index in np.flatnonzero(boxes[:_MOST_LOOKED_AT, 4] >= WORTH_A_LOOK):
        opinions = np.vstack([boxes[index], *_opinions(run, image, boxes[index])])
        checked[index, :4] = np.average(opinions[:, :4], 0, opinions[:, 4])
        checked[index, 4] = opinions[:, 4].mean()
    checked[:, :4] = checked[:, :4].clip(0, np.tile(image.size, 2))
    return checked[np.argsort(-checked[:, 4], kind="stable")]


def _opinions(run: Run, image: Image.Image, box: Boxes) -> list[Boxes]:
    centre, length = (box[:2] + box[2:4]) / 2, max((box[2:4] - box[:2]).max(), 2)
    scales = length / np.array(_LENGTHS)
    corners = [centre - SCENE_SIDE / 2 * scale for scale in scales]
    first, second = (_scene(image, *view) for view in zip(corners, scales, strict=True))
    outputs = run(np.stack([first[:, ::-1], second])).reshape(len(scales), -1, 5)
    outputs[0][:, [0, 2]] = SCENE_SIDE - outputs[0][:, [2, 0]]
    opinions = []
    for cells, corner, scale in zip(outputs, corners, scales, strict=True):
        cells[:, :4] = cells[:, :4] * scale + np.tile(corner, 2)
        there = merge(cells[overlaps(box[None], cells)[0][0] > _SAME_PLACE], least=1)
        opinions.append(there[0] if len(there) else np.append(box[:4], 0))
    return opinions


def _scene(image: Image.Image, corner: Boxes, scale: float) -> NDArray[np.uint8]:
    """The square from `corner`, with `scale` of the image's pixels to one. Outside it is black."""
    low = np.ceil(-corner / scale).clip(0, SCENE_SIDE).astype(int)
    high = np.floor((image.size - corner) / scale).clip(0, SCENE_SIDE).astype(int)
    scene = np.zeros((SCENE_SIDE, SCENE_SIDE, 3), np.uint8)
    if (high > low).all():
        region = (np.array([low, high]) * scale + corner).clip(0, image.size).flatten()
        size = (high - low).tolist()
        part = image.resize(size, Image.Resampling.BILINEAR, tuple(region), reducing_gap=2.0)
        scene[low[1] : high[1], low[0] : high[0]] = np.asarray(part)
    return scene
