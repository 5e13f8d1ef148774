"""What is trained for a detector when the user says nothing."""

from gunspot.base.errors import UsageError
from gunspot.jobs.presets import MOBILENET, Table, overridden
from gunspot.jobs.settings import Preset, TuneSettings
from gunspot.search.space import Space

_DETECTOR: Table = {
    "backbone": MOBILENET,
    "train_batch_norm": True,
    "layers": 1,
    "width": 96,
    "choose_by": "loss",
    "optimizer": "adam",
    "schedule": "one_cycle",
    "batch_size": 32,
    "learning_rate": 0.002,
    "stage_rate": 0.25,
    "weight_decay": 0.05,
}
_DETECTOR_EPOCHS: dict[Preset, int] = {"quick": 4, "default": 30, "best": 120}
_ADAPTING: Table = {"learning_rate": 0.0005, "stage_rate": 1}
_NOT_FOR_DETECTORS = (
    *("size", "read_size", "resample", "pooling", "standardize", "sample", "unfrozen"),
    *("keep_top", "batch_norm_first", "augment", "activation", "dropout"),
)


def detector_space(settings: TuneSettings, inherited: Table) -> Space:
    """`inherited` is what the model that it starts from fixes."""
    if settings.strategy in ("paper", "race"):
        raise UsageError(f"--strategy {settings.strategy} is for classifiers.")
    if unfit := [name for name in settings.space if name in _NOT_FOR_DETECTORS]:
        raise UsageError(f"[space] {unfit[0]} has no meaning for a detector.")
    chosen = {"backbone": settings.backbone} if settings.backbone else {}
    for name, value in (chosen | settings.space).items():
        if inherited.get(name, value) != value:
            raise UsageError(f"--from fixes {name} at {inherited[name]}, so it cannot be {value}.")
    start = _DETECTOR | {"epochs": _DETECTOR_EPOCHS[settings.preset]}
    if settings.strategy:
        start["learning_rate"] = [0.004, 0.002, 0.001]
    elif "width" in inherited:
        start |= _ADAPTING
    return overridden(start | chosen | inherited, settings)
