"""CSV: a row per photo with its label, a row per box, or a column of 0 and 1 per class."""

import csv
import io
import itertools
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

from gunspot.dataset.importing.entries import Entry
from gunspot.dataset.importing.finder import Finder
from gunspot.dataset.importing.labels import MAX_LABEL_FILE_BYTES, Labels, Statement, Thing, voc_box
from gunspot.dataset.importing.names import meaning
from gunspot.dataset.importing.sources import TABLE_SUFFIXES, Source
from gunspot.media.listing import IMAGE_SUFFIXES
from gunspot.media.text import LabelError, decode_text, parse_number
from gunspot.media.video import VIDEO_SUFFIXES

_DELIMITERS = ",;\t|"
_ROWS_TO_FIND_HEADER = 30
_PATH_HEADS = (
    *("path", "filepath", "imagepath", "filename", "file", "image", "imagename", "photo", "img"),
    *("imageid", "name", "id"),
)
_LABEL_HEADS = {"label", "labels", "class", "classname", "category", "target"}
_BOX_HEADS = ("xmin", "ymin", "xmax", "ymax")
_FLAGS = {"1": True, "true": True, "yes": True, "0": False, "false": False, "no": False}
_BLANKS = {
    "",
    "-",
    "?",
    "na",
    "n/a",
    "#n/a",
    "#div/0!",
    "#ref!",
    "#value!",
    "#name?",
    "nan",
    "null",
    "\\n",
}
_MAY_BE_GUNS = ("handgun", "weapon", "doubtful")
_MEDIA_SUFFIXES = IMAGE_SUFFIXES | VIDEO_SUFFIXES


@dataclass(frozen=True)
class _Layout:
    delimiter: str
    header_line: int
    """0 if there is no header."""
    header: list[str]
    path: int
    label: int | None = None
    flags: tuple[int, ...] = ()
    box: tuple[int, ...] = ()
    size: tuple[int, ...] = ()


def read_tables(source: Source, finder: Finder, label_column: str | None) -> list[Labels]:
    found = []
    for file in source.with_suffix(*TABLE_SUFFIXES):
        text = decode_text(file.read(MAX_LABEL_FILE_BYTES), file)
        if layout := _find_layout(text, file, label_column):
            found.append(_read_labels(text, layout, file, finder))
        elif source.is_one_file:
            raise LabelError(
                f'{file}: found no header with a "path" and a "{label_column or "label"}" column. '
                "Rename the columns, or name the one with the classes by --label-column."
            )
    return found


