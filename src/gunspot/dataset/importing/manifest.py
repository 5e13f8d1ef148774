"""Where each imported photo came from."""

from collections.abc import Iterable
from pathlib import Path

from pydantic import BaseModel, ConfigDict

from gunspot.dataset.records import RecordFile


class Origin(BaseModel):
    """One photo of the set, as found in one source."""

    model_config = ConfigDict(frozen=True)

    name: str
    """The path below the photo folder, with forward slashes."""
    digest: str
    source: str
    """The folder, archive or file that was imported."""
    path: str
    """The photo or video, within the source."""
    labelled_by: str
    """Which kind of labels gave the class, such as `yolo` or `folders`."""
    labels: tuple[str, ...] = ()
    """What the source called it, or the things in it."""
    split: str | None = None
    scene: str | None = None
    """Shared by photos that are known to belong together."""
    seconds: float | None = None
    """A frame's time in its video."""
    credit: str | None = None
    """The address and licence, where the source gives them."""


MANIFEST = RecordFile("gunspot-sources", 1, Origin)


def read_origins(root: Path) -> list[Origin]:
    return MANIFEST.read(root)


def read_scenes(root: Path) -> dict[str, str]:
    """A scene for each frame of a video and each Roboflow twin, by SHA-256 of its file."""
    return scenes_of(read_origins(root))


def scenes_of(origins: Iterable[Origin]) -> dict[str, str]:
    return {origin.digest: origin.scene for origin in origins if origin.scene}
