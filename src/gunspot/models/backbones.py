"""Backbones by name: any of timm's, the paper's AlexNet, and those that users register."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from torch import nn

from gunspot.base.errors import GunspotError, UsageError
from gunspot.base.progress import log
from gunspot.base.settings import unknown
from gunspot.models.alexnet import alexnet
from gunspot.models.spec import NetworkSpec

_LARGEST_DEFAULT_SIZE = 384
_USUAL_SIZE = 224


@dataclass(frozen=True)
class Backbone:
    """A module from scaled images (photos, 3, size, size) to features (photos, any width)."""

    module: nn.Module
    size: int
    mean: tuple[float, float, float] = (0.0, 0.0, 0.0)
    """With `std`, scales pixels that lie in 0 to 1."""
    std: tuple[float, float, float] = (1.0, 1.0, 1.0)
    stages: tuple[str, ...] = ()
    """The name of the last module of each stage, for `unfrozen = N`."""


@dataclass(frozen=True)
class _Registered:
    build: Callable[[NetworkSpec], Backbone]
    defaults: Mapping[str, Any] = field(default_factory=dict)


_REGISTERED: dict[str, _Registered] = {}


def register_network(name: str, build: Callable[[NetworkSpec], Backbone], **defaults: Any) -> None:
    """Make `name` usable as a backbone. `defaults` are trial settings that suit it."""
    _REGISTERED[name] = _Registered(build, defaults)


def network_defaults(name: str) -> Mapping[str, Any]:
    return _REGISTERED[name].defaults if name in _REGISTERED else {}


def build_backbone(spec: NetworkSpec) -> Backbone:
    """Random weights come from PyTorch's global generator, which the caller seeds."""
    registered = _REGISTERED.get(spec.backbone)
    return registered.build(spec) if registered else _from_timm(spec)


def check_backbone_name(name: str) -> None:
    if name not in _REGISTERED:
        _timm_config(name)


def _timm_config(name: str) -> Any:
    try:
        import timm  # It takes seconds to import, and a search on cached features never needs it.
    except RuntimeError as error:
        raise GunspotError(
            f"timm cannot be imported: {error}. Install torch and torchvision together, from one "
            "source, since a CPU build of one does not work with a CUDA build of the other."
        ) from error
    try:
        config = timm.get_pretrained_cfg(name.removeprefix("timm/"))
    except RuntimeError:
        config = None
    if config is None:
        names = [*timm.list_pretrained(), *timm.list_models(), *_REGISTERED]
        message = unknown("backbone", name, names).split(" (choose from")[0]
        raise UsageError(f"{message}. Names are listed at https://huggingface.co/timm.")
    return config


def _from_timm(spec: NetworkSpec) -> Backbone:
    config = _timm_config(spec.backbone)
    import timm

    own_size = config.input_size[-1]
    size = spec.size or (own_size if own_size <= _LARGEST_DEFAULT_SIZE else _USUAL_SIZE)
    options: dict[str, Any] = {} if spec.keep_top else {"num_classes": 0}
    if config.fixed_input_size:
        options["img_size"] = size
    if spec.pretrained:
        # Or older releases of timm read the file of a ViT or a BiT as Google's own format.
        file = _weights_file(spec.backbone, config)
        options["pretrained_cfg_overlay"] = {"file": file, "custom_load": False}
    name = spec.backbone.removeprefix("timm/")
    module: Any = timm.create_model(name, pretrained=spec.pretrained, exportable=True, **options)
    stages = tuple(stage["module"] for stage in getattr(module, "feature_info", ()))
    if spec.keep_top:
        module.get_classifier().requires_grad_(False)
    return Backbone(module, size, tuple(config.mean), tuple(config.std), stages)


def _weights_file(name: str, config: Any) -> str:
    """Ask for safetensors by name, since timm by itself would fall back on a pickle."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    if not config.hf_hub_id:
        raise UsageError(f"The backbone {name} has no pretrained weights on huggingface.co.")
    if isinstance(cached := try_to_load_from_cache(config.hf_hub_id, "model.safetensors"), str):
        return cached
    log.info("Downloading the weights of %s", name)
    try:
        return hf_hub_download(config.hf_hub_id, "model.safetensors")
    except Exception as error:  # The hub's client lets the errors of its HTTP library through.
        cause = (str(error).strip() or type(error).__name__).splitlines()[0]
        raise GunspotError(
            f"The weights of {name} could not be downloaded from huggingface.co/"
            f"{config.hf_hub_id}: {cause} They are needed once; check the network and run again."
        ) from error


def _alexnet(spec: NetworkSpec, size: int, **layout: Any) -> Backbone:
    module = alexnet(batch_norm_first=spec.batch_norm_first, **layout)
    return Backbone(module, spec.size or size, stages=tuple(f"conv{n}" for n in range(1, 6)))


_FROM_SCRATCH = {"pretrained": False, "unfrozen": "all", "layers": 2}
register_network("alexnet", partial(_alexnet, size=227), **_FROM_SCRATCH, width=4096)
register_network(
    "alexnet_classic", partial(_alexnet, size=227, classic=True), **_FROM_SCRATCH, width=4096
)
register_network(
    "alexnet_scaled", partial(_alexnet, size=67, narrowing=4), **_FROM_SCRATCH, width=1024
)
