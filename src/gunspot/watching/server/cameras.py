"""Cameras: their state, their picture, a test alarm, and walk-throughs to label."""

import threading
from typing import Annotated

from fastapi import APIRouter, HTTPException, Response
from fastapi.responses import FileResponse
from pydantic import Field

from gunspot.base.errors import GunspotError
from gunspot.media.outputs import jpeg
from gunspot.watching.camera import Camera, Status
from gunspot.watching.events import Record
from gunspot.watching.labelling import Walk
from gunspot.watching.server.reviewing import Boxes, RowId, sent_file
from gunspot.watching.station import Station

_PREVIEW_SIDE = 640
_SECONDS_BETWEEN_WALK_FRAMES = 1.0


class Started(Record):
    id: str


class NewWalk(Record):
    seconds: Annotated[int, Field(ge=1, le=600)] = 60


class Label(Record):
    boxes: Boxes | None
    """As fractions of the frame. An empty list says "no gun", and null takes the label back."""


class Dataset(Record):
    folder: str
    with_gun: int
    without_gun: int


def camera_routes(station: Station) -> APIRouter:
    router, labelling = APIRouter(tags=["Cameras"]), station.labelling

    def find(name: str, *, showing: bool = False) -> Camera:
        if name not in station.cameras:
            raise HTTPException(404, "There is no such camera.")
        if showing and station.cameras[name].status.state not in ("online", "disarmed"):
            raise GunspotError(f"{name} gives no picture now.")
        return station.cameras[name]

    def record(camera: Camera, walk: str, seconds: int) -> None:
        last = None
        with station.recorder.surviving():
            for number in range(seconds):
                frame = camera.newest
                fresh = frame is not None and frame is not last
                if frame and fresh and not labelling.add_frame(walk, number, frame.image()):
                    return
                last = frame
                if station.stopping.wait(_SECONDS_BETWEEN_WALK_FRAMES):
                    return

    @router.get("/cameras")
    async def list_cameras() -> list[Status]:
        """Each camera's state and counts."""
        return [camera.status for camera in station.cameras.values()]

    @router.get("/cameras/{name}/latest.jpg", response_class=Response)
    def latest(name: str) -> Response:
        """Its newest frame, small."""
        frame = find(name, showing=True).newest
        assert frame
        return Response(jpeg(frame.within(_PREVIEW_SIDE).image(), 75), media_type="image/jpeg")

    @router.post("/cameras/{name}/test")
    def test_alarm(name: str) -> Started:
        """Raise an alarm that is marked as a test, and goes everywhere that a real one goes."""
        return Started(id=find(name).test_alarm())

    @router.post("/cameras/{name}/walks")
    def start_walk(name: str, wanted: NewWalk) -> Started:
        """Keep a frame a second of a staged walk-through, to be labelled."""
        camera = find(name, showing=True)
        walk = labelling.new_walk(name, wanted.seconds)
        threading.Thread(target=record, args=(camera, walk, wanted.seconds), daemon=True).start()
        return Started(id=walk)

    @router.get("/walks")
    def list_walks() -> list[Walk]:
        """The walk-throughs, with their frames' labels."""
        return labelling.walks()

    @router.get("/walks/{walk}/{number}.jpg", response_class=FileResponse)
    def walk_frame(walk: str, number: RowId) -> FileResponse:
        """One frame of one."""
        return sent_file(labelling.walk_frame(walk, number))

    @router.put("/walks/{walk}/{number}")
    def label_frame(walk: str, number: RowId, label: Label) -> Label:
        """Say where its guns are. Only then does it join the site's data set."""
        if not (frame := labelling.walk_frame(walk, number)):
            raise HTTPException(404, "There is no such frame.")
        labelling.label(frame, label.boxes)
        return label

    @router.delete("/walks/{walk}")
    def delete_walk(walk: str) -> list[Walk]:
        """Delete its frames. Those that were labelled stay in the data set."""
        labelling.delete_walk(walk)
        return labelling.walks()

    @router.get("/dataset")
    def describe_dataset() -> Dataset:
        """Where the labelled frames are, and how many."""
        armed, empty = labelling.counts()
        return Dataset(folder=str(labelling.dataset), with_gun=armed, without_gun=empty)

    return router
