"""What there is to watch: the config's cameras, and those named in the call."""

import os
import re
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Literal

from gunspot.base.errors import UsageError
from gunspot.base.files import AnyPath, typed_path
from gunspot.media.listing import is_video, walk_files
from gunspot.watching.addresses import is_url, shown, usable
from gunspot.watching.config import CameraSettings, SiteConfig

_SCHEMES = ("rtsp", "rtsps", "http", "https")
_WEBCAM = re.compile(r"(?:webcam:(.+))|(\d{1,2})|(/dev/(?:video\d+|v4l/.+))")


@dataclass(frozen=True)
class Source:
    name: str
    kind: Literal["file", "stream", "webcam"]
    address: str = field(repr=False)
    shown: str
    """The address, fit for logs, events and pages."""
    settings: CameraSettings


def gather_sources(named: Iterable[AnyPath], config: SiteConfig) -> list[Source]:
    sources = [
        _source(name, settings, config.base, f"[cameras.{name}] ")
        for name, settings in config.cameras.items()
    ]
    taken = {source.name.lower() for source in sources}
    for text in dict.fromkeys(each_video(named)):
        settings = CameraSettings.model_construct(url=text, **config.rules.model_dump())
        plain = shown(text).partition("://")[2] if is_url(text) else Path(text).stem
        stem = re.sub(r"[^A-Za-z0-9-]+", "_", plain).strip("_")[:56] or "camera"
        names = (f"{stem}-{number}" if number > 1 else stem for number in count(1))
        name = next(name for name in names if name.lower() not in taken)
        taken.add(name.lower())
        sources.append(_source(name, settings, Path(), ""))
    return sources


def each_video(named: Iterable[AnyPath]) -> Iterator[str]:
    """Each folder is replaced by its videos."""
    for text in (os.fspath(one) for one in named):
        if not text:
            raise UsageError("A source is empty. Is a variable in the command not set?")
        if not os.path.isdir(text):  # noqa: PTH112  Path.is_dir raises on a name that is too long.
            yield text
        elif videos := [str(path) for path in walk_files(Path(text)) if is_video(path)]:
            yield from videos
        else:
            raise UsageError(f"{text} holds no videos.")


def _source(name: str, settings: CameraSettings, base: Path, where: str) -> Source:
    text = settings.url.strip()
    path = typed_path(settings.url, base)
    if os.path.isfile(path):  # noqa: PTH113
        return Source(name, "file", str(path), str(path) if where else settings.url, settings)
    address = usable(text)
    if is_url(address):
        if address.partition("://")[0] not in _SCHEMES:
            raise UsageError(f"{where}{shown(text)}: a stream starts with rtsp:// or http(s)://.")
        return Source(name, "stream", address, shown(text), settings)
    if webcam := _WEBCAM.fullmatch(address):
        device = next(filter(None, webcam.groups()))
        return Source(name, "webcam", _device(device), address, settings)
    # It fails when it is read, like any unreadable file. It may be a mistyped URL with a password.
    return Source(name, "file", str(path), shown(text) if ":" in text else text, settings)


def _device(name: str) -> str:
    if sys.platform == "win32":
        return f"video={name}"
    return f"/dev/video{name}" if name.isdigit() and sys.platform == "linux" else name
