"""An 8-bit copy of a model, and how fast a model runs here."""

import logging
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from onnxruntime import quantization

from gunspot.runtime.engine import INPUT, Engine

_ROUNDS = 5


class _Photos(quantization.CalibrationDataReader):  # type: ignore[misc]
    def __init__(self, pixels: Sequence[NDArray[np.uint8]]) -> None:
        self._batches = ({INPUT: photo[None]} for photo in pixels)

    def get_next(self) -> dict[str, NDArray[np.uint8]] | None:
        return next(self._batches, None)


def to_int8(model: Path, pixels: Sequence[NDArray[np.uint8]]) -> bytes:
    """Its convolutions in 8 bits, with their ranges taken from `pixels`."""
    logging.disable(logging.WARNING)  # The library gives its advice to the root logger.
    try:
        with tempfile.TemporaryDirectory() as folder:
            # It also writes beside the file that it is given.
            source, target = Path(folder, "float.onnx"), Path(folder, "int8.onnx")
            source.write_bytes(model.read_bytes())
            quantization.quantize_static(
                source,
                target,
                _Photos(pixels),
                op_types_to_quantize=["Conv"],
                activation_type=quantization.QuantType.QUInt8,
                per_channel=True,
                reduce_range=True,  # Or sums overflow on processors without VNNI.
            )
            return target.read_bytes()
    finally:
        logging.disable(logging.NOTSET)


def seconds_per_photo(graphs: Sequence[bytes], pixels: Sequence[NDArray[np.uint8]]) -> list[float]:
    """On one core. The graphs take turns and each keeps its best round, so noise favours none."""
    engines = [Engine(graph) for graph in graphs]

    def timed(engine: Engine) -> float:
        started = time.perf_counter()
        for photo in pixels:
            engine(photo[None])
        return (time.perf_counter() - started) / len(pixels)

    return np.min([[timed(engine) for engine in engines] for _ in range(_ROUNDS)], 0).tolist()
