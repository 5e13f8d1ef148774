"""Decide the class of every photo before anything is written."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from gunspot.base.errors import GunspotError, UsageError
from gunspot.dataset.choices import CHOICES, Choice, latest_choices
from gunspot.dataset.importing.claims import Claim, claim_labels, claim_source
from gunspot.dataset.importing.entries import Entry
from gunspot.dataset.importing.finder import Finder
from gunspot.dataset.importing.formats.coco import read_coco
from gunspot.dataset.importing.formats.table import read_tables
from gunspot.dataset.importing.formats.voc import read_voc
from gunspot.dataset.importing.formats.yolo import read_yolo
from gunspot.dataset.importing.labels import (
    MAX_LABEL_FILE_BYTES,
    Labels,
    Statement,
    Thing,
    names_in,
)
from gunspot.dataset.importing.manifest import MANIFEST, scenes_of
from gunspot.dataset.importing.names import Rules, meaning
from gunspot.dataset.importing.negatives import held_things, pick_people_holding
from gunspot.dataset.importing.results import NameCount, Outcome, left_out
from gunspot.dataset.importing.sources import ARCHIVE_SUFFIXES, TABLE_SUFFIXES, Source
from gunspot.media.classes import matching_folders


@dataclass
class Plan:
    photos: list[Claim] = field(default_factory=list)
    """One settled claim per photo or video to import."""
    left_out: list[Outcome] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    scenes: dict[str, str] = field(default_factory=dict)
    """By digest, from sources that were themselves imported."""

    def name_counts(self) -> list[NameCount]:
        counts = Counter(
            (str(claim.statement.photo.source), name, claim.verdict == "handgun")
            for claim in self.photos
            for name in claim.deciding or ("(nothing marked)",)
        )
        return [
            NameCount(source, name, "handgun" if positive else "no_handgun", photos)
            for (source, name, positive), photos in sorted(counts.items())
        ]


def make_plan(
    sources: Sequence[Source], rules: Rules, label_column: str | None, people_holding: int | None
) -> Plan:
    plan = Plan()
    finder = Finder(sources)
    found = [
        [*read_coco(s, finder), *read_voc(s, finder), *read_tables(s, finder, label_column)]
        for s in sources
    ]
    labelled = {s.photo for group in found for labels in group for s in labels.statements}
    claims: list[Claim] = []
    passed_over: set[Entry] = set()
    everyday = [x for group in found for x in group if people_holding and _is_everyday(x, rules)]
    if people_holding:
        claims += _pick_negatives(everyday, people_holding, plan)
        passed_over = {s.photo for labels in everyday for s in labels.statements}

    names: dict[Path, set[str]] = {}
    for source, group in zip(sources, found, strict=True):
        group += read_yolo(source)
        _report_unused(source, group, plan)
        wanted = [labels for labels in group if labels not in everyday]
        of_source = claim_source(source, wanted, labelled, rules)
        claims += _after_review(source, of_source.claims, rules)
        plan.warnings += of_source.warnings
        names[source.path] = names_in(claim.statement for claim in of_source.claims).union(
            *({*labels.declared, *names_in(labels.statements)} for labels in group)
        )
        for file in _named(source, MANIFEST.name):
            plan.scenes |= scenes_of(MANIFEST.parse(file.read(MAX_LABEL_FILE_BYTES), file))

    _check_rules(rules, names)
    _settle(claims, plan)
    heard_of = {claim.statement.photo for claim in claims} | passed_over
    for entry in dict.fromkeys(e for source in sources for e in source.media):
        if entry not in heard_of:
            plan.left_out.append(left_out(entry, "no label file or class folder gives its class."))
    return plan


def _is_everyday(labels: Labels, rules: Rules) -> bool:
    """Whether these are COCO's own kind of labels: people and things, and no weapons."""
    return (
        labels.format == "coco"
        and "person" in map(str.lower, labels.declared)
        and not rules.handgun_names(labels.declared, names_things=True)
        and all(rules.said(n) or meaning(n) in ("other", "negative") for n in labels.declared)
    )


def _pick_negatives(everyday: list[Labels], count: int, plan: Plan) -> list[Claim]:
    if not everyday:
        raise UsageError(
            '--people-holding needs a source with COCO labels that have a "person" category '
            "and none for guns."
        )
    picked = pick_people_holding((s for labels in everyday for s in labels.statements), count)
    if len(picked) < count:
        plan.warnings.append(
            f"Found only {len(picked)} of {count} photos of people holding things."
        )
    return [Claim(s, "coco", "no_handgun", tuple(sorted(held_things(s)))) for s in picked]


