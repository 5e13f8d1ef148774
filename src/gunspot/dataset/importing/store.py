"""The set that is being filled: what it holds, what a new photo is called, and the writing."""

import hashlib
import os
import re
import time
from collections import defaultdict
from pathlib import Path, PurePosixPath

from gunspot.base.errors import ImageError
from gunspot.base.parallel import map_ordered
from gunspot.dataset.importing.batch import Batch
from gunspot.dataset.importing.finder import fold, given_split
from gunspot.dataset.importing.loading import Loaded
from gunspot.dataset.importing.manifest import MANIFEST, Origin, read_origins
from gunspot.dataset.importing.names import ClassFolder
from gunspot.dataset.importing.results import Outcome, Status
from gunspot.media.boxes import format_yolo, label_path
from gunspot.media.images import read_file
from gunspot.media.listing import list_images

CLASS_FOLDERS: tuple[ClassFolder, ...] = ("handgun", "no_handgun")

_MAX_STEM_BYTES = 180
_SECONDS_BETWEEN_COMMITS = 2.0
_UNUSABLE = re.compile(r'[\x00-\x1f/\\<>:"|?*]' if os.name == "nt" else r"[\x00-\x1f/\\]")
# A label file of such a name would be read as the list of class names. Windows reserves the rest.
_RESERVED_STEMS = re.compile(r"classes|labels|con|prn|aux|nul|(com|lpt)\d", re.IGNORECASE)


class Store:
    """Photos are told apart by content, so a second import or a resumed one repeats nothing."""

    def __init__(self, root: Path, scenes: dict[str, str], writes: bool) -> None:
        self._root = root
        self._scenes = scenes
        self._batch = Batch([root / folder for folder in CLASS_FOLDERS]) if writes else None
        self._unrecorded: list[Origin] = []
        self._committed = time.monotonic()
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

    def add(self, loaded: Loaded) -> Outcome:
        """Put the photo in its class folder, unless it is there. End with `commit`."""
        label: ClassFolder = "handgun" if loaded.claim.verdict == "handgun" else "no_handgun"
        held = self.names_by_digest[loaded.digest]
        name = next((name for name in held if _folder(name) == label), None)
        if name is None and held and (loaded.digest, label) in self._once_placed:
            name = held[0]  # Someone moved it to another class, and that stands.
        status: Status = "present" if name else "added"
        warning = loaded.warning
        if name is None:
            if held:
                warning = f"the set also holds it as {held[0]}. Settle its class in review."
            name = self._free_name(label, loaded)
            held.append(name)
        if self._batch:
            # The boxes go first, so that a photo is never in the set without them.
            if loaded.boxes and _folder(name) == label:
                self._batch.add(label_path(self._root / name), format_yolo(loaded.boxes).encode())
            if status == "added":
                self._batch.add(self._root / name, loaded.content)
            self._note_origin(loaded, label, name)
        if time.monotonic() - self._committed > _SECONDS_BETWEEN_COMMITS:
            self.commit()
        path = str(loaded.claim.statement.photo)
        return Outcome(path, status, label, name, len(loaded.boxes), loaded.seconds, warning)

    def commit(self) -> None:
        """After a kill in here, the next import finds the photos by content and records them."""
        if self._batch:
            self._batch.commit()
        if self._unrecorded:
            MANIFEST.append(self._root, self._unrecorded)
        self._unrecorded = []
        self._committed = time.monotonic()

    def _note_origin(self, loaded: Loaded, label: str, name: str) -> None:
        statement = loaded.claim.statement
        source, path = str(statement.photo.source.absolute()), statement.photo.path
        if (loaded.digest, label, source, path) in self._recorded:
            return
        self._recorded.add((loaded.digest, label, source, path))
        if _folder(name) == label:
            self._unrecorded.append(
                Origin(
                    name=name,
                    digest=loaded.digest,
                    source=source,
                    path=path,
                    labelled_by=loaded.claim.labelled_by,
                    labels=statement.names,
                    split=given_split(statement.photo.folder),
                    scene=loaded.scene or self._scenes.get(loaded.digest),
                    seconds=loaded.seconds,
                    credit=statement.credit,
                )
            )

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
        if _stem_key(name) in self._stems or (self._root / name).exists():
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
