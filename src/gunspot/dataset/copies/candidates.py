"""Which pairs of photos are worth a look at their pixels, and how each pair might line up."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from gunspot.base.parallel import map_ordered
from gunspot.dataset.copies.features import KEYPOINTS, Features, Floats, Vectors, unpacked
from gunspot.dataset.copies.neighbours import CLOSE, Indices, nearest
from gunspot.dataset.copies.poses import Matrix, inverse, mirror
from gunspot.dataset.copies.views import SIDE, View

_KEYPOINT_TABLES = 4
_WHOLE_TABLES = 12
_PAIRS_PER_VIEW = 10
_CANDIDATES_PER_PHOTO = 3
_GUESSES = 6
_BATCH = 256
_LEAST_SUPPORT = 3.3
_MIRROR = mirror(SIDE)


@dataclass(frozen=True)
class Candidate:
    first: int
    second: int
    pose: Matrix
    """From the pixels of the first photo's thumbnail to those of the second's."""
    promise: float
    """About how many keypoints agree on the pose, with common ones counted for less."""


def propose(
    views: Sequence[View], features: Features, groups: Indices, among: NDArray[np.bool_]
) -> list[Candidate]:
    """A few candidates in other groups for each photo `among` those asked for, the best first.

    `groups` and `among` have one entry per photo.
    """
    photos = np.array([view.photo for view in views])
    asked = np.flatnonzero(among[photos])
    owners = groups[photos]
    found = [
        *_by_keypoints(features, asked, owners),
        *_by_whole_picture(features, asked, owners),
    ]
    found.sort(key=lambda match: -match[0])
    best: dict[tuple[int, int], Candidate] = {}
    taken = np.zeros(len(groups), int)
    for promise, first, second, pose in found:
        one, other = views[first], views[second]
        pair = one.photo, other.photo
        if pair not in best and min(taken[one.photo], taken[other.photo]) < _CANDIDATES_PER_PHOTO:
            taken[list(pair)] += 1
            pose = other.to_thumbnail() @ pose @ inverse(one.to_thumbnail())
            best[pair] = Candidate(*pair, pose, promise)
    return list(best.values())


_Match = tuple[float, int, int, Matrix]
"""How promising it is, two views in order, and the map from the first to the second."""


def _by_whole_picture(features: Features, asked: Indices, owners: Indices) -> list[_Match]:
    vectors = features.whole[asked].reshape(2 * len(asked), -1)
    found = nearest(vectors, owners[asked].repeat(2), _WHOLE_TABLES)
    # On the scale of keypoint support, but lower: keypoints give the more exact pose.
    promises = 40 * (found.cosines - CLOSE) * _rarity(found.crowds[found.lower])
    return [
        (promise, asked[row // 2], asked[match // 2], _MIRROR if (row + match) % 2 else np.eye(3))
        for row, match, promise in zip(found.lower, found.higher, promises.tolist(), strict=True)
    ]


def _by_keypoints(features: Features, asked: Indices, owners: Indices) -> list[_Match]:
    rarity = np.zeros(features.places.shape, np.float32)
    vectors = features.vectors if len(asked) == len(owners) else features.vectors[asked]  # No copy.
    votes, rarity[asked] = _votes(vectors, owners[asked].astype(np.int32))
    pairs = asked[_leading(votes)]

    def posed(start: int) -> list[_Match]:
        batch = pairs[start : start + _BATCH]
        poses, support = _poses(features, rarity, batch[:, 0], batch[:, 1])
        kept = np.flatnonzero(support.sum(axis=1) >= _LEAST_SUPPORT)
        promises = (support * rarity[batch[:, 0]]).sum(axis=1)
        return [(float(promises[at]), batch[at, 0], batch[at, 1], poses[at]) for at in kept]

    return [match for batch in map_ordered(posed, range(0, len(pairs), _BATCH)) for match in batch]


def _votes(vectors: Vectors, owners: Indices) -> tuple[csr_array, Floats]:
    """For pairs of views, the weight of their matching keypoints; and each keypoint's rarity."""
    count = len(vectors)
    rows = vectors.reshape(count * KEYPOINTS, -1)
    found = nearest(rows, owners.repeat(KEYPOINTS), _KEYPOINT_TABLES)
    rarity = _rarity(found.crowds)
    weights = _trust(found.cosines)
    weights *= np.minimum(rarity[found.lower], rarity[found.higher])
    views = found.lower // KEYPOINTS, found.higher // KEYPOINTS
    return csr_array((weights, views), shape=(count, count)), rarity.reshape(count, KEYPOINTS)


