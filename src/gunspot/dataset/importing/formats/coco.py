"""COCO: one JSON file that lists images, categories and annotations."""

import json
from collections import defaultdict
from typing import Any

from gunspot.dataset.importing.entries import Entry
from gunspot.dataset.importing.finder import Finder
from gunspot.dataset.importing.labels import MAX_LABEL_FILE_BYTES, Labels, Statement, Thing, corners
from gunspot.dataset.importing.sources import Source
from gunspot.media.text import LabelError, decode_text, parse_number

_SECTIONS = ("images", "annotations", "categories")


def read_coco(source: Source, finder: Finder) -> list[Labels]:
    found = []
    for file in source.with_suffix(".json"):
        document = _parse(file, required=source.is_one_file)
        if document is None:
            continue
        try:
            found.append(_read_labels(document, file, finder))
        except KeyError as error:
            raise LabelError(f"{file}: an entry lacks the COCO field {error}.") from None
        except (TypeError, AttributeError):
            raise LabelError(f"{file}: {', '.join(_SECTIONS)} must be lists of objects.") from None
    return found


def _parse(file: Entry, required: bool) -> dict[str, Any] | None:
    """The document, or `None` for JSON that serves another purpose."""
    content = file.read(MAX_LABEL_FILE_BYTES)
    # NUL bytes mean UTF-16, in which the word cannot be seen before decoding.
    if not (required or b"\0" in content[:4] or b'"images"' in content):
        return None
    try:
        document = json.loads(decode_text(content, file), object_hook=_without_outlines)
    except (ValueError, RecursionError) as error:
        raise LabelError(f"{file}: not valid JSON: {error}.") from None
    lacking = [key for key in _SECTIONS if not isinstance(document, dict) or key not in document]
    if lacking and required:
        raise LabelError(f'{file}: not COCO labels: it has no "{lacking[0]}" at its top level.')
    return None if lacking else document


def _without_outlines(fields: dict[str, Any]) -> dict[str, Any]:
    # They are most of a COCO file, and would take gigabytes as Python lists.
    fields.pop("segmentation", None)
    fields.pop("keypoints", None)
    return fields


def _read_labels(document: dict[str, Any], file: Entry, finder: Finder) -> Labels:
    names = {key: str(c["name"]).strip() for key, c in _by_id(document, "categories", file).items()}
    images = _by_id(document, "images", file)
    licences = {_key(e.get("id")): e.get("name") for e in document.get("licenses") or ()}
    annotations = defaultdict(list)
    for annotation in document["annotations"]:
        annotations[_key(annotation["image_id"])].append(annotation)
    if strays := set(annotations) - set(images):
        # Their photos would otherwise pass for photos with nothing in them.
        raise LabelError(f"{file}: an annotation has image_id {min(strays)}, but no image has.")
    labels = Labels("coco", str(file), names_things=True, declared=tuple(names.values()))
    for key, image in images.items():
        try:
            photo = finder.find(str(image["file_name"]).strip(), file)
        except LabelError as error:
            labels.problems.append(str(error))
            continue
        if photo is None:
            labels.absent.append(str(image["file_name"]))
            continue
        credit = [image.get("flickr_url") or image.get("coco_url")]
        credit.append(licences.get(_key(image["license"])) if "license" in image else None)
        try:
            things = tuple(_read_thing(annotation, names) for annotation in annotations[key])
            canvas = parse_number(image.get("width") or 0), parse_number(image.get("height") or 0)
            statement = Statement(photo, things, canvas, ", ".join(filter(None, credit)) or None)
        except ValueError as error:
            statement = Statement(photo, problem=f"{file}, image {key}: {error}.")
        labels.statements.append(statement)
    return labels


def _by_id(document: dict[str, Any], section: str, file: Entry) -> dict[str, dict[str, Any]]:
    entries: dict[str, dict[str, Any]] = {}
    for entry in document[section]:
        if entries.setdefault(_key(entry["id"]), entry) != entry:
            raise LabelError(f"{file}: two {section} have the id {entry['id']}.")
    return entries


def _key(identifier: object) -> str:
    """Tools write one id as 7, 7.0 and "7"."""
    return str(identifier).strip().removesuffix(".0")


def _read_thing(annotation: dict[str, Any], names: dict[str, str]) -> Thing:
    name = names.get(_key(annotation["category_id"]))
    if name is None:
        raise ValueError(f"category_id {annotation['category_id']} is not among the categories")
    box = annotation.get("bbox")
    if not box or _key(annotation.get("iscrowd")) in ("1", "True"):
        return Thing(name)
    if not isinstance(box, list) or len(box) != 4:
        raise ValueError("a bbox must be a list of x, y, width and height")
    x, y, width, height = map(parse_number, box)
    if 0 < max(x, y, width, height) <= 1:
        raise ValueError("a bbox must be in pixels, not in fractions of the image")
    return Thing(name, corners(x, y, x + width, y + height))
