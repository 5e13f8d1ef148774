"""Weigh the labels and folders of one source, and claim a class for each of its photos."""

from dataclasses import dataclass, field, replace

from gunspot.base.errors import UsageError
from gunspot.dataset.importing.entries import Entry
from gunspot.dataset.importing.formats.folders import Folders, read_folders
from gunspot.dataset.importing.formats.yolo import YoloLabels
from gunspot.dataset.importing.labels import Labels, Statement, Thing, names_in
from gunspot.dataset.importing.names import Rules, Verdict, meaning
from gunspot.dataset.importing.sources import TABLE_SUFFIXES, Source
from gunspot.media.boxes import Box

NO_LABEL_FILE = "(no label file)"


@dataclass(frozen=True, slots=True)
class Claim:
    """One label's word on one photo."""

    statement: Statement
    labelled_by: str
    verdict: Verdict | None
    """`None` if the statement has a problem."""
    deciding: tuple[str, ...] = ()
    """The names that led to the verdict."""
    boxes: tuple[Box, ...] = ()
    """Around the handguns, in the statement's own units."""
    warning: str | None = None


@dataclass
class SourceClaims:
    claims: list[Claim] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def claim_source(
    source: Source, found: list[Labels], labelled: set[Entry], rules: Rules
) -> SourceClaims:
    """Claims from the source's label files, and from its folders.

    `labelled` holds the photos that any source's COCO, VOC or CSV files speak of.
    """
    result = SourceClaims()
    yolo = [labels for labels in found if isinstance(labels, YoloLabels)]
    explicit = [labels for labels in found if labels not in yolo]
    explicit += [labels for labels in yolo if labels.declared]
    labelled = labelled | {s.photo for labels in explicit for s in labels.statements}
    # Bare class numbers beside the photos say less than the folder does. Other labels say more.
    only_folders = all(y.beside and not y.declared for y in yolo) and labelled.isdisjoint(
        source.media
    )
    folders = read_folders(source, rules)
    names = _folder_names(source, folders, rules, only_folders, has_boxes=bool(yolo))
    by_folder = _claim_folders(source, names, folders, labelled, rules)

    for labels in explicit:
        result.claims += claim_labels(labels, rules)
    for labels in yolo:
        if not labels.declared:
            result.claims += _claim_numbered(labels, by_folder, labelled, rules)
        missing = [p for p in labels.unlabelled if p not in labelled and p not in by_folder]
        claims = [_claim_unlabelled(photo, labels) for photo in missing]
        result.claims += claims
        if count := sum(claim.verdict is not None for claim in claims):
            result.warnings.append(
                f"{source.path}: {count} of the photos have no YOLO label file, such as "
                f"{missing[0].path}. As in YOLO, they count as no_handgun."
            )
    result.claims += by_folder.values()
    return result


def claim_labels(labels: Labels, rules: Rules) -> list[Claim]:
    used = names_in(labels.statements)
    verdicts = rules.decide(used, labels.declared, labels.origin, names_things=labels.names_things)
    return [_claim(statement, labels.format, verdicts) for statement in labels.statements]


def _claim(statement: Statement, labelled_by: str, verdicts: dict[str, Verdict]) -> Claim:
    if statement.problem:
        return Claim(statement, labelled_by, None)
    present = {verdicts[name] for name in statement.names}
    verdict: Verdict = "no_handgun"
    if present - {"no_handgun"}:
        verdict = "handgun" if "handgun" in present else "ignored"
    deciding = tuple(name for name in statement.names if verdicts[name] == verdict)
    boxes = tuple(box for name, box in statement.things if box and verdicts[name] == "handgun")
    return Claim(statement, labelled_by, verdict, deciding, boxes)


