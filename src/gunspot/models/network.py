"""A backbone cut into a frozen trunk and the stages that train with the head."""

import copy
import hashlib
from collections.abc import Sequence
from functools import cached_property

import torch
from torch import Tensor, nn

from gunspot.base.errors import UsageError
from gunspot.media.preprocess import Preprocessing
from gunspot.models.backbones import Backbone, build_backbone
from gunspot.models.cut import cut
from gunspot.models.head import Heads
from gunspot.models.spec import HeadShape, NetworkSpec
from gunspot.models.tail import Tail


class Scale(nn.Module):
    """8-bit pixels (photos, height, width, 3) -> what the backbone takes, channels-last."""

    gain: Tensor
    offset: Tensor

    def __init__(self, backbone: Backbone) -> None:
        super().__init__()
        # One value for all channels, where that will do, is ten times faster to apply.
        mean, std = (
            torch.tensor(v[:1] if len(set(v)) == 1 else v).view(1, -1, 1, 1)
            for v in (backbone.mean, backbone.std)
        )
        self.register_buffer("gain", 1 / (255 * std))
        self.register_buffer("offset", -mean / std)

    def forward(self, pixels: Tensor) -> Tensor:
        return pixels.permute(0, 3, 1, 2).float() * self.gain + self.offset


class Network:
    """`trunk` is None where everything trains, and `stages` is None where only the head does."""

    def __init__(self, spec: NetworkSpec, seed: int = 0) -> None:
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(seed)
            backbone = build_backbone(spec)
        self.spec = spec
        self.preprocessing = Preprocessing(backbone.size, spec.resample)
        self.trunk, self.stages = _divide(spec, backbone)
        self._blank = torch.zeros(1, backbone.size, backbone.size, 3, dtype=torch.uint8)

    @cached_property
    def features(self) -> int:
        """The width of the head's input."""
        parts = nn.Sequential(*(part for part in (self.trunk, self.stages) if part is not None))
        try:
            with torch.no_grad():
                return parts(self._blank).shape[1]
        except (RuntimeError, AssertionError) as error:
            raise UsageError(
                f"{self.spec.backbone} cannot take {self.preprocessing.size} pixels: {error}"
            ) from error

    @cached_property
    def trunk_key(self) -> str:
        """A hash of all that the trunk's output depends on, but for the photo."""
        digest = hashlib.sha256(repr((self.preprocessing, self.trunk)).encode())
        for name, value in self.trunk.state_dict().items() if self.trunk is not None else ():
            digest.update(name.encode())
            digest.update(value.contiguous().numpy().tobytes())
        return digest.hexdigest()

    def tail(self, shape: HeadShape, dropout: Sequence[float], seed: int) -> Tail:
        """A fresh tail for as many trials as `dropout` has entries."""
        heads = Heads(self.features, shape, dropout, seed)
        if self.stages is None:
            return Tail(heads)
        if self.trunk is None and not self.spec.pretrained:
            stages = Network(self.spec, seed).stages  # Each seed has its own random weights.
        else:
            stages = copy.deepcopy(self.stages)
        freeze_norm = self.spec.pretrained and not self.spec.train_batch_norm
        tail = Tail(heads, stages, freeze_norm=freeze_norm)
        return tail.to(memory_format=torch.channels_last)


def _divide(spec: NetworkSpec, backbone: Backbone) -> tuple[nn.Module | None, nn.Module | None]:
    scale, module, unfrozen = Scale(backbone), backbone.module.eval(), spec.unfrozen
    if unfrozen == 0:
        return nn.Sequential(scale, module).eval(), None
    if unfrozen in ("all", len(backbone.stages)):
        return None, nn.Sequential(scale, module).eval()
    try:
        if isinstance(unfrozen, str):
            frozen, stages = cut(module, unfrozen, before=True)
        elif unfrozen < len(backbone.stages):
            frozen, stages = cut(module, backbone.stages[-unfrozen - 1], before=False)
        else:
            raise ValueError(f"it has {len(backbone.stages)} stages")
    except (ValueError, RuntimeError, TypeError) as error:
        raise UsageError(
            f"unfrozen = {unfrozen!r} does not work with {spec.backbone}: {error}. "
            'Use 0, "all" or another place to cut.'
        ) from error
    return nn.Sequential(scale, frozen).eval(), stages.eval()
