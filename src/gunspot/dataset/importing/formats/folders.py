"""Class folders, however deep an archive has wrapped them."""

from collections.abc import Sequence
from dataclasses import dataclass

from gunspot.dataset.importing.entries import Entry
from gunspot.dataset.importing.finder import shared_start
from gunspot.dataset.importing.names import Rules, meaning
from gunspot.dataset.importing.sources import Source
from gunspot.media.classes import SPLIT_FOLDERS

_NOT_CLASSES = {*SPLIT_FOLDERS, "", "images", "jpegimages", "videos"}


@dataclass(frozen=True)
class Folders:
    wrapper: str
    """The most telling name among the folders around the whole source, its own included."""
    names: dict[Entry, str]
    """The class folder of each photo that lies in one below the wrapper."""
    suspect: frozenset[str] = frozenset()
    """Folders that may hold handguns whatever they are called, going by where they lie."""


def read_folders(source: Source, rules: Rules) -> Folders:
    if source.is_one_file or not source.media:
        return Folders("", {})
    chains = {
        folder: tuple(part for part in folder.split("/") if part.lower() not in _NOT_CLASSES)
        for folder in {entry.folder for entry in source.media}
    }
    depth = shared_start(min(chains.values()), max(chains.values()))
    around = (source.name, *min(chains.values())[:depth])
    inner = {folder: chain[depth:] for folder, chain in chains.items() if chain[depth:]}
    # `2021` holds classes if `2021/pistol` is one. So `2021/cats` is the class "cats".
    headings = {
        chain[:index]
        for chain in inner.values()
        for index, name in enumerate(chain)
        if rules.tells_class(name)
    }
    names = {
        folder: _telling_name(chain, rules) or _plain_name(chain, headings)
        for folder, chain in inner.items()
    }
    wrapper = _telling_name(around, rules) or around[-1]
    # `cats` is plainly the other class beside `pistol`, but not inside `pistols` or far from both.
    suspect = frozenset(
        names[folder]
        for folder, chain in inner.items()
        if meaning(wrapper) == "handgun" or (headings and not _depths(chain, headings))
    )
    by_photo = {entry: names[entry.folder] for entry in source.media if entry.folder in names}
    return Folders(wrapper, by_photo, suspect)


def _telling_name(chain: Sequence[str], rules: Rules) -> str | None:
    """The folder that tells the class, as `pistol` does in `2021/pistol/street`.

    Where outer and inner folders may disagree, as in `weapons/knife`, both make up the name.
    """
    if said := [name for name in chain if rules.said(name)]:
        return said[-1]
    start = next((index for index, name in enumerate(chain) if rules.tells_class(name)), None)
    if start is None:
        return None
    outer, *inner = chain[start:]
    if meaning(outer) == "weapon" and inner:
        return _telling_name(inner, rules) or f"{outer}/{inner[0]}"
    differing = [n for n in inner if rules.tells_class(n) and meaning(n) != meaning(outer)]
    return f"{outer}/{differing[0]}" if differing else outer


def _plain_name(chain: tuple[str, ...], headings: set[tuple[str, ...]]) -> str:
    start = max(_depths(chain, headings), default=0)
    return next((name for name in chain[start:] if meaning(name) == "doubtful"), chain[start])


def _depths(chain: tuple[str, ...], headings: set[tuple[str, ...]]) -> list[int]:
    """Where in `chain` a folder lies beside one that tells its class."""
    return [index for index in range(len(chain)) if chain[:index] in headings]
