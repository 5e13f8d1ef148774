"""The settings of `tune` and `reproduce`: from a TOML file, overridden by what the caller gives."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from pydantic import Field, model_validator

from gunspot.base.errors import UsageError
from gunspot.base.files import AnyPath
from gunspot.base.settings import Settings, checked, read_toml
from gunspot.media.quantities import Duration, OneOrMore, Share
from gunspot.search.paper import PaperOptions
from gunspot.search.space import MAX_TRIALS, Space
from gunspot.train.trial import Trial

Strategy = Literal["paper", "grid", "random", "bayes", "halving", "race"]
Preset = Literal["quick", "default", "best"]
NetworkName = Literal["inception", "alexnet", "vgg16", "inception-scratch"]


class Aim(Settings):
    """What the threshold is chosen for. With neither, it is a score of one half."""

    max_false_alarms: Share = None
    min_recall: Share = None

    @model_validator(mode="after")
    def _one_aim(self) -> "Aim":
        if self.max_false_alarms and self.min_recall:
            raise ValueError("one threshold serves max_false_alarms or min_recall, not both")
        return self


class RunSettings(Settings):
    seeds: int = Field(1, ge=1, le=100)
    seed: int = Field(0, ge=0, le=2**32 - 101)
    """The first seed of training, and the seed of the search."""
    split_seed: int = Field(0, ge=0)
    positive: Annotated[tuple[str, ...], OneOrMore] = ()
    epochs: int | None = Field(None, ge=1, le=10000)
    space: dict[str, Any] = Field(default_factory=dict)
    paper: PaperOptions = PaperOptions()

    @property
    def seed_list(self) -> list[int]:
        return list(range(self.seed, self.seed + self.seeds))


class TuneSettings(RunSettings, Aim):
    task: Literal["classify", "detect"] = "classify"
    start_from: str | None = None
    teacher: str | None = None
    preset: Preset = "default"
    backbone: str | None = None
    strategy: Strategy | None = None
    """None is the preset's own search."""
    trials: int | None = Field(None, ge=1, le=MAX_TRIALS)
    demo: bool = False
    time_limit: Duration = None


class ReproduceSettings(RunSettings):
    networks: Annotated[tuple[NetworkName, ...], OneOrMore, Field(min_length=1)] = (
        "inception",
        "alexnet",
    )
    full: bool | None = None
    """Full-size AlexNet. None means: where there is a GPU."""


Kind = TypeVar("Kind", bound=RunSettings)


def gather(kind: type[Kind], config: AnyPath | None, given: Mapping[str, Any]) -> Kind:
    """Join and check the settings. A value of None in `given` means that it was not given."""
    from_file = {} if config is None else read_toml(Path(config))
    _check(kind, from_file, f"{config}: ")
    chosen = {name: value for name, value in given.items() if value is not None}
    settings = _check(kind, chosen, "")
    # A flag also overrides the file's [space] entry of the same name.
    from_space = {
        name: axis for name, axis in from_file.get("space", {}).items() if name not in chosen
    }
    return checked(kind, from_file | chosen | {"space": from_space | settings.space})


def _check(kind: type[Kind], values: Mapping[str, Any], where: str) -> Kind:
    if misplaced := [
        name for name in values if name in Trial.model_fields and name not in kind.model_fields
    ]:
        raise UsageError(f"{where}{misplaced[0]} belongs in the [space] table.")
    if isinstance(values.get("paper"), dict):
        checked(PaperOptions, values["paper"], f"{where}[paper] ")
    settings = checked(kind, values, where)
    Space.parse(settings.space, f"{where}[space] ")
    if twice := [name for name in settings.space if name in values]:
        raise UsageError(f"{where}{twice[0]} is set both by itself and in [space]. Keep one.")
    return settings
