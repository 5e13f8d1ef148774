"""Near neighbours among millions of unit vectors, in time and memory that grow linearly."""

import numpy as np
from numpy.typing import NDArray

from gunspot.base.parallel import map_ordered
from gunspot.dataset.copies.features import Floats, Vectors, unpacked

Indices = NDArray[np.intp]

CLOSE = 0.7
"""The lowest cosine that counts as a match."""

_BLOCK = 192
_HASHES = 3
_DIRECTIONS = 16
_CHUNK = 2048


def nearest(vectors: Vectors, owners: Indices, tables: int) -> tuple[Indices, Indices, Floats]:
    """Pairs of rows with different owners, each pair once, and their cosines.

    Each table sorts the rows by a random hash under which close vectors tend to agree, cuts that
    order into blocks, and gives every row its best match in its block. Blocks have one size, so a
    thousand equal vectors cost no more than a thousand different ones.
    """
    found = list(map_ordered(lambda seed: _search(vectors, owners, seed), range(tables)))
    rows, matches, cosines = (np.concatenate(column) for column in zip(*found, strict=True))
    keys = np.minimum(rows, matches) * len(vectors) + np.maximum(rows, matches)
    keys, first = np.unique(keys, return_index=True)
    return keys // len(vectors), keys % len(vectors), cosines[first]


def _search(vectors: Vectors, owners: Indices, seed: int) -> tuple[Indices, Indices, Floats]:
    order = np.argsort(_hashes(vectors, seed), kind="stable")
    matches, cosines = np.empty_like(order), np.empty(len(order), np.float32)
    owners = owners.astype(np.int32)
    for start in range(0, len(order), _BLOCK):
        rows = order[start : start + _BLOCK]
        block, owner = unpacked(vectors[rows]), owners[rows]
        similarity = block @ block.T.copy()  # Given a view, NumPy picks a slower routine.
        np.putmask(similarity, owner[:, None] == owner, -1)
        best = similarity.argmax(axis=1)
        matches[start : start + _BLOCK] = rows[best]
        cosines[start : start + _BLOCK] = similarity[np.arange(len(rows)), best]
    close = cosines > CLOSE
    return order[close], matches[close], cosines[close]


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
