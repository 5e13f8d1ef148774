"""A backbone cut into a frozen trunk and the stages that train with the head."""

import copy
import hashlib
from collections.abc import Sequence
from functools import cached_property

import torch
from torch import Tensor, nn
from torch.nn import functional

from gunspot.base.errors import UsageError
from gunspot.media.preprocess import Preprocessing
from gunspot.models.backbones import Backbone, build_backbone
from gunspot.models.cells import expose_cells
from gunspot.models.cut import cut
from gunspot.models.graph import blank_pixels, to_onnx
from gunspot.models.head import Heads, PeakHeads
from gunspot.models.spec import HeadShape, NetworkSpec
from gunspot.models.tail import Standardize, Tail


class Scale(nn.Module):
    """8-bit pixels (photos, height, width, 3) -> what the backbone takes, channels-last."""

    gain: Tensor
    offset: Tensor

    def __init__(self, backbone: Backbone, resize: bool = False) -> None:
        super().__init__()
        self._size = (backbone.size, backbone.size) if resize else None
        # One value for all channels, where that will do, is ten times faster to apply.
        mean, std = (
            torch.tensor(v[:1] if len(set(v)) == 1 else v).view(1, -1, 1, 1)
            for v in (backbone.mean, backbone.std)
        )
        self.register_buffer("gain", 1 / (255 * std))
        self.register_buffer("offset", -mean / std)

    def forward(self, pixels: Tensor) -> Tensor:
        images = pixels.permute(0, 3, 1, 2).float()
        if self._size:
            images = functional.interpolate(images, self._size, mode="bilinear")
        return images * self.gain + self.offset

    def extra_repr(self) -> str:
        return f"size={self._size}" if self._size else ""


class Network:
    """`trunk` is None where everything trains, and `stages` is None where only the head does."""

    def __init__(self, spec: NetworkSpec, seed: int = 0, *, mapped: bool = False) -> None:
        """With `mapped`, it gives its cells too if it has any, even where its head needs none."""
        backbone = seeded_backbone(spec, seed)
        self.spec = spec
        self.size, self._mapped = backbone.size, mapped
        self.preprocessing = Preprocessing(spec.read_size or backbone.size, spec.resample)
        by_photo = _cells(spec, backbone) if mapped or spec.pooling == "peak" else None
        if mapped and by_photo is None:
            backbone = seeded_backbone(spec, seed)  # The attempt may have left it changed.
        self.has_cells = by_photo is not None
        self.trunk, self.stages = _divide(spec, backbone)
        self._by_photo = by_photo if self.stages is not None else None
        if by_photo and self.trunk is not None and self.stages is None:
            self.trunk.append(by_photo)

    @cached_property
    def features(self) -> int:
        """The width of the head's input."""
        parts = nn.Sequential(*(part for part in (self.trunk, self.stages) if part is not None))
        try:
            with torch.no_grad():
                return parts(blank_pixels(self.preprocessing.size)).shape[-1]
        except (RuntimeError, AssertionError) as error:
            raise UsageError(
                f"{self.spec.backbone} cannot take {self.size} pixels: {error}"
            ) from error

    @cached_property
    def trunk_key(self) -> str:
        """A hash of all that the trunk's output depends on, but for the photo."""
        digest = hashlib.sha256(repr((self.preprocessing, self.trunk)).encode())
        for name, value in self.trunk.state_dict().items() if self.trunk is not None else ():
            digest.update(name.encode())
            digest.update(value.contiguous().numpy().tobytes())
        return digest.hexdigest()

    @cached_property
    def trunk_graph(self) -> bytes:
        assert self.trunk is not None
        return to_onnx(self.trunk, self.preprocessing.size)

    def tail(self, shape: HeadShape, dropout: Sequence[float], seed: int) -> Tail:
        """A fresh tail for as many trials as `dropout` has entries."""
        kind = PeakHeads if self.spec.pooling == "peak" else Heads
        heads = kind(self.features, shape, dropout, seed)
        standardize = Standardize(self.features) if self.spec.standardize else None
        if standardize and isinstance(heads, Heads):
            heads.silence()
        if self.stages is None:
            return Tail(heads, standardize=standardize)
        if self.trunk is None and not self.spec.pretrained:
            # Each seed has its own random weights.
            stages = Network(self.spec, seed, mapped=self._mapped).stages
        else:
            stages = copy.deepcopy(self.stages)
        freeze_norm = self.spec.pretrained and not self.spec.train_batch_norm
        tail = Tail(heads, stages, self._by_photo, standardize, freeze_norm=freeze_norm)
        return tail.to(memory_format=torch.channels_last)


def seeded_backbone(spec: NetworkSpec, seed: int) -> Backbone:
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        return build_backbone(spec)


def _cells(spec: NetworkSpec, backbone: Backbone) -> nn.Module | None:
    try:
        return expose_cells(backbone.module, backbone.size)
    except ValueError as error:
        if spec.pooling == "peak":
            message = f'pooling = "peak" does not work with {spec.backbone}: {error}.'
            raise UsageError(message) from error
        return None


def _divide(spec: NetworkSpec, backbone: Backbone) -> tuple[nn.Sequential | None, nn.Module | None]:
    scale = Scale(backbone, resize=spec.read_size not in (None, backbone.size))
    module, unfrozen = backbone.module.eval(), spec.unfrozen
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
