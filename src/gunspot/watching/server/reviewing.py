"""Events: list them, see their pictures, say whether they were true, and mute what stands still."""

from pathlib import Path
from typing import Annotated, Literal

from fastapi import APIRouter, HTTPException, Query
from fastapi.responses import FileResponse
from pydantic import Field

from gunspot.base.errors import GunspotError, UsageError
from gunspot.media.boxes import Box
from gunspot.watching.config import Corners
from gunspot.watching.events import Event, Record
from gunspot.watching.labelling import Labelling
from gunspot.watching.store import Mute, Store

Boxes = Annotated[list[Corners], Field(max_length=20)]
RowId = Annotated[int, Field(ge=0, lt=2**63)]


class Review(Record):
    verdict: Literal["true", "false"] | bool | None
    """null takes a verdict back."""
    frame_time: float | None = None
    """Of the snapshot that was judged. If it has been replaced since, the answer is 409."""
    boxes: Boxes | None = None
    """Where the guns are, as fractions. Without it, a frame with several boxes is not learned."""


def event_routes(store: Store, labelling: Labelling) -> APIRouter:
    router = APIRouter(tags=["Events"])

    def find(event: str) -> Event:
        if found := store.event(event):
            return found
        raise HTTPException(404, "There is no such event. It may have been deleted for its age.")

    @router.get("/events")
    def list_events(
        camera: str | None = None,
        before: Annotated[float | None, Query(allow_inf_nan=False)] = None,
        unreviewed: bool = False,
        limit: Annotated[int, Query(ge=1, le=500)] = 50,
    ) -> list[Event]:
        """The newest first. For the next page, give the last `start_time` as `before`."""
        return store.events(camera, before, unreviewed, limit)

    @router.get("/events/{event}")
    def get_event(event: str) -> Event:
        """One event."""
        return find(event)

    @router.get("/events/{event}/snapshot.jpg", response_class=FileResponse)
    def snapshot(event: str) -> FileResponse:
        """Its best frame, with the boxes drawn."""
        return sent_file(store.snapshot(find(event).id))

    @router.get("/events/{event}/frame.jpg", response_class=FileResponse)
    def frame(event: str, frame_time: float | None = None) -> FileResponse:
        """That frame as the camera gave it. With `frame_time`, only if it is still that one."""
        found = find(event)
        latest = found.snapshot.frame_time if found.snapshot else 0
        return sent_file(store.frame(found.id, frame_time or latest))

    @router.get("/events/{event}/clip.mp4", response_class=FileResponse)
    def clip(event: str) -> FileResponse:
        """Five seconds before and after the alarm."""
        return sent_file(store.clip(find(event).id))

    @router.put("/events/{event}/review")
    def review(event: str, given: Review) -> Event:
        """Say whether the alarm was true. Its frame then joins the site's data set."""
        found = find(event)
        if found.snapshot and given.frame_time not in (None, found.snapshot.frame_time):
            raise GunspotError("The alarm has a newer picture. Look at it again.")
        verdict = None if given.verdict is None else str(given.verdict).lower()
        labelling.review(found, verdict, given.boxes)
        return find(event)

    @router.post("/events/{event}/mute")
    def mute(event: str) -> list[Mute]:
        """Ignore from now on a box of this size and place on this camera, such as a poster."""
        found = find(event)
        if found.test or not (picture := found.snapshot):
            raise UsageError("This event has no box to mute.")
        store.mute(found.camera, Box(*picture.box).scaled(1 / picture.width, 1 / picture.height))
        return store.mutes()

    @router.get("/mutes")
    def list_mutes() -> list[Mute]:
        """The muted objects, but for those in the config file."""
        return store.mutes()

    @router.delete("/mutes/{mute}")
    def unmute(mute: RowId) -> list[Mute]:
        """Raise alarms there again."""
        store.unmute(mute)
        return store.mutes()

    return router


def sent_file(path: Path | None) -> FileResponse:
    if path is None or not path.is_file():
        raise HTTPException(404, "There is no such picture or clip.")
    return FileResponse(path)
