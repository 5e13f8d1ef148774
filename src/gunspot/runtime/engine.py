"""ONNX Runtime, set up for how gunspot uses it."""

from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray

INPUT = "pixels"
OUTPUT = "output"
MAP = "map"
FEATURES = "features"


class Engine:
    """One ONNX graph from 8-bit pixels (photos, height, width, 3) to a row per photo.

    Many threads may call it at once. For many photos that is the fastest use: each thread decodes
    and runs its own photo, so no core waits at the end of a layer.
    """

    def __init__(self, graph: bytes, threads: int = 1) -> None:
        self.threads = threads
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        # It gains nothing here, and would keep a plan for every size of window that it has seen.
        options.enable_mem_pattern = False
        # Its threads would spin on between calls, on cores that decoding and other engines need.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        options.log_severity_level = 4
        self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])

    @property
    def metadata(self) -> dict[str, str]:
        return self._session.get_modelmeta().custom_metadata_map

    @property
    def outputs(self) -> list[str]:
        return [output.name for output in self._session.get_outputs()]

    def __call__(self, pixels: NDArray[np.uint8]) -> NDArray[Any]:
        return self.run(pixels, [OUTPUT])[0]

    def run(self, pixels: NDArray[np.uint8], outputs: list[str]) -> list[NDArray[Any]]:
        return self._session.run(outputs, {INPUT: pixels})
