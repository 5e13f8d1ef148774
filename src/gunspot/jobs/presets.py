"""What each preset and strategy searches for a classifier when the user says nothing."""

from dataclasses import dataclass, replace
from typing import Any

from gunspot.jobs.settings import Preset, RunSettings, TuneSettings
from gunspot.models.backbones import check_backbone_name, network_defaults
from gunspot.search.space import PAPER_GRID, Space

INCEPTION = "inception_v3.tv_in1k"
MOBILENET = "mobilenetv3_large_100.ra_in1k"
CONVNEXT = "convnext_tiny.in12k_ft_in1k"
EFFICIENTNET = "tf_efficientnetv2_s.in21k_ft_in1k"
DINO = "vit_small_patch14_dinov2.lvd142m"
PAPER_EPOCHS = 200
DEFAULT_TRIALS = 24

Table = dict[str, Any]


@dataclass(frozen=True)
class Recipe:
    screen: Space
    experts: tuple[Space, ...]
    """The most useful first, since a time limit drops them from the end."""
    photos_per_core: int
    """How many photos the experts can take within the preset's time."""
    least_share: float
    most_trained: int
    """The activations of the experts' training photos are held in memory."""


# Validation accuracy moves in whole photos, and picks lucky epochs. Loss is steady.
HEAD: Table = {
    "standardize": True,
    "choose_by": "loss",
    "optimizer": "adam",
    "schedule": "cosine",
    "batch_size": 64,
    "learning_rate": [0.003, 0.001, 0.0003, 0.0001],
    "weight_decay": [0.1, 1, 10],
    "layers": 0,
    "epochs": 20,
}
_PEAK: Table = HEAD | {
    "pooling": "peak",
    "layers": 1,
    "width": 32,
    "batch_size": 32,
    "learning_rate": [0.004, 0.002],
    "weight_decay": 1,
    "epochs": 8,
}
_SINGLE_BACKBONES: dict[Preset, str] = {"quick": MOBILENET, "default": CONVNEXT, "best": DINO}
_SAMPLED_SPACE = PAPER_GRID | {"learning_rate": {"min": 1e-5, "max": 0.1, "log": True}}
STRATEGY_SPACES: dict[str, Table] = {
    "grid": PAPER_GRID,
    "halving": PAPER_GRID,
    "random": _SAMPLED_SPACE,
    "bayes": _SAMPLED_SPACE,
    "paper": PAPER_GRID | {"epochs": PAPER_EPOCHS},
}


def _recipe(read_size: int, *tables: Table, **sizes: Any) -> Recipe:
    screen, *experts = (Space.parse(table | {"read_size": read_size}) for table in tables)
    return Recipe(screen, tuple(experts), **sizes)


_SCREEN = HEAD | {"backbone": MOBILENET}
_LIGHT_EXPERT = HEAD | {"backbone": EFFICIENTNET, "size": 224}
RECIPES: dict[Preset, Recipe] = {
    "quick": _recipe(
        224,
        # A second spent on the expert gains more than one spent on the screen's training.
        _SCREEN | {"sample": 1300},
        _LIGHT_EXPERT,
        photos_per_core=113,
        least_share=0.08,
        most_trained=4000,
    ),
    "default": _recipe(
        336,
        _SCREEN,
        _PEAK | {"backbone": DINO, "size": 336},
        _LIGHT_EXPERT,
        photos_per_core=975,
        least_share=0.15,
        most_trained=3000,
    ),
    "best": _recipe(
        448,
        _SCREEN,
        _PEAK | {"backbone": DINO, "size": 448},
        _PEAK | {"backbone": EFFICIENTNET, "size": 320},
        _PEAK | {"backbone": CONVNEXT, "size": 288},
        photos_per_core=1700,
        least_share=0.3,
        most_trained=3000,
    ),
}


def tune_recipe(settings: TuneSettings) -> Recipe | None:
    """The preset's cascade, unless the user has chosen what to search."""
    if settings.backbone or settings.strategy or settings.space:
        return None
    recipe = RECIPES["quick" if settings.demo else settings.preset]
    screen, *experts = (
        overridden({**space.fixed, **space.axes}, settings)
        for space in (recipe.screen, *recipe.experts)
    )
    # Drawings are too easy to be worth a second download.
    return replace(recipe, screen=screen, experts=() if settings.demo else tuple(experts))


def tune_space(settings: TuneSettings) -> Space:
    """The space of a search for a single network."""
    backbone = settings.backbone or _SINGLE_BACKBONES["quick" if settings.demo else settings.preset]
    if settings.strategy in STRATEGY_SPACES:
        start = STRATEGY_SPACES[settings.strategy]
    else:
        # A network that brings its own head keeps it.
        own = network_defaults(backbone)
        base = _PEAK if settings.space.get("pooling") == "peak" else HEAD
        start = {name: axis for name, axis in base.items() if name not in own}
        if base is HEAD and settings.space.keys() & {"width", "activation", "dropout"}:
            start.pop("layers", None)  # They would have no hidden layer to act on.
        if "unfrozen" in own or "unfrozen" in settings.space:
            # Decay that suits a head would erase the stages, and their features move anyway.
            start = {
                k: axis for k, axis in start.items() if k not in ("weight_decay", "standardize")
            }
    return overridden(start | {"backbone": backbone}, settings)


def overridden(start: Table, settings: RunSettings) -> Space:
    epochs = {"epochs": settings.epochs} if settings.epochs else {}
    space = Space.parse(start | epochs | settings.space)
    for backbone in space.choices("backbone"):
        check_backbone_name(backbone)
    return space
