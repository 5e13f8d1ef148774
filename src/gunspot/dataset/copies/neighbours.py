"""Near neighbours among millions of unit vectors, in time and memory that grow linearly."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from gunspot.base.parallel import map_ordered
from gunspot.dataset.copies.features import Floats, Vectors, unpacked

Indices = NDArray[np.signedinteger]

CLOSE = 0.7
"""The lowest cosine that counts as a match."""

_NEARLY_EQUAL = 0.92
_BLOCK = 192  # Under 256, so that a byte can count its rows.
_HASHES = 3
_DIRECTIONS = 16
_CHUNK = 2048


@dataclass(frozen=True)
class Matches:
    """Pairs of rows with different owners, each pair once and with its lower row first."""

    lower: Indices
    higher: Indices
    cosines: Floats
    crowds: Floats
    """For every row, matched or not: about how many rows of other owners are nearly equal to it."""


def nearest(vectors: Vectors, owners: Indices, tables: int) -> Matches:
    """Each table sorts the rows by a random hash under which close vectors tend to agree, cuts that
    order into blocks, and gives every row its best match in its block. Blocks have one size, so a
    thousand equal vectors cost no more than a thousand different ones.
    """
    searches = map_ordered(partial(_search, vectors, owners), range(tables))
    matches, cosines, crowds = zip(*searches, strict=True)
    rows = np.arange(len(vectors), dtype=np.int32)
    found = []
    for table, (match, cosine) in enumerate(zip(matches, cosines, strict=True)):
        new = cosine > CLOSE
        for earlier in matches[:table]:
            new &= earlier != match
        for other in matches:  # Where two rows chose each other, the lower one speaks for both.
            new &= (other[match] != rows) | (rows < match)
        found.append((np.minimum(rows, match)[new], np.maximum(rows, match)[new], cosine[new]))
    lower, higher, cosine = (np.concatenate(column) for column in zip(*found, strict=True))
    return Matches(lower, higher, cosine, np.max(crowds, axis=0))


def _search(vectors: Vectors, owners: Indices, seed: int) -> tuple[Indices, Floats, Floats]:
    order = np.argsort(_hashes(vectors, seed), kind="stable")
    matches = np.empty(len(order), np.int32)
    cosines, crowds = np.empty((2, len(order)), np.float32)
    for start in range(0, len(order), _BLOCK):
        rows = order[start : start + _BLOCK]
        block, owner = unpacked(vectors[rows]), owners[rows].astype(np.int32)
        similarity = block @ block.T.copy()  # Given a view, NumPy picks a slower routine.
        np.putmask(similarity, owner[:, None] == owner, -1)
        best = similarity.argmax(axis=1)
        matches[rows], cosines[rows] = rows[best], similarity[np.arange(len(rows)), best]
        crowds[rows] = (similarity > _NEARLY_EQUAL).sum(axis=0, dtype=np.uint8)
    return matches, cosines, crowds


def _hashes(vectors: Vectors, seed: int) -> NDArray[np.int32]:
    """Cross-polytope hashes: which of some random directions a vector is nearest to."""
    shape = (vectors.shape[1], _HASHES, _DIRECTIONS)
    directions = np.random.default_rng(seed).standard_normal(shape, np.float32)
    directions /= np.linalg.norm(directions, axis=0)
    both_ways = np.concatenate([directions, -directions], axis=2).reshape(shape[0], -1)
    digits = (2 * _DIRECTIONS) ** np.arange(_HASHES)
    parts = [
        (unpacked(vectors[at : at + _CHUNK]) @ both_ways)
        .reshape(-1, _HASHES, 2 * _DIRECTIONS)
        .argmax(axis=2)
        for at in range(0, len(vectors), _CHUNK)
    ]
    return (np.concatenate(parts) @ digits).astype(np.int32)
