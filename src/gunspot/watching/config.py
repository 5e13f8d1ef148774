"""A site's TOML file: its cameras, their rules, and where alarms go."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal

from platformdirs import user_data_dir
from pydantic import AfterValidator, Field, field_validator

from gunspot.base.errors import UsageError
from gunspot.base.files import AnyPath, typed_path
from gunspot.base.settings import Kind, Settings, checked, read_toml
from gunspot.media.boxes import Box
from gunspot.media.quantities import OneOrMore, Seconds
from gunspot.watching.schedule import Period

MAX_CAMERAS = 256
NAME = r"[A-Za-z0-9_-]{1,64}"

ChangeType = Literal["new", "update", "end"]


def _fractions(values: tuple[float, ...]) -> tuple[float, ...]:
    if not all(0 <= value <= 1 for value in values):
        raise ValueError("give fractions of the picture's width and height from 0 to 1, not pixels")
    return values


def _has_area(corners: tuple[float, ...]) -> Box:
    if not Box(*corners).area:
        raise ValueError("a box is left, top, right, bottom")
    return Box(*corners)


def _topic(text: str) -> str:
    if not re.fullmatch(rf"{NAME}(/{NAME})*", text):
        raise ValueError("use letters, digits, _ and -, with / between levels")
    return text


Point = Annotated[tuple[float, float], AfterValidator(_fractions)]
Polygon = Annotated[tuple[Point, ...], Field(min_length=3, max_length=200)]
Corners = Annotated[
    tuple[float, float, float, float], AfterValidator(_fractions), AfterValidator(_has_area)
]
Topic = Annotated[str, AfterValidator(_topic)]


class Rules(Settings):
    """At the top of the file they hold for every camera that does not set its own."""

    threshold: float | None = Field(None, gt=0, le=1)
    confirm: Seconds = Field(0.5, ge=0, le=60)
    cooldown: Seconds = Field(10, ge=1, le=3600)
    armed: Annotated[tuple[str, ...], OneOrMore] | None = None

    @field_validator("armed")
    @classmethod
    def _readable(cls, texts: tuple[str, ...] | None) -> tuple[str, ...] | None:
        for text in texts or ():
            Period.parse(text)
        return texts


class CameraSettings(Rules):
    url: str = Field(repr=False, min_length=1, coerce_numbers_to_str=True)
    zones: dict[str, Polygon] = Field(default_factory=dict, max_length=32)
    mutes: tuple[Corners, ...] = ()
    transport: Literal["tcp", "udp", "udp_multicast", "http", "https"] = "tcp"


class MqttSettings(Settings):
    host: str = Field(repr=False)
    port: int | None = Field(None, gt=0, lt=2**16)
    username: str | None = Field(None, coerce_numbers_to_str=True)
    password: str | None = Field(None, repr=False, coerce_numbers_to_str=True)
    tls: bool = False
    ca_file: str | None = None
    prefix: Topic = "gunspot"
    discovery: bool = True
    discovery_prefix: Topic = "homeassistant"

    @field_validator("host")
    @classmethod
    def _bare(cls, host: str) -> str:
        if not re.fullmatch(r"[\w-]{1,63}(\.[\w-]{1,63})*\.?|[\da-fA-F]*:[\da-fA-F]*:\S*", host):
            raise ValueError("give a name or an IP address alone. The port has a key of its own")
        return host


class WebhookSettings(Settings):
    url: str = Field(repr=False)
    headers: dict[str, str] = Field(default_factory=dict, repr=False)
    types: Annotated[tuple[ChangeType, ...], OneOrMore] = ("new", "update", "end")


class ServerSettings(Settings):
    host: str = "127.0.0.1"
    port: int = 8470
    token: str | None = Field(None, repr=False)
    cert: str | None = None
    key: str | None = None
    max_upload_megabytes: float = Field(32, gt=0, le=512)


class _File(Rules):
    model: str | None = None
    site: str | None = None
    max_days: float = Field(30, gt=0)
    max_gigabytes: float = Field(2, gt=0)
    cameras: Any = Field(default_factory=dict, repr=False)
    mqtt: Any = Field(None, repr=False)
    webhooks: Any = Field((), repr=False)
    server: Any = Field(default_factory=dict, repr=False)


@dataclass(frozen=True)
class SiteConfig:
    folder: Path
    """Where events and the site's data set are kept."""
    base: Path
    """What the file's relative paths start from."""
    model: str | None
    rules: Rules
    max_days: float
    max_gigabytes: float
    cameras: Mapping[str, CameraSettings] = field(default_factory=dict)
    mqtt: MqttSettings | None = None
    webhooks: tuple[WebhookSettings, ...] = ()
    server: ServerSettings = field(default_factory=ServerSettings)

    def path(self, named: str | None) -> Path | None:
        return None if named is None else typed_path(named, self.base)


def read_config(
    config: AnyPath | None, site: AnyPath | None = None, threshold: float | None = None
) -> SiteConfig:
    """`site` and `threshold` override the file."""
    where, base = f"{config}: ", Path(config or "").parent
    file = checked(_File, read_toml(Path(config)) if config else {}, where)
    forced = (
        {}
        if threshold is None
        else checked(Rules, {"threshold": threshold}).model_dump(exclude_unset=True)
    )
    rules = file.model_dump(include=set(Rules.model_fields)) | forced
    if not isinstance(file.cameras, dict) or len(file.cameras) > MAX_CAMERAS:
        raise UsageError(f"{where}give each of at most {MAX_CAMERAS} cameras as [cameras.NAME].")
    if not all(re.fullmatch(NAME, name) for name in file.cameras):
        raise UsageError(f"{where}name each camera with the letters A to Z, digits, _ and - alone.")
    if len({name.lower() for name in file.cameras}) < len(file.cameras):
        raise UsageError(f"{where}two cameras' names differ only in case.")

    def table(kind: type[Kind], values: Any, name: str, *, camera: bool = False) -> Kind:
        if not isinstance(values, dict):
            raise UsageError(f"{where}{name} must be a table, with its keys on the lines below it.")
        return checked(kind, rules | values | forced if camera else values, f"{where}{name} ")

    webhooks = file.webhooks if isinstance(file.webhooks, list | tuple) else [file.webhooks]
    own_folder = typed_path(file.site or f"{Path(config).stem}-site", base) if config else None
    model = file.model and str(typed_path(file.model, base))
    usual_folder = typed_path(os.environ.get("GUNSPOT_SITE") or user_data_dir("gunspot"))
    return SiteConfig(
        Path(site or own_folder or usual_folder),
        base,
        None if file.model == "packaged" else model,
        Rules(**rules),
        file.max_days,
        file.max_gigabytes,
        {
            name: table(CameraSettings, values, f"[cameras.{name}]", camera=True)
            for name, values in file.cameras.items()
        },
        None if file.mqtt is None else table(MqttSettings, file.mqtt, "[mqtt]"),
        tuple(table(WebhookSettings, values, "[[webhooks]]") for values in webhooks),
        table(ServerSettings, file.server, "[server]"),
    )
