"""What each preset, strategy and network searches when the user says nothing."""

from typing import Any

from gunspot.jobs.settings import NetworkName, Preset, RunSettings, TuneSettings
from gunspot.models.backbones import check_backbone_name, network_defaults
from gunspot.search.space import PAPER_GRID, Space

INCEPTION = "inception_v3.tv_in1k"
PAPER_EPOCHS = 200
SCALED_EPOCHS = 30
DEFAULT_TRIALS = 24

_BACKBONES: dict[Preset, str] = {
    "quick": "mobilenetv3_large_100.ra_in1k",
    "default": "convnext_tiny.in12k_ft_in1k",
}
# Linear heads cost next to nothing side by side, so this grid can afford to be wide.
_PRESET_SPACE: dict[str, Any] = {
    "optimizer": ["adam", "adamax", "nadam", "sgd"],
    "schedule": ["constant", "cosine"],
    "batch_size": 64,
    "learning_rate": [0.1, 0.03, 0.01, 0.003, 0.001, 0.0003, 0.0001],
    "layers": 0,
    "epochs": 30,
}
_SAMPLED_SPACE = PAPER_GRID | {"learning_rate": {"min": 1e-5, "max": 0.1, "log": True}}
_STRATEGY_SPACES: dict[str, dict[str, Any]] = {
    "grid": PAPER_GRID,
    "halving": PAPER_GRID,
    "random": _SAMPLED_SPACE,
    "bayes": _SAMPLED_SPACE,
    "paper": PAPER_GRID | {"epochs": PAPER_EPOCHS},
}


def tune_space(settings: TuneSettings) -> Space:
    backbone = settings.backbone or _BACKBONES["quick" if settings.demo else settings.preset]
    if settings.strategy:
        start = _STRATEGY_SPACES[settings.strategy]
    else:
        # A network that brings its own head keeps it.
        own = network_defaults(backbone)
        start = {name: axis for name, axis in _PRESET_SPACE.items() if name not in own}
        if settings.space.keys() & {"width", "activation", "dropout"}:
            start.pop("layers", None)  # They would have no hidden layer to act on.
    return _overridden(start | {"backbone": backbone}, settings)


def study_space(network: NetworkName, full: bool, settings: RunSettings) -> tuple[str, Space]:
    """The name that a network has in every table, and its space."""
    alexnet = ("AlexNet", {"backbone": "alexnet"})
    scaled = ("AlexNet (scaled)", {"backbone": "alexnet_scaled", "epochs": SCALED_EPOCHS})
    networks: dict[NetworkName, tuple[str, dict[str, Any]]] = {
        "inception": ("Inception V3", {"backbone": INCEPTION}),
        "alexnet": alexnet if full else scaled,
        "vgg16": ("VGG-16", {"backbone": "vgg16.tv_in1k"}),
        "inception-scratch": (
            "Inception V3 (random weights)",
            {"backbone": INCEPTION, "pretrained": False, "unfrozen": "all"},
        ),
    }
    name, own = networks[network]
    return settings.space.get("backbone", name), _overridden(
        _STRATEGY_SPACES["paper"] | own, settings
    )


def _overridden(start: dict[str, Any], settings: RunSettings) -> Space:
    epochs = {"epochs": settings.epochs} if settings.epochs else {}
    space = Space.parse(start | epochs | settings.space)
    for backbone in space.choices("backbone"):
        check_backbone_name(backbone)
    return space
