"""/predict and /detect."""

import asyncio
from collections.abc import AsyncIterator, Callable
from concurrent.futures import Executor
from contextlib import asynccontextmanager
from typing import Annotated, Any, TypeVar

from fastapi import APIRouter, HTTPException, Query, Request
from prometheus_client import CollectorRegistry, Counter, Histogram
from starlette.datastructures import UploadFile
from starlette.requests import ClientDisconnect

from gunspot.runtime.detections import Detection, Found
from gunspot.runtime.model import Model, Prediction
from gunspot.watching.events import Record

Result = TypeVar("Result", Prediction, Detection)

_SECONDS_TO_UPLOAD = 60
_BINARY = {"type": "string", "format": "binary"}
_TAKES_AN_IMAGE: dict[str, Any] = {
    "openapi_extra": {
        "requestBody": {
            "required": True,
            "content": {
                "image/*": {"schema": _BINARY},
                "multipart/form-data": {
                    "schema": {"type": "object", "properties": {"file": _BINARY}}
                },
            },
        }
    },
    "responses": {
        400: {"description": "Not an image"},
        413: {"description": "Over the size limit"},
        503: {"description": "Too many requests are waiting"},
    },
}


class Predicted(Record):
    path: str
    label: str
    score: float


class Detected(Record):
    path: str
    boxes: list[Found]
    width: int
    height: int


def scoring_routes(
    model: Model, workers: Executor, most_waiting: int, registry: CollectorRegistry
) -> APIRouter:
    router, waiting = APIRouter(tags=["Images"]), 0
    seconds = Histogram("gunspot_upload_seconds", "Time to answer an upload.", registry=registry)
    refused = Counter("gunspot_uploads_refused", "Uploads refused as too many.", registry=registry)

    @asynccontextmanager
    async def admitted() -> AsyncIterator[None]:
        """Before the body is read, so that a refusal is quick and uploads cannot fill memory."""
        nonlocal waiting
        if waiting >= most_waiting:
            refused.inc()
            raise HTTPException(503, "The server is busy. Try again.", {"Retry-After": "1"})
        waiting += 1
        try:
            with seconds.time():
                yield
        finally:
            waiting -= 1

    async def answer(request: Request, work: Callable[[bytes], list[Result]]) -> dict[str, Any]:
        async with admitted():
            name, content = await _upload(request)
            (result,) = await asyncio.wrap_future(workers.submit(work, content))
        if result.error:
            raise HTTPException(400, f"{name}: {result.error}.")
        return vars(result) | {"path": name}

    @router.post("/predict", response_model=Predicted, **_TAKES_AN_IMAGE)
    async def predict(request: Request) -> Any:
        """Whether an image shows a handgun. Send its bytes, or a form with one file."""
        return await answer(request, model.predict)

    @router.post("/detect", response_model=Detected, **_TAKES_AN_IMAGE)
    async def detect(
        request: Request, threshold: Annotated[float | None, Query(ge=0, le=1)] = None
    ) -> Any:
        """Boxes around handguns, in pixels of the upright image."""
        return await answer(request, lambda content: model.detect(content, threshold=threshold))

    return router


async def _upload(request: Request) -> tuple[str, bytes]:
    try:
        async with asyncio.timeout(_SECONDS_TO_UPLOAD):
            if not request.headers.get("content-type", "").lower().startswith("multipart/"):
                return "upload", await request.body()
            async with request.form(max_files=1, max_fields=8) as form:
                for part in form.values():
                    if isinstance(part, UploadFile):
                        return part.filename or "upload", await part.read()
    except (TimeoutError, ClientDisconnect):
        raise HTTPException(408, "The upload did not arrive in time.") from None
    raise HTTPException(400, "The form holds no file.")
