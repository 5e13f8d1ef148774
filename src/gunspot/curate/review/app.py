"""The review page's routes. Photos are asked for by digest, so no request can name a path."""

import hashlib
import io
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any, Literal

from fastapi import FastAPI, Query, Response
from fastapi.staticfiles import StaticFiles
from pydantic import BaseModel

from gunspot.base.errors import GunspotError
from gunspot.curate.review.board import EVERYTHING, Board
from gunspot.curate.review.cases import Item, Listed
from gunspot.dataset.choices import Action, Choice
from gunspot.media.boxes import Box, read_boxes
from gunspot.media.images import read_file, read_image
from gunspot.media.text import LabelError, encodable
from gunspot.web.server import create_app

_SIDES = {"small": 160, "large": 1400, "full": 4096}
_NAMES_SHOWN = 5
_PHOTO_HEADERS = {"Cache-Control": "private, max-age=600"}

Json = dict[str, Any]
Position = Annotated[int, Query(ge=0)]


class Decision(BaseModel):
    digest: str
    action: Action | None
    folder: int | None = None
    """An index into the set's classes, as a folder's name may not survive the way through JSON."""


def review_app(board: Board, finish: Callable[[], None]) -> FastAPI:
    """The routes that use `board` are coroutines, so the one event loop keeps them in order."""
    app = create_app()

    @app.get("/api/set")
    async def describe_set() -> Json:
        return {
            "root": encodable(str(board.root)),
            "folders": [encodable(folder) for folder in board.folders],
            "queues": {kind: len(queue) for kind, queue in board.queues.items()},
            "notices": [encodable(notice) for notice in board.notices],
        }

    @app.get("/api/cases")
    async def list_cases(
        kind: str = EVERYTHING, start: Position = 0, count: Annotated[int, Query(ge=1, le=50)] = 12
    ) -> Json:
        cases = [
            {
                "position": position,
                "groupSize": case.group_size,
                "photos": [_describe(item, board) for item in case.items],
            }
            for position, case in enumerate(board.queue(kind)[start : start + count], start)
        ]
        return {"cases": cases, "tally": asdict(board.tally())}

    @app.get("/api/open")
    async def find_open(kind: str = EVERYTHING, start: Position = 0) -> Json:
        return {"position": board.next_open(kind, start)}

    @app.post("/api/choices")
    async def decide(decisions: list[Decision]) -> Json:
        folders: dict[int | None, str] = dict(enumerate(board.folders))
        board.decide(
            (d.digest, d.action and Choice(action=d.action, folder=folders.get(d.folder)))
            for d in decisions
        )
        return asdict(board.tally())

    @app.post("/api/undo")
    async def undo(kind: str = EVERYTHING) -> Json:
        board.queue(kind)
        digest = board.undo()
        if digest and board.position(kind, digest) is None:
            kind = EVERYTHING
        return {"digest": digest, "kind": kind, "position": digest and board.position(kind, digest)}

    @app.post("/api/finish")
    async def stop() -> Json:
        finish()
        return asdict(board.tally())

    @app.get("/photos/{size}/{digest}")
    def photo(size: Literal["small", "large", "full"], digest: str) -> Response:
        content = _preview(board.item(digest).files[0], _SIDES[size])
        return Response(content, media_type="image/jpeg", headers=_PHOTO_HEADERS)

    app.mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True))
    return app


def _describe(item: Item, board: Board) -> Json:
    file, choice = item.files[0], board.choice(item)
    return {
        "digest": item.digest,
        "names": [encodable(same.name) for same in item.files[:_NAMES_SHOWN]],
        "files": len(item.files),
        "folders": [board.folders.index(folder) for folder in item.folders],
        "size": file.size,
        "bytes": file.file_bytes,
        "doubt": item.doubt,
        "notes": [{"kind": n.kind, "message": encodable(n.message)} for n in item.notes],
        "boxes": _boxes(file),
        "action": choice and choice.action,
        "newFolder": choice and choice.folder and encodable(choice.folder),
    }


def _boxes(file: Listed) -> list[Box]:
    try:
        return [row.box for row in read_boxes(file.path) or ()]
    except LabelError:
        return []  # A caption, say. The photo can be judged without boxes.


def _preview(file: Listed, side: int) -> bytes:
    """The photo as the network gets to see it, in a format that every browser shows."""
    content = read_file(file.path)
    if hashlib.sha256(content).hexdigest() != file.digest:
        raise GunspotError(f"{file.name} has changed since the review began.")
    scale = side / max(file.size)
    image = read_image(content, at_least=max(round(min(file.size) * scale), 1)).image
    image.thumbnail((side, side))
    jpeg = io.BytesIO()
    image.save(jpeg, "JPEG", quality=92, subsampling=0)
    return jpeg.getvalue()
