"""The class of each photo, from the names of its folders."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from gunspot.base.errors import GunspotError, UsageError
from gunspot.media.listing import list_images

Split = Literal["train", "val", "test"]
SPLITS: tuple[Split, ...] = ("train", "val", "test")
SPLIT_FOLDERS: dict[str, Split] = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation"), "val"),
    **dict.fromkeys(("test", "testing"), "test"),
}

_HANDGUN_WORDS = {"handgun", "pistol", "revolver"}
_WEAPON_WORDS = {"gun", "firearm", "weapon", "armed"}
_YES_WORDS = {"true", "1", "yes", "positive", "pos"}
_NO_WORDS = {"no", "not", "non", "without", "none", "negative", "neg", "false", "free", "absent"}
# "Toy gun" and "machine gun" name other things, so only these words may stand beside the noun.
_FILLER_WORDS = {"with", "has", "image", "photo", "picture", "class", "real", "and", "or"}
_OTHER_THINGS = {"toy", "fake", "replica", "airsoft", "water", "machine", "long", "shot", "glue"}
_OTHER_CLASSES = {"0", "other", "background", "unarmed", "knife", "knive", "rifle", "phone"}


@dataclass(frozen=True)
class LabelledFile:
    path: Path
    name: str
    """The path below the photo folder, with forward slashes."""
    folder: str
    """The class folder's name."""
    given_split: Split | None


def list_labelled(root: Path) -> tuple[list[LabelledFile], list[Path]]:
    """The photos in `root/[split/]class/...`, and those that lie outside any class folder."""
    if not root.is_dir():
        problem = "is not a folder" if root.exists() else "does not exist"
        raise UsageError(f"{root} {problem}. Give a folder that holds one folder per class.")
    labelled, loose = [], []
    spellings: dict[tuple[str, ...], str] = {}
    for path in list_images(root):
        parts = path.relative_to(root).parts
        folder, split = _class_and_split(parts[:-1])
        if folder is None:
            loose.append(path)
        else:
            # train/Handgun and test/handgun are one class.
            folder = spellings.setdefault(_words(folder) or (folder,), folder)
            labelled.append(LabelledFile(path, "/".join(parts), folder, split))
    if not labelled:
        raise GunspotError(
            f"{root}: no photos in class folders. Put them in one folder per class, "
            "such as handgun/ and no_handgun/."
        )
    return labelled, loose


def positive_folders(folders: Collection[str], named: Sequence[str] = ()) -> frozenset[str]:
    """The folders of handguns: those `named` by the user, or else those whose names say so."""
    listing = ", ".join(sorted(folders))
    for name in named:
        if not matching_folders(folders, [name]):
            raise UsageError(f"--positive {name!r} is none of the class folders: {listing}.")
    found = matching_folders(folders, named) if named else recognise_positive(folders)
    if not found:
        raise UsageError(
            f"It is unclear which of these folders hold handguns: {listing}. "
            "Name them with --positive FOLDER (repeat it for several)."
        )
    return found


def matching_folders(folders: Collection[str], names: Sequence[str]) -> frozenset[str]:
    """The folders that `names` name, whatever the case, separators or Unicode form."""
    wanted = {_words(name) or (name,) for name in names}
    return frozenset(folder for folder in folders if (_words(folder) or (folder,)) in wanted)


def recognise_positive(folders: Collection[str]) -> frozenset[str]:
    """The folders whose names say "handgun", or none where the names leave a doubt."""
    meanings = {folder: _meaning(folder) for folder in folders}
    found = set(meanings.values()) - {"other"}
    if "1" in folders and set(folders) - {"0", "1", "-1"}:
        found.discard("yes")  # Numbered classes: 1 is just one of them.
    if len(found) != 1 or found == {"unclear"}:
        return frozenset()
    return frozenset(folder for folder, meaning in meanings.items() if meaning in found)


def names_no_handgun(folder: str) -> bool:
    """Whether the name rules handguns out, as `no_gun` and `knives` do and `pistolas` does not."""
    return (
        bool(_nouns(folder) & (_NO_WORDS | _OTHER_THINGS | _OTHER_CLASSES))
        and _meaning(folder) == "other"
    )


def _nouns(folder: str) -> set[str]:
    known = _YES_WORDS | _FILLER_WORDS
    singular = (word if word in known else word.removesuffix("s") for word in _words(folder))
    return set(" ".join(singular).replace("hand gun", "handgun").split()) - _FILLER_WORDS


def _meaning(folder: str) -> Literal["handgun", "weapon", "yes", "other", "unclear"]:
    words = _nouns(folder)
    if words & (_NO_WORDS | _OTHER_THINGS):
        return "other"
    if not words & (_HANDGUN_WORDS | _WEAPON_WORDS):
        return "yes" if words and words <= _YES_WORDS else "other"
    words = {word for word in words - _YES_WORDS if not word.isdigit()}
    if not words <= _HANDGUN_WORDS | _WEAPON_WORDS:
        return "unclear"
    return "handgun" if words & _HANDGUN_WORDS else "weapon"


def _words(name: str) -> tuple[str, ...]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", name))
    return tuple(re.findall(r"(?:^-)?\d+|[^\W\d_]+|\+", spaced.casefold()))


def _class_and_split(folders: Sequence[str]) -> tuple[str | None, Split | None]:
    """Read `split/class`, `class/split` or `class` from the folders above a photo."""
    splits = [SPLIT_FOLDERS.get(folder.lower()) for folder in folders[:2]]
    if splits and splits[0]:
        return (folders[1] if len(folders) > 1 else None), splits[0]
    return (folders[0] if folders else None), (splits[1] if len(splits) > 1 else None)
