"""Cut a subject out of a plain background, outline its guns, and put a gun in a drawn hand."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from gunspot.media.boxes import Box

Array = NDArray[Any]

SIDE = 256
OUTLINE_POINTS = 16

_ANGLES = np.arange(OUTLINE_POINTS) * 2 * np.pi / OUTLINE_POINTS
_DIRECTIONS = np.stack([np.cos(_ANGLES), np.sin(_ANGLES)], 1)
_LIGHT = 150
"""A dark gun cannot be told from a dark background."""
_HAND = np.array([128, 130])
_DRAWN_GUN = 72
_SKIN = np.array([225, 170, 135])


def matte(pixels: Array) -> Array | None:
    """1 on the subject and 0 around it, for a photo on a plain light background."""
    edge = np.concatenate([pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]])
    colour = np.median(edge, 0)
    if colour.mean() < _LIGHT or (np.abs(edge - colour).max(1) < 14).mean() < 0.5:
        return None
    plain = cv2.inRange(pixels, colour - 30, colour + 30)
    _, numbered, facts, _ = cv2.connectedComponentsWithStats(plain, connectivity=4)
    regions = np.asarray(numbered, np.int32)
    # Small patches of that colour within the subject are its highlights.
    behind = facts[:, cv2.CC_STAT_AREA] > 150
    behind[np.concatenate([regions[0], regions[-1], regions[:, 0], regions[:, -1]])] = True
    behind[0] = False
    brush = np.ones((3, 3), np.uint8)
    subject = cv2.morphologyEx((~behind[regions]).astype(np.uint8), cv2.MORPH_OPEN, brush)
    return cv2.erode(subject, brush)  # Or a pale rim would give the cut away.


def outline(box: Box, subject: Array | None = None) -> Array | None:
    """Points around a gun, from which its box follows after any turn.

    Without a matte it is the ellipse in the box. None means that the matte lost the gun.
    """
    low, high = np.array(box[:2]), np.array(box[2:])
    if subject is None:
        return (low + high) / 2 + (high - low) / 2 * _DIRECTIONS
    (left, top), (right, bottom) = (low * SIDE).astype(int), np.ceil(high * SIDE).astype(int)
    inside = subject[top:bottom, left:right]
    points = np.argwhere(inside)[:, ::-1]
    if len(points) < max(2, 0.12 * inside.size) or not np.ptp(points, axis=0).all():
        return None
    points = (points - points.min(0)) / np.ptp(points, axis=0)
    return low + (high - low) * points[(points @ _DIRECTIONS.T).argmax(0)]


def in_drawn_hand(
    pixels: Array, subject: Array, points: Array, random: np.random.Generator, *, armed: bool
) -> tuple[Array, Array, Array]:
    """A catalogue's gun at the end of an arm, or that arm alone: pixels, matte and outline.

    On a camera a gun is a dark bar beyond a hand, often seen edge-on. Few web photos show that.
    """
    ys, xs = np.nonzero(subject)
    lowest = ys >= np.percentile(ys, 75)
    grip = np.array([xs[lowest].mean(), 0.75 * ys[lowest].mean() + 0.25 * ys.mean()])
    backwards = 1 if grip[0] >= (xs.min() + xs.max()) / 2 else -1
    scale = _DRAWN_GUN / (np.ptp(points[:, 0]) * SIDE) * np.array([1, random.uniform(0.25, 0.8)])
    move = np.column_stack([np.diag(scale), SIDE / 2 - scale * grip])

    def moved(values: Array) -> Array:
        return cv2.warpAffine(cv2.blur(values.astype(np.float32), (3, 3)), move, (SIDE, SIDE))

    gun = moved(pixels) * random.uniform(0.2, 1)
    colours, arm = _arm(backwards, random)
    drawn = np.where(arm[..., None], colours, gun).clip(0, 255).astype(np.uint8)
    return drawn, np.maximum(moved(subject) * armed, arm), points * scale + move[:, 2] / SIDE


def _arm(backwards: int, random: np.random.Generator) -> tuple[Array, Array]:
    slope = random.uniform(-0.35, 0.45)
    along, upper = (
        np.array([backwards * np.cos(angle), np.sin(angle)])
        for angle in (slope, slope - random.uniform(0, 1.1))
    )
    across, elbow = np.array([-along[1], along[0]]), _HAND + along * random.uniform(85, 105)
    mask = np.zeros((SIDE, SIDE), np.uint8)
    fist = int(random.uniform(16, 23)), int(random.uniform(10, 16))
    turn = float(np.degrees(np.arctan2(along[1], along[0])))
    cv2.ellipse(mask, _pixel(_HAND + 3 * along), fist, turn, 0, 360, (1,), -1)
    forearm = [_HAND + 8 * across, _HAND - 8 * across, elbow - 15 * across, elbow + 15 * across]
    cv2.fillConvexPoly(mask, np.array(forearm, np.int32), (1,))
    cv2.line(mask, _pixel(elbow), _pixel(elbow + 90 * upper), (1,), 32)

    rounded = cv2.GaussianBlur(mask.astype(np.float32), (0, 0), 5)
    light = 0.6 + 0.45 * np.roll(rounded, random.integers(-5, 6, 2), (0, 1))
    light += cv2.resize(random.normal(0, 0.06, (40, 40)), (SIDE, SIDE))
    skin = _SKIN * random.uniform(0.3, 1.1) * random.uniform(0.93, 1.07, 3)
    cloth = random.uniform(10, 220) * random.uniform(0.6, 1.2, 3)
    ys, xs = np.ogrid[:SIDE, :SIDE]
    sleeve = np.hypot(xs - _HAND[0], ys - _HAND[1]) > random.choice([30, 100, 130])
    return np.where(sleeve[..., None], cloth, skin) * light[..., None], mask


def _pixel(point: Array) -> tuple[int, int]:
    return int(point[0]), int(point[1])
