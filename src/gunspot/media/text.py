"""Text and numbers in label files."""

import json
import math

from gunspot.base.errors import GunspotError


class LabelError(GunspotError):
    """A label file cannot be read. The message names the file, the place and the cause."""


def decode_text(content: bytes, origin: object) -> str:
    """UTF-8 or UTF-16 text, with or without a byte order mark."""
    try:
        return content.decode(json.detect_encoding(content))
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise LabelError(
            f'{origin}, line {line}: the text encoding is not UTF-8. Save it as UTF-8 ("CSV UTF-8" '
            "in Excel)."
        ) from None


def encodable(text: str) -> str:
    """Text that can be sent. File names that are not UTF-8 hold characters that cannot."""
    return text.encode("utf-8", "replace").decode()


def parse_number(value: object) -> float:
    """A finite coordinate, or `ValueError`. Its decimal mark may be a comma."""
    text = str(value).strip()
    whole, comma, rest = text.partition(",")
    if comma and len(rest) == 3 and whole.strip("-0"):
        raise ValueError(f"the comma in {text!r} could mark decimals or thousands")
    try:
        number = float(text.replace(",", "."))
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise ValueError(f"{text[:40]!r} is not a number")
    return number