def _report_unused(source: Source, group: list[Labels], plan: Plan) -> None:
    for labels in group:
        plan.left_out += [left_out(labels.origin, problem) for problem in labels.problems]
        if not labels.absent:
            continue
        absent = list(dict.fromkeys(labels.absent))
        message = f"{len(absent)} of the photos it lists cannot be found, such as {absent[0]!r}."
        if not labels.statements:
            message += " Give the folder or archive that holds them as another source."
        # COCO's labels come for all splits at once, and people fetch the photos of only one.
        if labels.format == "coco" and not labels.statements and not source.is_one_file:
            plan.warnings.append(f"{labels.origin}: {message}")
        else:
            plan.left_out.append(left_out(labels.origin, message))
    read = {labels.origin for labels in group}
    for table in source.with_suffix(*TABLE_SUFFIXES):
        if str(table) not in read:
            plan.warnings.append(
                f'{table}: not read, as it has no "path" and "label" columns. '
                "If it holds labels, name their column with --label-column."
            )
    for archive in source.with_suffix(*ARCHIVE_SUFFIXES):
        plan.warnings.append(f"{archive}: archives within a source are not opened.")


def _named(source: Source, name: str) -> list[Entry]:
    return [entry for entry in source.others if entry.name == name]


def _after_review(source: Source, claims: list[Claim], rules: Rules) -> list[Claim]:
    """A source that was reviewed keeps its drops and its corrected labels."""
    choices: dict[str, Choice] = {}
    for file in _named(source, CHOICES.name):
        choices |= latest_choices(CHOICES.parse(file.read(MAX_LABEL_FILE_BYTES), file))
    if not choices:
        return claims
    declared = tuple({name for claim in claims for name in claim.statement.names})
    relabelled = Labels("folders", str(source.path), False, declared)
    result = []
    for claim in claims:
        photo = claim.statement.photo
        choice = choices.get(_digest(photo))
        if choice and choice.action == "drop":
            result.append(replace(claim, verdict="ignored", deciding=("dropped in review",)))
        elif choice and choice.folder and (choice.folder,) != claim.statement.names:
            relabelled.statements.append(Statement(photo, (Thing(choice.folder),)))
        else:
            result.append(claim)
    return result + claim_labels(relabelled, rules)


def _digest(photo: Entry) -> str:
    try:
        return photo.digest()
    except GunspotError:
        return ""  # It is reported when it is copied.


def _check_rules(rules: Rules, names: dict[Path, set[str]]) -> None:
    """Catch an option that names nothing, and a number that may mean two things."""
    known = set().union(*names.values())
    for name in (*rules.positive, *rules.negative, *rules.ignore):
        if not matching_folders(known, [name]):
            listing = ", ".join(sorted(known)[:30]) or "none"
            raise UsageError(f"No source has a class named {name!r}. Their classes: {listing}.")
    for number in filter(str.isdecimal, rules.positive):
        sources = [source for source in names if number in names[source]]
        if len(sources) > 1:
            raise UsageError(
                f"Class {number} may mean one thing in {sources[0]} and another in {sources[1]}. "
                "Import them one at a time."
            )


def _settle(claims: list[Claim], plan: Plan) -> None:
    """A photo is imported only if every label of it can be read, and all agree."""
    by_photo = defaultdict(list)
    for claim in claims:
        by_photo[claim.statement.photo].append(claim)
    for photo, group in by_photo.items():
        by_verdict = {claim.verdict: claim for claim in group}
        if "ignored" in by_verdict:
            reason = f"left out: {', '.join(by_verdict['ignored'].deciding)}."
            plan.left_out.append(left_out(photo, reason, "ignored"))
        elif None in by_verdict:
            plan.left_out.append(left_out(photo, by_verdict[None].statement.problem))
        elif len(by_verdict) > 1:
            sides = (
                f"{verdict} by {claim.labelled_by} ({', '.join(claim.deciding) or 'no box'})"
                for verdict, claim in by_verdict.items()
            )
            plan.left_out.append(left_out(photo, f"its labels disagree: {' but '.join(sides)}."))
        else:
            plan.photos.append(max(group, key=lambda claim: len(claim.boxes)))