def _folder_names(
    source: Source, folders: Folders, rules: Rules, only_folders: bool, has_boxes: bool
) -> dict[Entry, str]:
    """The name that stands for each photo's class. An empty one stands for the `--as` class."""
    inner = set(folders.names.values())
    if rules.handgun_names(inner, names_things=has_boxes) or any(map(rules.tells_class, inner)):
        return folders.names
    if not only_folders:
        return {}
    wrapper = folders.wrapper
    # Folders inside `pistols/` could be batches of pistols, or its classes.
    if rules.said(wrapper) or meaning(wrapper) == "negative":
        return dict.fromkeys(source.media, wrapper)
    if rules.tells_class(wrapper) and rules.fallback == "no_handgun":
        raise UsageError(
            f"{source.path}: its name says handguns, but --as says no_handgun. "
            f"Import it apart, or give --negative {wrapper!r}."
        )
    # Label files in a form that was not understood may well say that some photos show none.
    unread = any(source.with_suffix(*TABLE_SUFFIXES, ".json", ".xml"))
    if rules.tells_class(wrapper) and not inner and not unread:
        return dict.fromkeys(source.media, wrapper)
    if rules.fallback and not (has_boxes and rules.positive):
        return dict.fromkeys(source.media, "")
    if has_boxes or not source.media:
        return {}
    if inner and not rules.tells_class(wrapper):
        return folders.names
    advice = "Give --as handgun or --as no_handgun if it is all of one class."
    if inner:
        advice += " If its folders are classes, name them with --positive and --negative."
    if unread:
        advice += (
            ' Its label files are not COCO JSON, Pascal VOC, or CSV with "path" and "label" '
            "columns (see --label-column), or they name none of its photos."
        )
    raise UsageError(f"{source.path}: nothing says which class this is. {advice}")


def _claim_folders(
    source: Source, names: dict[Entry, str], folders: Folders, labelled: set[Entry], rules: Rules
) -> dict[Entry, Claim]:
    # For a photo with labels of its own, a folder is only a cross-check, and only a telling one.
    telling = {name for name in set(names.values()) if rules.tells_class(name)}
    used = {p: name for p, name in names.items() if p not in labelled or name in telling}
    verdicts = rules.decide(
        set(used.values()) - {""},
        set(names.values()),
        str(source.path),
        names_things=False,
        suspect=folders.suspect,
    )
    return {
        photo: _claim(Statement(photo, (Thing(name),)), "folders", verdicts)
        if name
        else Claim(Statement(photo), "option", rules.fallback, ("(--as)",))
        for photo, name in used.items()
    }


def _claim_numbered(
    labels: YoloLabels, by_folder: dict[Entry, Claim], labelled: set[Entry], rules: Rules
) -> list[Claim]:
    """YOLO rows without names. In a class folder they only add boxes to the folder's claim."""
    statements = [s for s in labels.statements if s.photo not in labelled]
    with_handguns = [
        s for s in statements if s.photo in by_folder and by_folder[s.photo].verdict == "handgun"
    ]
    numbers = names_in(with_handguns)
    wanted = {name for name in numbers if rules.said(name) == "handgun"}
    if not wanted and len(numbers) > 1:
        raise UsageError(
            f"{labels.origin}: the boxes have the classes {', '.join(sorted(numbers))} and no list "
            "of names. Add a classes.txt, or give the handgun's number with --positive."
        )
    for statement in with_handguns:
        boxes = tuple(b for name, b in statement.things if b and name in (wanted or numbers))
        claim = by_folder[statement.photo]
        if statement.problem:
            claim = replace(claim, warning=f"its boxes are left out. {statement.problem}")
        elif not boxes:
            problem = "it lies in a folder of handguns, but its label file marks none."
            claim = Claim(Statement(statement.photo, problem=problem), "yolo", None)
        by_folder[statement.photo] = replace(claim, boxes=boxes)
    rest = [s for s in statements if s.photo not in by_folder]
    return claim_labels(replace(labels, statements=rest), rules)


def _claim_unlabelled(photo: Entry, labels: YoloLabels) -> Claim:
    parent = photo.folder.rpartition("/")[2] or photo.source.stem
    if labels.beside and meaning(parent) in ("handgun", "weapon"):
        problem = "it lies in a folder of handguns, but has no label file as the others do."
        return Claim(Statement(photo, problem=problem), "yolo", None)
    return Claim(Statement(photo), "yolo", "no_handgun", (NO_LABEL_FILE,))
