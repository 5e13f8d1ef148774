"""Upright frames of a video, each with its time."""

import math
import threading
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from fractions import Fraction
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from PIL import Image

from gunspot.base.errors import GunspotError
from gunspot.media.images import MAX_DECODED_PIXELS

if TYPE_CHECKING:
    from av import VideoFrame, VideoStream
    from av.container import InputContainer

VIDEO_SUFFIXES = frozenset(
    {".mp4", ".m4v", ".mov", ".3gp", ".mkv", ".webm", ".avi", ".wmv", ".asf", ".flv"}
    | {".mpg", ".mpeg", ".ts", ".mts", ".m2ts", ".ogv"}
    | {".dav", ".h264", ".264", ".h265", ".265", ".hevc"}  # What recorders of cameras export.
)
# FFmpeg goes by content, and a playlist named clip.mp4 would make it open other files and URLs.
_FILE_FORMATS = "mov,matroska,avi,asf,flv,mpeg,mpegts,mpegvideo,ogg,dhav,h264,hevc"
_SECONDS_THAT_MAY_BE_MISSING = 1.0
_USUAL_RATE = 25
CLOCK_TOLERANCE = 1e-3
_scalers = threading.local()


class VideoError(GunspotError):
    """A video cannot be read, or not to its end."""


@dataclass(frozen=True)
class Frame:
    time: float
    """Seconds since the first frame, by the video's own time stamps."""
    decoded: "VideoFrame"
    pixel_aspect: Fraction = Fraction(1)
    rotation: int = 0
    """Counter-clockwise, as Pillow takes it."""
    duration: float = 0.0
    """How long it shows, if the video says."""

    def image(self) -> Image.Image:
        """Upright RGB with square pixels. Frames that nobody asks this of cost only decoding."""
        return self._upright(self._converted(1, "rgb24"), "RGB")

    def grey(self, factor: float) -> Image.Image:
        """Upright, and smaller by `factor`."""
        return self._upright(self._converted(factor, "gray", "AREA"), "L")

    def within(self, side: int) -> "Frame":
        """A copy that is cheap to keep."""
        factor = max(1, self.decoded.width / side, self.decoded.height / side)
        small = self._converted(factor, "yuv420p", "FAST_BILINEAR")
        return replace(self, decoded=small, pixel_aspect=Fraction(1))

    def _converted(self, factor: float, layout: str, filter: str = "BILINEAR") -> "VideoFrame":
        from av.video.reformatter import VideoReformatter

        width, height = self.decoded.width * self.pixel_aspect, self.decoded.height
        # Setting a scaler up takes longer than using it, so each thread keeps its own.
        scaler = vars(_scalers).setdefault(layout, VideoReformatter())
        size = (max(round(side / factor), 1) for side in (width, height))
        return scaler.reformat(self.decoded, *size, layout, interpolation=filter, threads=1)

    def _upright(self, converted: "VideoFrame", mode: str) -> Image.Image:
        plane: Any = converted.planes[0]
        size = converted.width, converted.height
        if plane.line_size < 0:  # Stored from the bottom up.
            image = Image.fromarray(converted.to_ndarray())
        else:
            image = Image.frombytes(mode, size, plane, "raw", mode, plane.line_size)
        return image.rotate(self.rotation, expand=True) if self.rotation else image


def read_frames(video: Path | IO[bytes], name: object = None) -> Iterator[Frame]:
    """Every frame of a video file. Damage raises `VideoError` after all that can be read."""
    import av

    name = name or video
    reached = damaged_at = None

    def pictures(packets: Iterable[Any]) -> Iterator["VideoFrame"]:
        nonlocal damaged_at
        for packet in packets:
            try:
                yield from packet.decode()
            except av.InvalidDataError:
                # The next key frame heals it. A recording may also begin between two of them.
                damaged_at = damaged_at or reached

    try:
        with ExitStack() as stack:
            file = stack.enter_context(video.open("rb")) if isinstance(video, Path) else video
            options = {"format_whitelist": _FILE_FORMATS}
            container = stack.enter_context(av.open(file, "r", container_options=options))
            stream = video_stream(container, name)
            stream.cctx.thread_type = "AUTO"
            for frame in timed_frames(pictures(container.demux(stream)), stream):
                reached = frame.time + frame.duration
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
    if damaged_at is not None:
        raise VideoError(f"{name}: the video is damaged near {damaged_at:.1f} s.")


class Readable:
    """The frames of a video that can be read, and afterwards, why any others cannot.

    An error in mid-stream would lose the frames that are still being worked on.
    """

    def __init__(self, video: Path | IO[bytes], name: object = None) -> None:
        self._frames = read_frames(video, name)
        self.error: VideoError | None = None

    def __iter__(self) -> Iterator[Frame]:
        try:
            yield from self._frames
        except VideoError as error:
            self.error = error


def video_stream(container: "InputContainer", name: object) -> "VideoStream":
    import av

    stream = container.streams.best("video")
    if not isinstance(stream, av.VideoStream):
        raise VideoError(f"{name}: the file holds no video.")
    if stream.cctx is None:
        raise VideoError(f"{name}: there is no decoder for this kind of video.")
    stream.cctx.options["max_pixels"] = str(MAX_DECODED_PIXELS)
    return stream


def timed_frames(pictures: Iterable["VideoFrame"], stream: "VideoStream") -> Iterator[Frame]:
    """What was decoded from a file or a camera. The times never run backwards."""
    aspect = Fraction(1) * (stream.sample_aspect_ratio or 1)
    aspect = aspect if 1 / 4 <= aspect <= 4 else Fraction(1)
    time, offset, step = 0.0, None, 0.0
    for decoded in pictures:
        stamp = decoded.time
        if stamp is not None and (offset is None or stamp - offset < time):
            offset = stamp - (time + step)  # The first stamp, or a clock that was set back.
        time = time + step if stamp is None or offset is None else stamp - offset
        step = _seconds(decoded.duration, stream)
        if stamp is None and not step:
            step = float(1 / (stream.guessed_rate or _USUAL_RATE))
        yield Frame(time, decoded, aspect, decoded.rotation, step)


def sample_frames(frames: Iterable[Frame], every: float) -> Iterator[Frame]:
    """The first frame of each span of `every` seconds."""
    last_span = -1
    for frame in frames:
        span = math.floor((frame.time + CLOCK_TOLERANCE) / every)
        if span > last_span:
            last_span = span
            yield frame


def _seconds(ticks: int | None, stream: "VideoStream") -> float:
    return float((ticks or 0) * (stream.time_base or 0))
