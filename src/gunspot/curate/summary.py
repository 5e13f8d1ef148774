"""An audit in a screenful, for people."""

from collections.abc import Iterator
from pathlib import Path
from typing import get_args

from gunspot.curate.findings import Audit, Kind

_EXAMPLES = 3
_TITLES: dict[Kind, str] = {
    "unreadable": "unreadable",
    "shortcut": "shortcuts to the label",
    "label_conflict": "groups of copies under different labels",
    "split_leak": "groups of copies across splits",
    "wrong_label": "likely wrong labels",
    "duplicate": "groups of copies",
    "unlabelled": "in no class folder",
    "blank": "blank",
    "tiny": "tiny",
    "blurry": "blurry",
    "watermark": "watermarked",
    "drawing": "drawn or made by a computer",
    "filter": "filtered",
    "frame": "framed",
    "greyscale": "black and white",
}


def summary_lines(audit: Audit, root: Path) -> Iterator[str]:
    """A count for each kind of finding, with its most doubtful examples."""
    flagged = {path for finding in audit.findings for path in finding.paths}
    yield f"Photos: {len(audit.photos):,}. With a finding: {len(flagged):,}."
    for kind in get_args(Kind):
        findings = [finding for finding in audit.findings if finding.kind == kind]
        if not findings:
            continue
        yield ""
        yield f"{_TITLES[kind].capitalize()}: {len(findings):,}"
        for finding in findings if kind == "shortcut" else findings[:_EXAMPLES]:
            names = [path.relative_to(root).as_posix() for path in finding.paths[:2]]
            names += ["..."] * (len(finding.paths) > 2)
            yield f"  {', '.join(names)}: {finding.message}" if names else f"  {finding.message}"
