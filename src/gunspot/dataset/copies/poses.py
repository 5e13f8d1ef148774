"""A pose is a 3 x 3 matrix that takes the pixel centres of one picture to those of another."""

import math
from typing import TypeVar

import cv2
import numpy as np
from numpy.typing import NDArray

from gunspot.dataset.scan import THUMBNAIL_SIDE

Matrix = NDArray[np.float64]
Pixel = TypeVar("Pixel", np.uint8, np.float32)


def mirror(side: int) -> Matrix:
    return np.array([[-1, 0, side - 1], [0, 1, 0], [0, 0, 1]], float)


def inverse(pose: Matrix) -> Matrix:
    """All zeros for a pose that flattens the picture, which then matches nothing."""
    return np.asarray(cv2.invert(pose)[1], float)


def warp(picture: NDArray[Pixel], pose: Matrix) -> NDArray[Pixel]:
    """A picture of the same size whose pixel p is `picture` at `pose @ p`. Edges are drawn out."""
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    warped = cv2.warpPerspective(picture, pose, picture.shape, None, flags, cv2.BORDER_REPLICATE)
    return np.asarray(warped, picture.dtype)


def corners(pose: Matrix, inset: float = 0) -> NDArray[np.float64]:
    """Where the corners of a thumbnail go, as four rows of x and y."""
    low, high = inset, THUMBNAIL_SIDE - 1 - inset
    square = np.array([[[low, low], [high, low], [high, high], [low, high]]], float)
    return np.asarray(cv2.perspectiveTransform(square, pose)[0], float)


def largest_shift(pose: Matrix, inset: float = 0) -> float:
    """How far the pose moves any corner of a thumbnail along either axis, in pixels."""
    return float(np.abs(corners(pose, inset) - corners(np.eye(3), inset)).max())


def in_words(pose: Matrix) -> list[str]:
    """What was done to a picture, as far as its pose shows: none, or words such as "mirrored"."""
    words = []
    if np.linalg.det(pose) < 0:
        words.append("mirrored")
        pose = pose @ mirror(THUMBNAIL_SIDE)
    top_left, top_right, bottom_right, bottom_left = corners(pose) @ (1, 1j)
    across = top_right - top_left + bottom_right - bottom_left
    down = bottom_left - top_left + bottom_right - top_right
    degrees = abs(math.degrees(np.angle(across / abs(across) - 1j * down / abs(down))))
    if degrees >= 2:
        words.append(f"turned by about {degrees:.0f} degrees")
    elif largest_shift(pose) > 2:
        words.append("cropped, padded or shifted")
    return words
