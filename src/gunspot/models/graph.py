"""From PyTorch modules to ONNX graphs."""

import io
import warnings
from collections.abc import Mapping, Sequence

import torch
from torch import Tensor, nn

from gunspot.base.errors import GunspotError
from gunspot.runtime.engine import INPUT, OUTPUT

OPSET = 18


def blank_pixels(size: int) -> Tensor:
    return torch.zeros(1, size, size, 3, dtype=torch.uint8)


def to_onnx(
    module: nn.Module,
    size: int,
    outputs: Sequence[str] = (OUTPUT,),
    more_inputs: Mapping[str, Tensor] | None = None,
    *,
    any_size: bool = False,
    keep_names: bool = False,
) -> bytes:
    """A graph whose first input is pixels. All inputs and outputs have a row per photo.

    With `keep_names`, batch norm is left for the runtime to fold, so the weights can be read back.
    """
    inputs = {INPUT: blank_pixels(size), **(more_inputs or {})}
    axes = {name: {0: "photos"} for name in (*inputs, *outputs)}
    if any_size:
        axes[INPUT] |= {1: "height", 2: "width"}
        axes[OUTPUT] |= {1: "rows", 2: "columns"}
    graph = io.BytesIO()
    try:
        with warnings.catch_warnings(action="ignore"), torch.no_grad():
            torch.onnx.export(
                module.eval(),
                tuple(inputs.values()),
                graph,  # type: ignore[arg-type]
                input_names=list(inputs),
                output_names=list(outputs),
                dynamic_axes=axes,
                opset_version=OPSET,
                do_constant_folding=not keep_names,
                # Tracing takes a second or two. It is paid for the trunk and again for the model.
                dynamo=False,
            )
    except RuntimeError as error:
        cause = str(error).strip().splitlines()[0]
        raise GunspotError(f"This network cannot be written as ONNX: {cause}") from error
    return graph.getvalue()
