"""From scanned photos to groups."""

from collections.abc import Sequence

from gunspot.dataset.copies.links import Copies, Link
from gunspot.dataset.scan import Scanned


def find_copies(scans: Sequence[Scanned]) -> Copies:
    """Group the files that hold the same bytes."""
    first: dict[str, int] = {}
    links = [
        Link(first[scan.digest], index, "identical", "the same bytes")
        for index, scan in enumerate(scans)
        if first.setdefault(scan.digest, index) != index
    ]
    numbers = {digest: number for number, digest in enumerate(sorted(first))}
    return Copies(tuple(numbers[scan.digest] for scan in scans), tuple(links))
