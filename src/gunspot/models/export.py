"""Write a classifier as one ONNX file, after checking it against PyTorch on real photos."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnx
import torch
from numpy.typing import NDArray
from onnx import compose, helper

from gunspot.base.errors import GunspotError
from gunspot.base.files import write_bytes
from gunspot.models.classifier import Experts, Screen
from gunspot.models.graph import to_onnx
from gunspot.runtime import seal
from gunspot.runtime.card import METADATA_KEY, ModelCard
from gunspot.runtime.engine import INPUT, MAP, OUTPUT
from gunspot.runtime.explain import MAP_SIDE
from gunspot.runtime.model import Model

_TOLERANCE = 1e-3
_MEASURED_TOLERANCE = 0.05
"""Against the scores in the report, which may come from 16-bit activations."""
_ODDS = "screen_odds"


def export_model(
    screen: Screen,
    experts: Experts | None,
    card: ModelCard,
    path: Path,
    photos: Sequence[Path],
    measured: NDArray[np.float64],
) -> tuple[Model, float]:
    """Write `path` if it scores `photos` as PyTorch does and as `measured`. Returns the gap too."""
    size = card.preprocessing.size
    graph = _alone(screen, size) if experts is None else _cascade(screen, experts, size)
    content = with_card(graph, card.to_json())
    del graph
    model = Model(content, path)
    exported = np.array([result.score for result in model.predict(photos)], dtype=float)
    pixels = (torch.tensor(card.preprocessing.pixels(photo))[None] for photo in photos)
    reference = np.array([_reference_score(screen, experts, photo) for photo in pixels])
    for expected, tolerance in ((reference, _TOLERANCE), (measured, _MEASURED_TOLERANCE)):
        gaps = np.abs(exported - expected)
        if not gaps.max() <= tolerance:
            worst = int(gaps.argmax())
            raise GunspotError(
                f"{path} was not written: for {photos[worst]} the ONNX model gives "
                f"{exported[worst]:.4f} where PyTorch gives {expected[worst]:.4f}."
            )
    write_bytes(path, content)
    return model, float(np.abs(exported - reference).max())


def with_card(graph: onnx.ModelProto, card: str) -> bytes:
    metadata = {entry.key: entry.value for entry in graph.metadata_props}
    metadata.pop(seal.KEY, None)
    helper.set_model_props(graph, metadata | {METADATA_KEY: card})
    return seal.sealed(graph.SerializeToString())


@torch.no_grad()
def _reference_score(screen: Screen, experts: Experts | None, pixels: torch.Tensor) -> float:
    outputs = screen(pixels)
    return (outputs if experts is None else experts(pixels, *outputs))[0][0, 1].item()


def _alone(screen: Screen, size: int) -> onnx.ModelProto:
    names = [OUTPUT, *[MAP] * screen.member.has_map, _ODDS]
    model = onnx.load_from_string(to_onnx(screen, size, names))
    model.graph.output.pop()
    return model


def _cascade(screen: Screen, experts: Experts, size: int) -> onnx.ModelProto:
    """The experts lie in a branch, which a runtime skips when the screen is sure of every photo."""
    handed = {
        "screen_output": torch.zeros(1, 2),
        "screen_map": torch.zeros(1, MAP_SIDE, MAP_SIDE),
        _ODDS: torch.zeros(1),
    }
    model = onnx.load_from_string(to_onnx(screen, size, list(handed)))
    asked = onnx.load_from_string(to_onnx(experts, size, (OUTPUT, MAP), handed)).graph
    results = [onnx.ValueInfoProto.FromString(out.SerializeToString()) for out in asked.output]
    compose.add_prefix_graph(asked, "experts/", rename_inputs=False, inplace=True)
    del asked.input[:]
    kept = [f"sure/{name}" for name in (OUTPUT, MAP)]
    sure = helper.make_graph(
        [helper.make_node("Identity", [a], [b]) for a, b in zip(handed, kept, strict=False)],
        "sure",
        [],
        [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None) for name in kept],
    )
    model.graph.node.extend(
        [
            helper.make_node("Constant", [], ["margin"], value_float=experts.margin),
            helper.make_node("Abs", [_ODDS], ["sureness"]),
            helper.make_node("ReduceMin", ["sureness"], ["least_sureness"], keepdims=0),
            helper.make_node("Less", ["least_sureness", "margin"], ["unsure"]),
            helper.make_node("If", ["unsure"], [OUTPUT, MAP], then_branch=asked, else_branch=sure),
        ]
    )
    del model.graph.output[:]
    model.graph.output.extend(results)
    assert [value.name for value in model.graph.input] == [INPUT]
    return model
