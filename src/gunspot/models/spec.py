"""What defines a network and its head."""

from typing import Annotated, Literal

from pydantic import Field

from gunspot.base.settings import Settings
from gunspot.media.preprocess import Resample

Activation = Literal["relu", "leaky_relu", "elu", "gelu", "silu", "tanh", "sigmoid"]


class NetworkSpec(Settings):
    """Everything below the head. Trials that agree on it train on the same cached inputs."""

    backbone: str
    """A timm name, a layout of AlexNet, or a name given to `register_network`."""
    size: Annotated[int, Field(ge=16, le=2048)] | None = None
    """The side of the input in pixels. None is the backbone's own."""
    read_size: Annotated[int, Field(ge=16, le=2048)] | None = None
    """Photos are read at this side, and the network resizes them. So one input serves several."""
    resample: Resample = "bilinear"
    pooling: Literal["mean", "peak"] = "mean"
    """With "peak", the head also scores each cell of the last map, and heeds the strongest."""
    standardize: bool = False
    """Scale frozen features to zero mean and about unit deviation on the training photos."""
    sample: Annotated[int, Field(ge=4)] | None = None
    """Train on at most this many photos, and validate on as many."""
    scenes: Annotated[int, Field(ge=8, le=10**7)] | None = None
    """For a detector, how many scenes make an epoch. None goes by the number of photos."""
    pretrained: bool = True
    unfrozen: Annotated[int, Field(ge=0)] | str = 0
    """How many of the last stages train, or "all", or the name of the first module that does."""
    keep_top: bool = False
    """Keep the backbone's own classifier, frozen, under the head."""
    train_batch_norm: bool = False
    """Let the batch norm of unfrozen pretrained stages learn. From scratch it always does."""
    batch_norm_first: bool = False
    """AlexNet only: batch norm before the ReLU, not after it."""
    augment: bool = False


class HeadShape(Settings):
    """The dense layers between the backbone's features and the two classes."""

    layers: int = Field(1, ge=0, le=16)
    """Hidden layers. 0 is a linear head."""
    width: int = Field(1024, ge=1, le=16384)
    activation: Activation = "relu"
