"""Upright frames of a video, each with its time."""

import functools
import math
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import IO, TYPE_CHECKING, cast

from PIL import Image

from gunspot.base.errors import GunspotError
from gunspot.media.images import MAX_DECODED_PIXELS

if TYPE_CHECKING:
    from av import VideoFrame, VideoStream
    from av.container import InputContainer

VIDEO_SUFFIXES = frozenset(
    {".mp4", ".m4v", ".mov", ".3gp", ".mkv", ".webm", ".avi", ".wmv", ".asf", ".flv"}
    | {".mpg", ".mpeg", ".ts", ".mts", ".m2ts", ".ogv"}
)
# FFmpeg goes by content, and a playlist named clip.mp4 would make it open other files and URLs.
_FILE_FORMATS = "mov,matroska,avi,asf,flv,mpeg,mpegts,mpegvideo,ogg"
_SECONDS_THAT_MAY_BE_MISSING = 1.0
_CLOCK_TOLERANCE = 1e-3


class VideoError(GunspotError):
    """A video cannot be read, or not to its end."""


@dataclass(frozen=True)
class Frame:
    time: float
    """Seconds since the first frame, by the video's own time stamps."""
    decoded: "VideoFrame"
    pixel_aspect: Fraction = Fraction(1)

    @functools.cached_property
    def image(self) -> Image.Image:
        """Upright RGB with square pixels. Frames that nobody asks this of cost only decoding."""
        width = max(round(self.decoded.width * self.pixel_aspect), 1)
        image = self.decoded.to_image(width=width, height=self.decoded.height)
        angle = self.decoded.rotation  # Counter-clockwise, as Pillow takes it.
        return image.rotate(angle, expand=True) if angle else image


def read_frames(video: Path | IO[bytes], name: object = None) -> Iterator[Frame]:
    """Every frame of a video file. Damage raises `VideoError` after the frames before it."""
    import av

    name = name or video
    reached = None
    try:
        with ExitStack() as stack:
            file = stack.enter_context(video.open("rb")) if isinstance(video, Path) else video
            options = {"format_whitelist": _FILE_FORMATS}
            container = stack.enter_context(
                av.open(file, "r", container_options=options, metadata_errors="replace")
            )
            stream = container.streams.best("video")
            if not isinstance(stream, av.VideoStream):
                raise VideoError(f"{name}: the file holds no video.")
            for frame in stream_frames(stream, name):
                reached = frame.time + _seconds(frame.decoded.duration, stream)
                yield frame
            promised = _seconds(stream.duration, stream)
            # Matroska states only where the whole file ends, and its sound may outlast the video.
            if not promised and len(container.streams) == 1:
                end = (container.duration or 0) / av.time_base
                promised = end - _seconds(stream.start_time, stream)
    except (av.FFmpegError, OSError) as error:
        if reached is not None:
            raise VideoError(f"{name}: the video is damaged after {reached:.1f} s.") from error
        cause = "not a video, or a damaged one" if isinstance(error, av.FFmpegError) else None
        raise VideoError(f"{name}: {cause or error.strerror}.") from error
    if reached is None:
        raise VideoError(f"{name}: no frame of the video can be decoded.")
    if reached < promised - _SECONDS_THAT_MAY_BE_MISSING:
        raise VideoError(f"{name}: the video is cut off at {reached:.1f} of {promised:.1f} s.")


def stream_frames(stream: "VideoStream", name: object) -> Iterator[Frame]:
    """The frames of an open stream, from a file or a camera. Their times never run backwards."""
    if stream.codec_context is None:
        raise VideoError(f"{name}: there is no decoder for this kind of video.")
    stream.codec_context.options["max_pixels"] = str(MAX_DECODED_PIXELS)
    stream.thread_type = "AUTO"
    aspect = Fraction(stream.sample_aspect_ratio or 1)
    aspect = aspect if 1 / 4 <= aspect <= 4 else Fraction(1)
    time, offset, step = 0.0, None, 0.0
    for decoded in cast("InputContainer", stream.container).decode(stream):
        stamp = decoded.time
        if stamp is not None and (offset is None or stamp - offset < time):
            offset = stamp - (time + step)  # The first stamp, or a clock that was set back.
        time = time + step if stamp is None or offset is None else stamp - offset
        step = _seconds(decoded.duration, stream)
        yield Frame(time, decoded, aspect)


def sample_frames(frames: Iterable[Frame], every: float) -> Iterator[Frame]:
    """The first frame of each span of `every` seconds."""
    last_span = -1
    for frame in frames:
        span = math.floor((frame.time + _CLOCK_TOLERANCE) / every)
        if span > last_span:
            last_span = span
            yield frame


def _seconds(ticks: int | None, stream: "VideoStream") -> float:
    return float((ticks or 0) * (stream.time_base or 0))
