"""A detector as one ONNX file, which also holds all that is needed to train it on."""

import json
from pathlib import Path

import numpy as np
import onnx
import torch
from numpy.typing import NDArray
from onnx import helper, numpy_helper

from gunspot.base.errors import GunspotError
from gunspot.models.dense import Detector, detector_tail, keep_excitation_local
from gunspot.models.graph import to_onnx
from gunspot.models.spec import HeadShape, NetworkSpec
from gunspot.models.tail import Tail, Weights
from gunspot.runtime.engine import FEATURES, OUTPUT, Engine
from gunspot.runtime.pyramid import SCENE_SIDE

_LAYOUT_KEY = "gunspot_layout"
_HALVED = "/half"
_TOLERANCE = 1e-3


def detector_graph(
    tail: Tail, backbone: str, shape: HeadShape, pixels: NDArray[np.uint8]
) -> tuple[onnx.ModelProto, float]:
    """The graph, and how far its scores for `pixels` are from PyTorch's. It changes `tail`.

    Kernels are stored in 16 bits, which halves the file. A runtime widens them as it loads.
    """
    keep_excitation_local(tail.cpu())
    for parameter in tail.parameters():
        if parameter.dim() > 1:
            parameter.data = parameter.data.half().float()
    detector = Detector(tail)
    graph = to_onnx(detector, SCENE_SIDE, (OUTPUT, FEATURES), any_size=True, keep_names=True)
    model = onnx.load_from_string(graph)
    parameters = dict(detector.named_parameters())
    for stored in model.graph.initializer:
        if len(stored.dims) > 1 and stored.name in parameters:
            name, values = stored.name, numpy_helper.to_array(stored).astype(np.float16)
            stored.CopyFrom(numpy_helper.from_array(values, name + _HALVED))
            widen = helper.make_node("Cast", [name + _HALVED], [name], to=onnx.TensorProto.FLOAT)
            model.graph.node.insert(0, widen)
    layout = {"backbone": backbone, **shape.model_dump()}
    model.metadata_props.add(key=_LAYOUT_KEY, value=json.dumps(layout))

    with torch.no_grad():
        expected = detector(torch.tensor(pixels))[0].numpy()
    gap = float(np.abs(Engine(model.SerializeToString())(pixels) - expected)[..., 4].max())
    if not gap <= _TOLERANCE:
        raise GunspotError(f"The ONNX model's scores differ from PyTorch's by {gap:.4f}.")
    return model, gap


def read_detector(graph: bytes) -> tuple[str, HeadShape, Weights]:
    """Its backbone, the shape of its head, and the weights of its tail."""
    model = onnx.load_from_string(graph)
    layout = json.loads({entry.key: entry.value for entry in model.metadata_props}[_LAYOUT_KEY])
    values = {
        stored.name.removesuffix(_HALVED): torch.tensor(numpy_helper.to_array(stored)).float()
        for stored in model.graph.initializer
    }
    # The exporter stores equal tensors once.
    for node in model.graph.node:
        if node.op_type == "Identity" and node.input[0] in values:
            values[node.output[0]] = values[node.input[0]]
    weights = {name.removeprefix("tail."): value for name, value in values.items()}
    return layout.pop("backbone"), HeadShape(**layout), weights


def restore(tail: Tail, weights: Weights, path: Path) -> Tail:
    missing = tail.load_state_dict(weights, strict=False).missing_keys
    if lost := [name for name in missing if not name.endswith("num_batches_tracked")]:
        raise GunspotError(f"{path} lacks weights that this network needs, such as {lost[0]}.")
    return tail


def load_detector(graph: bytes, path: Path) -> Tail:
    backbone, shape, weights = read_detector(graph)
    spec = NetworkSpec(backbone=backbone, pretrained=False)
    return restore(detector_tail(spec, shape, 0), weights, path).eval()
