"""The trunk's output for each photo, computed once and then read from the cache."""

import hashlib
import io
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from gunspot.base.cache import Cache
from gunspot.base.errors import GunspotError
from gunspot.base.parallel import in_order
from gunspot.base.progress import log, track
from gunspot.base.workers import Threads, Workers, stop_if_cancelled
from gunspot.media.images import read_file
from gunspot.models.device import compute_device
from gunspot.models.network import Network
from gunspot.models.spec import NetworkSpec
from gunspot.models.trunk import Trunk, run_trunk, stop_engines

_READER_VERSION = 1
"""Raise it when the same file and preprocessing come to give other pixels."""


class PhotoFile(Protocol):
    @property
    def path(self) -> Path: ...
    @property
    def digest(self) -> str: ...


def activations(
    network: Network | NetworkSpec,
    photos: Sequence[PhotoFile],
    workers: Workers | None = None,
    *,
    mirrored: bool = False,
    check: Callable[[], None] = stop_if_cancelled,
) -> NDArray[Any]:
    """A row per photo: pooled features, a map from within the network, or with no trunk, pixels.

    `check` is called for each photo. If it raises, the cache keeps what was done.
    """
    if isinstance(network, NetworkSpec):
        network = Network(network)
    if workers is None:
        with closing(Threads()) as threads:
            return activations(network, photos, threads, mirrored=mirrored, check=check)
    rows: dict[str, list[int]] = defaultdict(list)
    for index, photo in enumerate(photos):
        rows[photo.digest].append(index)
    unique = {digest: photos[indices[0]] for digest, indices in rows.items()}
    result = np.empty(0)
    for digest, values in _cached_or_computed(network, unique, workers, mirrored):
        check()
        if not result.size:
            result = np.empty((len(photos), *values.shape), values.dtype)
        result[rows[digest]] = values
    return result


def count_uncached(network: Network, photos: Sequence[PhotoFile]) -> int:
    digests = {photo.digest for photo in photos}
    with _cache(network, mirrored=False) as cache:
        return len(digests) - sum(1 for _ in cache.get(digests))


def _cache(network: Network, mirrored: bool) -> Cache:
    return Cache(
        f"activations {_READER_VERSION} {network.trunk_key} {compute_device().type} {mirrored}"
    )


def _cached_or_computed(
    network: Network, photos: dict[str, PhotoFile], workers: Workers, mirrored: bool
) -> Iterator[tuple[str, NDArray[Any]]]:
    missing = dict(photos)
    with _cache(network, mirrored) as cache:
        for digest, content in cache.get(photos):
            del missing[digest]
            yield digest, np.load(io.BytesIO(content), allow_pickle=False)
        name = network.spec.backbone
        log.info(
            "%s: %d photos in the cache, %d to run", name, len(photos) - len(missing), len(missing)
        )
        if not missing:
            return
        computed = _compute(network, list(missing.values()), workers, mirrored)
        for values, digest in zip(track(computed, name, len(missing)), missing, strict=True):
            content_file = io.BytesIO()
            np.save(content_file, values, allow_pickle=False)
            cache.put(digest, content_file.getvalue())
            yield digest, values


def _compute(
    network: Network, photos: list[PhotoFile], workers: Workers, mirrored: bool
) -> Iterator[NDArray[Any]]:
    _ = network.features  # Explains an input size that the network cannot take.
    trunk = workers.share(Trunk.of(network))
    shard = 32 if workers.remote or compute_device().type == "cuda" else 8
    futures = (
        workers.submit(
            run_trunk, trunk, [_read(p) for p in photos[start : start + shard]], mirrored
        )
        for start in range(0, len(photos), shard)
    )
    try:
        for values in in_order(futures, workers.slots):
            yield from values
    finally:
        stop_engines()


def _read(photo: PhotoFile) -> bytes:
    content = read_file(photo.path)
    if hashlib.sha256(content).hexdigest() != photo.digest:
        raise GunspotError(f"{photo.path} was changed while gunspot was working on it.")
    return content