def _trust(cosines: Floats) -> Floats:
    return ((cosines - CLOSE).clip(0) / (1 - CLOSE)) ** 2


def _rarity(crowds: Floats) -> Floats:
    """What many photos share, such as a logo, a frame or a trigger guard, says little of any."""
    return 1 / (1 + (crowds - 1).clip(0) / 2)


def _leading(votes: csr_array) -> Indices:
    """[pairs, 2]: the few partners with the most votes of each view, each pair once."""
    both_ways = votes + votes.T
    pairs: set[tuple[int, int]] = set()
    for view, (start, end) in enumerate(pairwise(both_ways.indptr)):
        best = np.argsort(-both_ways.data[start:end], kind="stable")[:_PAIRS_PER_VIEW]
        pairs |= {(min(view, to), max(view, to)) for to in both_ways.indices[start + best].tolist()}
    return np.array(sorted(pairs), np.intp).reshape(-1, 2)


def _poses(
    features: Features, rarity: Floats, first: Indices, second: Indices
) -> tuple[Matrix, Floats]:
    """For each pair of views, the affine map that most keypoints agree on, and each one's support.

    One match fixes a shift, turn, scale and mirroring, so the best few are each tried as a guess.
    Arrays are [pairs, keypoints of the first view], with the guesses in between where needed.
    """
    vectors = features.vectors
    similarity = unpacked(vectors[first]) @ unpacked(vectors[second]).transpose(0, 2, 1)
    match = second[:, None], similarity.argmax(axis=2)
    likeness = _trust(np.take_along_axis(similarity, match[1][..., None], axis=2)[..., 0])
    trust = likeness * np.minimum(rarity[first], rarity[match])
    trust /= trust.max(axis=1, keepdims=True) + 1e-6
    source, target = features.places[first], features.places[match]
    mirrored = features.mirrored[first] ^ features.mirrored[match]
    axes = features.axes[first]
    turn = features.axes[match] / np.where(mirrored, axes.conj(), axes)

    pair = np.arange(len(first))
    guess = pair[:, None, None], np.argsort(-trust, axis=1)[:, :_GUESSES, None]
    offset = source[:, None] - source[guess]
    expected = np.where(mirrored[guess], offset.conj(), offset) * turn[guess]
    agrees = np.abs(target[:, None] - target[guess] - expected) < 2 + 0.3 * np.abs(expected)
    agrees &= mirrored[:, None] == mirrored[guess]
    agrees &= np.abs(turn[:, None] - turn[guess]) < 0.5 * np.abs(turn[guess])
    weights = agrees * trust[:, None]
    weights = weights[pair, weights.sum(axis=2).argmax(axis=1)]

    # Least squares for target = a * source + b * conj(source) + c, which is any affine map.
    terms = np.stack([source, source.conj(), np.ones_like(source)], axis=2).astype(complex)
    # The keypoints' own axes settle what too few places, or places on one line, leave open.
    prior = np.stack([turn * ~mirrored, turn * mirrored, 0 * turn], axis=2)
    prior = (weights[:, None] @ prior)[:, 0] / (weights.sum(axis=1, keepdims=True) + 1e-6)
    stiffness = np.array([10, 10, 1e-6])
    for tolerance in (2.0, 1.0):
        weighted = terms.conj().transpose(0, 2, 1) * weights[:, None]
        known = weighted @ target[..., None] + (stiffness * prior)[..., None]
        solution = np.linalg.solve(weighted @ terms + np.diag(stiffness), known)
        miss = np.abs((terms @ solution)[..., 0] - target) / tolerance
        fits = 1 / (1 + miss**4)
        weights = trust * fits
    a, b, c = solution[..., 0].T
    columns = np.stack([a + b, 1j * (a - b), c], axis=1)
    last_row = np.broadcast_to([0, 0, 1], columns.shape)
    return np.stack([columns.real, columns.imag, last_row], axis=1), likeness**0.25 * fits
