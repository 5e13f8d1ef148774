"""Read and check the planned photos, and sample the planned videos."""

import hashlib
from collections.abc import Container, Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath

from gunspot.base.errors import GunspotError, ImageError
from gunspot.base.parallel import map_ordered
from gunspot.dataset.importing.claims import Claim
from gunspot.dataset.importing.placing import place_boxes
from gunspot.dataset.importing.results import Outcome, left_out
from gunspot.media.boxes import Box
from gunspot.media.images import MAX_FILE_BYTES, read_image
from gunspot.media.listing import IMAGE_SUFFIXES
from gunspot.media.outputs import jpeg
from gunspot.media.video import Frame, Readable, sample_frames

_FRAME_QUALITY = 92
_SMALLEST_DECODE = 1


@dataclass(frozen=True)
class Loaded:
    claim: Claim
    content: bytes
    digest: str
    file_name: str
    """The name it should have in the set."""
    boxes: tuple[Box, ...] = ()
    scene: str | None = None
    seconds: float | None = None
    warning: str | None = None


def load_photo(claim: Claim, known: Container[str]) -> Loaded | Outcome:
    """The photo's own bytes, once they are seen to decode. The `known` digests have been."""
    photo, canvas = claim.statement.photo, claim.statement.canvas
    name, boxes, warning = photo.name, claim.boxes, None
    try:
        content = photo.read(MAX_FILE_BYTES)
        if not content:
            return left_out(photo, "the file is empty.")
        digest = hashlib.sha256(content).hexdigest()
        if digest not in known or canvas or photo.suffix not in IMAGE_SUFFIXES:
            picture = read_image(content, at_least=_SMALLEST_DECODE)
            boxes, warning = place_boxes(boxes, canvas, content, picture.size)
            if photo.suffix not in IMAGE_SUFFIXES:
                name += f".{picture.format}".lower().replace("mpo", "jpeg")
    except ImageError as error:
        return left_out(photo, f"{error.reason}.")
    except GunspotError as error:
        return left_out(photo, error)
    original, is_twin, _ = photo.name.partition(".rf.")
    scene = f"roboflow:{original}" if is_twin else None
    return Loaded(claim, content, digest, name, boxes, scene, warning=claim.warning or warning)


def load_video(claim: Claim, every: float) -> Iterator[Loaded | Outcome]:
    video = claim.statement.photo

    def encode(frame: Frame) -> Loaded:
        content, seconds = jpeg(frame.image(), _FRAME_QUALITY), round(frame.time, 3)
        name = f"{PurePosixPath(video.name).stem}_{seconds:09.3f}s.jpg"
        return Loaded(claim, content, hashlib.sha256(content).hexdigest(), name, (), scene, seconds)

    try:
        scene = f"video:{video.digest()[:16]}"  # A renamed video is still the same scene.
        with video.open() as file:
            frames = Readable(file, video)
            yield from map_ordered(encode, sample_frames(frames, every))
        if frames.error:
            raise frames.error
    except GunspotError as error:
        yield left_out(video, error)