def _rows(text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """The rows that hold anything, each with the line it ends on."""
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    for row in reader:
        cells = [cell.strip() for cell in row]
        if any(cells):
            yield reader.line_num, cells


def _find_layout(text: str, file: Entry, label_column: str | None) -> _Layout | None:
    """Try each delimiter on the first rows, which may begin with a title or a `sep=` line."""
    starts = {}
    for delimiter in _DELIMITERS:
        try:
            starts[delimiter] = list(itertools.islice(_rows(text, delimiter), _ROWS_TO_FIND_HEADER))
        except csv.Error:
            continue
    for delimiter, rows in starts.items():
        for line, cells in rows:
            if layout := _from_header(_Layout(delimiter, line, cells, 0), rows, file, label_column):
                return layout
    for delimiter, rows in starts.items():
        if rows and not label_column and all(len(cells) == 2 for _, cells in rows):
            for path in (0, 1):
                if all(_names_media(cells[path]) for _, cells in rows):
                    return _Layout(delimiter, 0, ["path", "label"], path, 1 - path)
    return None


def _from_header(
    layout: _Layout, rows: list[tuple[int, list[str]]], file: Entry, label_column: str | None
) -> _Layout | None:
    if any(map(_names_media, layout.header)):
        return None
    heads = [_head(cell) for cell in layout.header]
    below = [cells for line, cells in rows if line > layout.header_line]
    with_photos = [i for i in range(len(heads)) if any(_names_media(_cell(c, i)) for c in below)]
    named = [heads.index(head) for head in _PATH_HEADS if head in heads]
    paths = [i for i in named if i in with_photos] or with_photos or named
    if not paths:
        return None
    layout = replace(layout, path=paths[0])
    wanted = {_head(label_column)} if label_column else _LABEL_HEADS
    labels = [i for i, head in enumerate(heads) if head in wanted]
    if len(labels) > 1:
        both = " and ".join(repr(layout.header[i]) for i in labels)
        raise LabelError(f"{file}: {both} could each hold the class. Choose by --label-column.")
    if labels:
        box = _columns(heads, _BOX_HEADS)
        return replace(layout, label=labels[0], box=box, size=_columns(heads, ("width", "height")))
    below = [cells for cells in below if _names_media(_cell(cells, layout.path))] or below
    flags = tuple(
        i
        for i in range(len(heads))
        if i != layout.path and below and all(_label(_cell(c, i)).lower() in _FLAGS for c in below)
    )
    # Other tables of flags lie about in data sets, such as which photos are blurry.
    is_roboflow = file.name == "_classes.csv"
    if is_roboflow or any(meaning(layout.header[i]) in _MAY_BE_GUNS for i in flags):
        return replace(layout, flags=flags) if flags and not label_column else None
    return None


def _read_labels(text: str, layout: _Layout, file: Entry, finder: Finder) -> Labels:
    table = list(_data_rows(text, layout, file))
    declared = {layout.header[i] for i in layout.flags}
    if layout.label is not None:
        listed = (cells for _, cells in table if _names_media(_cell(cells, layout.path)))
        declared = {_label(_cell(cells, layout.label)) for cells in listed}
    names = tuple(name for name in sorted(declared) if name.lower() not in _BLANKS)
    labels = Labels("csv", str(file), bool(layout.box or layout.flags), names)
    by_photo = defaultdict(list)
    for line, cells in table:
        reference = _cell(cells, layout.path)
        try:
            # Spreadsheets, and gunspot's own tables, put an apostrophe before "=SUM(1).jpg".
            photo = finder.find(reference, file) or finder.find(reference.removeprefix("'"), file)
        except LabelError as error:
            labels.problems.append(str(error))
            continue
        if photo is None:
            labels.absent.append(reference or f"(no path on line {line})")
            continue
        try:
            by_photo[photo].append(_read_statement(photo, cells, layout))
        except ValueError as error:
            by_photo[photo].append(Statement(photo, problem=f"{file}, line {line}: {error}."))
    for rows in by_photo.values():
        # Rows of boxes add up. Rows that each give the photo's class have to agree instead.
        if layout.box and not any(row.problem for row in rows):
            rows = [replace(rows[0], things=tuple(t for row in rows for t in row.things))]
        labels.statements += rows
    return labels


def _data_rows(text: str, layout: _Layout, file: Entry) -> Iterator[tuple[int, list[str]]]:
    try:
        for line, cells in _rows(text, layout.delimiter):
            is_comment = cells[0].startswith("#") and not _names_media(_cell(cells, layout.path))
            if line > layout.header_line and cells != layout.header and not is_comment:
                yield line, cells
    except csv.Error as error:
        raise LabelError(f"{file}: not a valid CSV table: {error}. Is a quote left open?") from None


def _read_statement(photo: Entry, cells: list[str], layout: _Layout) -> Statement:
    if any(cells[len(layout.header) :]):
        raise ValueError(f"more cells than the header has. Quote those with {layout.delimiter!r}")
    if layout.label is None:
        flags = {
            layout.header[i]: _FLAGS.get(_label(_cell(cells, i)).lower()) for i in layout.flags
        }
        if None in flags.values():
            raise ValueError(f"the columns {', '.join(flags)} must each hold 0 or 1")
        return Statement(photo, tuple(Thing(name) for name, shown in flags.items() if shown))
    name = _label(_cell(cells, layout.label))
    box = [_cell(cells, i) for i in layout.box]
    if name.lower() in _BLANKS:
        if box and not any(box):
            return Statement(photo)
        raise ValueError("the label is missing")
    if "\n" in name or "\r" in name:
        raise ValueError("the label runs over several lines. A quote may be left open")
    if not any(box):
        return Statement(photo, (Thing(name),))
    width, height = [parse_number(_cell(cells, i) or 0) for i in layout.size] or (0, 0)
    return Statement(photo, (Thing(name, voc_box(*map(parse_number, box))),), (width, height))


def _columns(heads: list[str], wanted: tuple[str, ...]) -> tuple[int, ...]:
    return tuple(map(heads.index, wanted)) if set(wanted) <= set(heads) else ()


def _cell(cells: list[str], index: int) -> str:
    return cells[index] if index < len(cells) else ""


def _head(cell: str) -> str:
    return re.sub(r"[\W_]", "", cell.casefold())


def _label(cell: str) -> str:
    """Pandas and spreadsheets write the label 1 as 1.0, 1,00 or 1E+00."""
    if re.fullmatch(r"[+-]?\d{1,9}([.,]0+)?([eE]\+?0+)?", cell):
        return str(int(float(cell.replace(",", "."))))
    return cell


def _names_media(cell: str) -> bool:
    return posixpath.splitext(cell)[1].lower() in _MEDIA_SUFFIXES
