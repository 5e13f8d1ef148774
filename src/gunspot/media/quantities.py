"""Kinds of setting that take values as people type them, such as "1%" and "10m"."""

import re
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from gunspot.media.text import parse_number

OneOrMore = BeforeValidator(lambda value: [value] if isinstance(value, str) else value)

_SECONDS = {"": 1, "s": 1, "sec": 1, "m": 60, "min": 60, "h": 3600}


def _fraction(value: Any) -> Any:
    if isinstance(value, str):
        number = parse_number(value.strip().removesuffix("%").strip())
        value = number / 100 if value.strip().endswith("%") else number
    if isinstance(value, int | float) and not 0 < value < 1:
        raise ValueError(
            "give a fraction between 0 and 1, such as 0.01, or a percentage, such as 1%"
        )
    return value


def _seconds(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    typed = re.fullmatch(r"\s*([\d.,]+)\s*([a-z]*)\s*", value.lower())
    if not typed or typed[2] not in _SECONDS:
        raise ValueError("give seconds, or a time such as 90s, 10m or 1.5h")
    return parse_number(typed[1]) * _SECONDS[typed[2]]


Share = Annotated[float | None, BeforeValidator(_fraction)]
Seconds = Annotated[float, BeforeValidator(_seconds)]
Duration = Annotated[Annotated[float, Field(gt=0)] | None, BeforeValidator(_seconds)]
