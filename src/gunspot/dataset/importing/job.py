"""An import, step by step."""

import math
from collections.abc import Generator, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from gunspot.base.errors import GunspotError, UsageError
from gunspot.base.files import LEFT_BY_A_KILL, AnyPath, one_or_more
from gunspot.base.parallel import map_ordered
from gunspot.base.progress import track
from gunspot.dataset.importing.loading import Loaded, load_photo, load_video
from gunspot.dataset.importing.names import ClassFolder, Rules
from gunspot.dataset.importing.plan import Plan, make_plan
from gunspot.dataset.importing.results import Imported, Outcome
from gunspot.dataset.importing.sources import open_source
from gunspot.dataset.importing.store import CLASS_FOLDERS, Store
from gunspot.media.video import VIDEO_SUFFIXES


def import_data(
    sources: AnyPath | Sequence[AnyPath],
    out: AnyPath,
    *,
    positive: Sequence[str] = (),
    negative: Sequence[str] = (),
    ignore: Sequence[str] = (),
    as_class: ClassFolder | None = None,
    people_holding: int | None = None,
    every: float = 1.0,
    label_column: str | None = None,
    dry_run: bool = False,
) -> Imported:
    """Add the photos and video frames of `sources` to the class folders in `out`.

    `positive`, `negative` and `ignore` settle class names that do not speak for themselves, and
    `as_class` is the class of a source that names none. `people_holding` picks that many negatives
    from COCO. Videos give a frame `every` so many seconds. With `dry_run`, nothing is written.

    Any doubt about a class name raises `UsageError` before the first write.
    """
    paths = one_or_more(sources)
    root = Path(out)
    _check_call(paths, root, as_class, people_holding, every)
    rules = Rules(_names(positive), _names(negative), _names(ignore), as_class)
    with ExitStack() as stack:
        opened = [open_source(path, root, stack) for path in dict.fromkeys(map(Path, paths))]
        plan = make_plan(opened, rules, label_column, people_holding)
        if not plan.photos and not plan.left_out:
            where = ", ".join(str(source.path) for source in opened)
            raise GunspotError(" ".join([f"{where}: found nothing to import.", *plan.warnings]))
        writes = bool(plan.photos) and not dry_run
        if writes:
            stack.enter_context(_writing_to(root))
        store = Store(root, plan.scenes, writes)
        loaded = stack.enter_context(closing(_load(plan, frozenset(store.names_by_digest), every)))
        outcomes = [store.add(item) if isinstance(item, Loaded) else item for item in loaded]
        store.commit()
    return Imported(root, outcomes + plan.left_out, plan.name_counts(), plan.warnings)


def _check_call(
    paths: Sequence[AnyPath], root: Path, as_class: str | None, people: int | None, every: float
) -> None:
    if not paths:
        raise UsageError("Give at least one source.")
    if root.exists() and not root.is_dir():
        raise UsageError(f"--out {root} is a file, not a folder.")
    if as_class not in (None, *CLASS_FOLDERS):
        raise UsageError(f"--as must be handgun or no_handgun, not {as_class!r}.")
    if people is not None and people < 1:
        raise UsageError(f"--people-holding must be at least 1, not {people}.")
    if not 0.001 <= every < math.inf:
        raise UsageError(f"--every must be at least 0.001 seconds, not {every}.")


def _names(names: Sequence[str]) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(names)


@contextmanager
def _writing_to(root: Path) -> Iterator[None]:
    try:
        root.mkdir(parents=True, exist_ok=True)
        with FileLock(root / ".import.lock", blocking=False):
            for partial in root.glob(LEFT_BY_A_KILL):
                partial.unlink()
            yield
    except Timeout:
        raise GunspotError(f"{root}: another import is writing to this folder.") from None
    except OSError as error:
        raise GunspotError(
            f"{root}: cannot write here: {error.strerror}. Once that is mended, the same command "
            "goes on where it stopped."
        ) from error


def _load(
    plan: Plan, known: frozenset[str], every: float
) -> Generator[Loaded | Outcome, None, None]:
    videos = [claim for claim in plan.photos if claim.statement.photo.suffix in VIDEO_SUFFIXES]
    photos = [claim for claim in plan.photos if claim.statement.photo.suffix not in VIDEO_SUFFIXES]
    loaded = map_ordered(lambda claim: load_photo(claim, known), photos)
    yield from track(loaded, "Importing photos", len(photos))
    for claim in track(videos, "Sampling videos", len(videos)):
        yield from load_video(claim, every)
