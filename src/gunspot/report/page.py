"""Fill a template into one HTML file that needs no other."""

import base64
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from gunspot.base.files import write_text


def write_page(path: Path, template: str, **values: Any) -> None:
    environment = Environment(
        loader=PackageLoader("gunspot.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["data_url"] = _data_url
    environment.filters["percent"] = _percent
    write_text(path, environment.get_template(template).render(**values))


def _data_url(content: str | bytes, media_type: str) -> str:
    raw = content.encode("utf-8", "replace") if isinstance(content, str) else content
    return f"data:{media_type};base64,{base64.b64encode(raw).decode()}"


def _percent(fraction: float | None, digits: int = 1) -> str:
    return "undefined" if fraction is None else f"{fraction:.{digits}%}"
