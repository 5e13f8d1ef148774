"""Findings about groups of copies."""

from collections import defaultdict
from collections.abc import Iterator

from gunspot.curate.findings import Finding
from gunspot.dataset.load import Survey
from gunspot.media.classes import SPLITS


def group_findings(found: Survey) -> Iterator[Finding]:
    """A `duplicate` for every group, and one more finding for each line that the group crosses."""
    members = defaultdict(list)
    for file, scanned, group in zip(found.files, found.scans, found.groups, strict=True):
        members[group].append((file, scanned))
    for group_members in members.values():
        if len(group_members) < 2:
            continue
        # The largest first: it is usually the one to keep.
        group_members.sort(key=lambda pair: -pair[1].size[0] * pair[1].size[1])
        files, scans = zip(*group_members, strict=True)
        paths = tuple(file.path for file in files)
        identical = len({scanned.digest for scanned in scans}) == 1
        what = "identical files" if identical else "copies of one picture or views of one scene"
        what = f"{len(paths)} {what}"
        yield Finding("duplicate", paths, f"{what}.", 0.5, {"identical": identical})
        folders = sorted({file.folder for file in files} - {""})
        if len(folders) > 1:
            message = f"{what} have different labels: {', '.join(folders)}."
            yield Finding("label_conflict", paths, message, 1.0, {"labels": folders})
        splits = [split for split in SPLITS if any(file.given_split == split for file in files)]
        if len(splits) > 1:
            message = f"{what} lie in different splits: {', '.join(splits)}."
            yield Finding("split_leak", paths, message, 0.9, {"splits": splits})
