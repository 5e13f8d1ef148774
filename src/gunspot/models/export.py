"""Write a trained network as one ONNX file, after checking it against PyTorch on real photos."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnx
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from gunspot.base.errors import GunspotError
from gunspot.base.files import write_bytes
from gunspot.models.graph import to_onnx
from gunspot.models.network import Network
from gunspot.models.tail import Tail, Weights, to_stored
from gunspot.runtime.card import METADATA_KEY, ModelCard
from gunspot.runtime.model import Model

_TOLERANCE = 1e-3
_MEASURED_TOLERANCE = 0.05
"""Against the scores in the report, which may come from 16-bit activations or arithmetic."""


class Classifier(nn.Module):
    """8-bit pixels (photos, height, width, 3) -> probabilities (photos, 2), the handgun's last."""

    def __init__(self, network: Network, tail: Tail) -> None:
        super().__init__()
        self.trunk = network.trunk
        self.tail = tail.cpu()
        self.eval()

    def forward(self, pixels: Tensor) -> Tensor:
        inputs = pixels if self.trunk is None else self.trunk(pixels)
        return self.tail(inputs)[0].t().softmax(1)

    def weights(self) -> Weights:
        return {name: to_stored(value) for name, value in self.state_dict().items()}


def export_model(
    classifier: Classifier,
    card: ModelCard,
    path: Path,
    photos: Sequence[Path],
    measured: NDArray[np.float64],
) -> float:
    """Write `path` if it scores `photos` as PyTorch does and as `measured`. Returns the gap."""
    graph = onnx.load_from_string(to_onnx(classifier, card.preprocessing.size))
    onnx.helper.set_model_props(graph, {METADATA_KEY: card.to_json()})
    content = graph.SerializeToString()
    del graph
    exported = np.array(
        [result.score for result in Model(content, path).predict(photos)], dtype=float
    )
    with torch.no_grad():
        pixels = (torch.tensor(card.preprocessing.pixels(photo))[None] for photo in photos)
        reference = np.array([classifier(photo)[0, 1].item() for photo in pixels])
    for expected, tolerance in ((reference, _TOLERANCE), (measured, _MEASURED_TOLERANCE)):
        gaps = np.abs(exported - expected)
        if not gaps.max() <= tolerance:
            worst = int(gaps.argmax())
            raise GunspotError(
                f"{path} was not written: for {photos[worst]} the ONNX model gives "
                f"{exported[worst]:.4f} where PyTorch gives {expected[worst]:.4f}."
            )
    write_bytes(path, content)
    return float(np.abs(exported - reference).max())
