"""The set that is being filled: what it holds, what a new photo is called, and the writing."""

import hashlib
import os
import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from gunspot.base.errors import ImageError
from gunspot.base.files import PARTIAL_SUFFIX, write_bytes
from gunspot.base.parallel import map_ordered
from gunspot.dataset.importing.finder import fold, given_split
from gunspot.dataset.importing.loading import Loaded
from gunspot.dataset.importing.manifest import Origin, read_origins
from gunspot.dataset.importing.names import ClassFolder
from gunspot.dataset.importing.results import Outcome
from gunspot.media.boxes import format_yolo, label_path, write_boxes
from gunspot.media.images import read_file
from gunspot.media.listing import list_images

CLASS_FOLDERS: tuple[ClassFolder, ...] = ("handgun", "no_handgun")

_MAX_STEM_BYTES = 180
_UNUSABLE = re.compile(r'[\x00-\x1f/\\<>:"|?*]' if os.name == "nt" else r"[\x00-\x1f/\\]")
# A label file of such a name would be read as the list of class names. Windows reserves the rest.
_RESERVED_STEMS = re.compile(r"classes|labels|con|prn|aux|nul|(com|lpt)\d", re.IGNORECASE)


@dataclass(frozen=True)
class Placement:
    loaded: Loaded
    outcome: Outcome
    origin: Origin | None
    """`None` if the manifest has it already."""


class Store:
    """Photos are told apart by content, so a second import or a resumed one repeats nothing."""

    def __init__(self, root: Path, scenes: dict[str, str]) -> None:
        self._root = root
        self._scenes = scenes
        origins = read_origins(root)
        self._recorded = {(o.digest, _folder(o.name), o.source, o.path) for o in origins}
        self._once_placed = {(o.digest, _folder(o.name)) for o in origins}
        photos = list_images(root) if root.is_dir() else []
        names = [photo.relative_to(root).as_posix() for photo in photos]
        self._stems = {_stem_key(name) for name in names}
        self.names_by_digest: dict[str, list[str]] = defaultdict(list)
        # Hashed anew, since people rename, move and replace photos between imports.
        for name, digest in zip(names, map_ordered(_digest, photos), strict=True):
            self.names_by_digest[digest].append(name)

    def remove_partial_files(self) -> None:
        for folder in CLASS_FOLDERS:
            for partial in (self._root / folder).glob(f".{'[0-9a-f]' * 12}{PARTIAL_SUFFIX}"):
                partial.unlink()

    def place(self, loaded: Loaded) -> Placement:
        """Decide where the photo goes. Call this from one thread."""
        claim, digest = loaded.claim, loaded.digest
        photo = claim.statement.photo
        label: ClassFolder = "handgun" if claim.verdict == "handgun" else "no_handgun"
        held = self.names_by_digest[digest]
        name = next((name for name in held if _folder(name) == label), None)
        if name is None and held and (digest, label) in self._once_placed:
            name = held[0]  # Someone moved it to another class, and that stands.
        warning = loaded.warning
        is_new = name is None
        if name is None:
            if held:
                warning = f"the set also holds it as {held[0]}. Settle its class in review."
            name = self._free_name(label, loaded)
            held.append(name)
        status = "added" if is_new else "present"
        outcome = Outcome(
            str(photo), status, label, name, len(loaded.boxes), loaded.seconds, warning
        )  # type: ignore[arg-type]
        key = digest, label, str(photo.source.absolute()), photo.path
        if key in self._recorded:
            return Placement(loaded, outcome, None)
        self._recorded.add(key)
        origin = Origin(
            name=name,
            digest=digest,
            source=key[2],
            path=photo.path,
            labelled_by=claim.labelled_by,
            labels=claim.statement.names,
            split=given_split(photo.folder),
            scene=loaded.scene or self._scenes.get(digest),
            seconds=loaded.seconds,
            credit=claim.statement.credit,
        )
        return Placement(loaded, outcome, origin)

    def write(self, placement: Placement) -> None:
        """The boxes go first, so that a photo is never in the set without them."""
        loaded, outcome = placement.loaded, placement.outcome
        path = self._root / str(outcome.name)
        is_in_its_class = _folder(str(outcome.name)) == outcome.label
        if loaded.boxes and is_in_its_class and not label_path(path).exists():
            write_boxes(path, loaded.boxes)
        if outcome.status == "added":
            write_bytes(path, loaded.content)

    def _free_name(self, folder: str, loaded: Loaded) -> str:
        """The photo's own name, unless that, or its label file's name, is taken."""
        own = PurePosixPath(_UNUSABLE.sub("_", loaded.file_name).lstrip(". "))
        stem = own.stem.encode("utf-8", "replace")[:_MAX_STEM_BYTES].decode("utf-8", "ignore")
        stems = [] if _RESERVED_STEMS.fullmatch(stem) else [stem]
        stems += [f"{stem}-{loaded.digest[:length]}" for length in (8, 64)]
        names = [f"{folder}/{stem}{own.suffix}" for stem in stems]
        name = next((name for name in names if self._is_free(name, loaded)), names[-1])
        self._stems.add(_stem_key(name))
        return name

    def _is_free(self, name: str, loaded: Loaded) -> bool:
        if _stem_key(name) in self._stems:
            return False
        # A killed import can leave boxes without their photo. Only that photo may have them.
        boxes = label_path(self._root / name)
        return not boxes.exists() or boxes.read_bytes().split() == _words(loaded)


def _words(loaded: Loaded) -> list[bytes] | None:
    return format_yolo(loaded.boxes).encode().split() or None


def _folder(name: str) -> str:
    return name.partition("/")[0]


def _stem_key(name: str) -> str:
    return fold(os.path.splitext(name)[0])  # noqa: PTH122


def _digest(path: Path) -> str:
    try:
        return hashlib.sha256(read_file(path)).hexdigest()
    except ImageError:
        return ""
