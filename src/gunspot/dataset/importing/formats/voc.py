"""Pascal VOC: an XML file per photo."""

from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from gunspot.base.errors import GunspotError
from gunspot.dataset.importing.entries import Entry
from gunspot.dataset.importing.finder import Finder
from gunspot.dataset.importing.labels import Labels, Statement, Thing, voc_box
from gunspot.dataset.importing.sources import Source
from gunspot.media.boxes import MAX_LABEL_BYTES
from gunspot.media.text import LabelError, parse_number


def read_voc(source: Source, finder: Finder) -> list[Labels]:
    labels = Labels("voc", str(source.path), names_things=True)
    for file in source.with_suffix(".xml"):
        photo = None
        try:
            # The file's own name comes first: <filename> goes stale when both are renamed.
            photo = finder.find(file.stem, file)
            root = _parse(file)
            if root.tag != "annotation":
                continue
            stated = _text(root, "filename")
            if photo := photo or finder.find(stated, file):
                labels.statements.append(_read_statement(photo, root, file))
            else:
                labels.absent.append(stated or file.stem)
        except GunspotError as error:
            if photo:
                labels.statements.append(Statement(photo, problem=str(error)))
            else:
                labels.problems.append(str(error))
    return [labels] if labels.statements or labels.absent or labels.problems else []


class _Builder(ElementTree.TreeBuilder):
    def doctype(self, name: str, public: str | None, system: str | None) -> None:
        raise ValueError("a DOCTYPE is refused, as its entities can expand without limit")


def _parse(file: Entry) -> Element:
    parser = ElementTree.XMLParser(target=_Builder())
    try:
        root = ElementTree.fromstring(file.read(MAX_LABEL_BYTES).lstrip(), parser)
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise LabelError(
            f"{file}: not valid XML, or not in its stated encoding: {error}."
        ) from None
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2].lower()
    return root


def _read_statement(photo: Entry, root: Element, file: Entry) -> Statement:
    try:
        things = tuple(_read_thing(element) for element in root.iter("object"))
        width, height = (parse_number(_text(root, f"size/{s}") or 0) for s in ("width", "height"))
    except ValueError as error:
        raise LabelError(f"{file}: {error}.") from None
    return Statement(photo, things, (width, height))


def _read_thing(element: Element) -> Thing:
    name = _text(element, "name")
    if not name:
        raise ValueError("an <object> has no <name>")
    if element.find("bndbox") is None:
        return Thing(name)
    values = []
    for corner in ("xmin", "ymin", "xmax", "ymax"):
        if not (text := _text(element, f"bndbox/{corner}")):
            raise ValueError(f"the <bndbox> of {name!r} has no <{corner}>")
        values.append(parse_number(text))
    return Thing(name, voc_box(*values))


def _text(element: Element, path: str) -> str:
    return (element.findtext(path) or "").strip()
