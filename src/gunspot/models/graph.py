"""From a PyTorch module on pixels to an ONNX graph."""

import io
import warnings

import torch
from torch import nn

from gunspot.base.errors import GunspotError
from gunspot.runtime.engine import INPUT, OUTPUT

_OPSET = 18


def to_onnx(module: nn.Module, size: int) -> bytes:
    graph = io.BytesIO()
    try:
        with warnings.catch_warnings(action="ignore"), torch.no_grad():
            torch.onnx.export(
                module.eval(),
                (torch.zeros(1, size, size, 3, dtype=torch.uint8),),
                graph,  # type: ignore[arg-type]
                input_names=[INPUT],
                output_names=[OUTPUT],
                dynamic_axes={INPUT: {0: "photos"}, OUTPUT: {0: "photos"}},
                opset_version=_OPSET,
                # Tracing takes a second or two. It is paid for the trunk and again for the model.
                dynamo=False,
            )
    except RuntimeError as error:
        cause = str(error).strip().splitlines()[0]
        raise GunspotError(f"This network cannot be written as ONNX: {cause}") from error
    return graph.getvalue()
