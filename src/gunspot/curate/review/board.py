"""The state of a review: the queue of cases, the choices so far, and the way back."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from gunspot.base.errors import GunspotError, UsageError
from gunspot.curate.review.cases import Case, Item, Listed, make_cases
from gunspot.dataset.choices import CHOICES, Choice, read_choices, record_choices

EVERYTHING = "all"
DECIDED_EARLIER = "decided_earlier"


@dataclass(frozen=True)
class Tally:
    """Counts of photos. Identical files count once."""

    photos: int
    kept: int
    dropped: int
    relabelled: int


class Board:
    """Use it from one thread. A choice is on the disk before it counts here."""

    def __init__(self, root: Path, files: Sequence[Listed], notices: Sequence[str] = ()) -> None:
        self.root = root
        self.notices = notices
        """What the audit found about the whole set."""
        self.folders = sorted({file.folder for file in files})
        self._cases = make_cases(files)
        self._items = {item.digest: item for case in self._cases for item in case.items}
        self._choices = {d: c for d, c in read_choices(root).items() if d in self._items}
        self._counts = Counter(choice.action for choice in self._choices.values())
        self._earlier: list[dict[str, Choice | None]] = []
        by_kind = defaultdict(list)
        for case in self._cases:
            for kind in {note.kind for item in case.items for note in item.notes}:
                by_kind[kind].append(case)
            if any(map(self.choice, case.items)):
                by_kind[DECIDED_EARLIER].append(case)
        self.queues: dict[str, list[Case]] = {
            EVERYTHING: self._cases,
            **dict(sorted(by_kind.items())),
        }
        """All cases, those with each kind of finding, and those with an earlier choice."""

    def tally(self) -> Tally:
        counts = self._counts
        return Tally(len(self._items), counts["keep"], counts["drop"], counts["relabel"])

    def item(self, digest: str) -> Item:
        if digest not in self._items:
            raise UsageError("This photo is not in the set. Reload the page.")
        return self._items[digest]

    def queue(self, kind: str) -> list[Case]:
        if kind not in self.queues:
            raise UsageError(f"There is no finding of the kind {kind!r}.")
        return self.queues[kind]

    def choice(self, item: Item) -> Choice | None:
        return self._choices.get(item.digest)

    def next_open(self, kind: str, start: int) -> int | None:
        """The first case with an undecided photo, from `start` on and then from the top."""
        queue = self.queue(kind)
        positions = ((start + step) % len(queue) for step in range(len(queue)))
        return next((p for p in positions if not all(map(self.choice, queue[p].items))), None)

    def position(self, kind: str, digest: str) -> int | None:
        item = self.item(digest)
        return next(
            (p for p, c in enumerate(self.queue(kind)) if any(i is item for i in c.items)), None
        )

    def decide(self, choices: Iterable[tuple[str, Choice | None]]) -> None:
        """Record choices by digest, as one step of undo. `None` makes a photo undecided."""
        checked = {digest: self._checked(self.item(digest), choice) for digest, choice in choices}
        before = {digest: self._choices.get(digest) for digest in checked}
        if checked != before:
            self._apply(checked)
            self._earlier.append(before)

    def undo(self) -> str | None:
        """Take back the last step. Returns the digest of its first photo, if there was a step."""
        if not self._earlier:
            return None
        self._apply(self._earlier[-1])
        return next(iter(self._earlier.pop()))

    def _checked(self, item: Item, choice: Choice | None) -> Choice | None:
        if choice is None:
            return None
        name = item.files[0].name
        if choice.action == "relabel" and choice.folder not in self.folders:
            raise UsageError(f"{choice.folder!r} is none of the classes of this set.")
        if choice.action == "relabel" and item.folders != [choice.folder]:
            return Choice(action="relabel", folder=choice.folder, name=name)
        if choice.action == "keep" and len(item.folders) > 1:
            raise UsageError(f"This file lies in {' and '.join(item.folders)}. Choose its class.")
        return Choice(action="drop" if choice.action == "drop" else "keep", name=name)

    def _apply(self, choices: Mapping[str, Choice | None]) -> None:
        try:
            record_choices(self.root, choices)
        except OSError as error:
            path = self.root / CHOICES.name
            raise GunspotError(f"Not saved. {path}: {error.strerror}.") from error
        for digest, choice in choices.items():
            if old := self._choices.pop(digest, None):
                self._counts[old.action] -= 1
            if choice:
                self._choices[digest] = choice
                self._counts[choice.action] += 1
