"""One connection to a source, as frames on a clock that gunspot can trust."""

import math
import sys
import threading
import time
import warnings
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import av
from av.container import InputContainer

from gunspot.base.parallel import read_ahead
from gunspot.media.video import Frame, VideoError, read_frames, timed_frames, video_stream
from gunspot.watching.lookout import FRAMES_AHEAD
from gunspot.watching.sources import Source

SILENCE = 8.0
"""Seconds without a frame after which a camera is offline."""

_WEBCAM_FORMATS = {"win32": "dshow", "darwin": "avfoundation"}
# A camera could answer with a playlist that names this computer's files.
_PROTOCOLS = "rtsp,rtsps,rtp,srtp,udp,tcp,tls,http,https,httpproxy,crypto"
_CREDIT = 3
_MOST_BEHIND = 1.0

# Which options apply is known only once the camera has answered, since it may redirect.
warnings.filterwarnings("ignore", category=av.UnusedOptionWarning, module=__name__)


class Feed:
    """A recording's times count from its start, and a live source's are `time.monotonic`'s."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self.live = source.kind != "file"
        self.skipped = 0
        """Frames that were not even decoded, to catch up."""
        self.abandoned = threading.Event()
        self._waited, self._behind = 0.0, False

    def frames(self) -> Iterator[Frame]:
        """They end with a recording. Anything else ends in `VideoError`."""
        source = self._source
        if source.kind == "file":
            yield from read_ahead(read_frames(Path(source.address), source.shown), FRAMES_AHEAD)
            return
        # FFmpeg's messages and errors quote the URL, password and all.
        av.logging.set_level(None)
        try:
            with self._open() as container:
                yield from self._read(container)
            cause = "the stream ended" if self.live else None
        except VideoError:
            raise
        except (av.error.ExitError, TimeoutError):
            cause = "it does not answer"
        except Exception as error:  # Whatever one camera sends, it must not stop the others.
            cause = (
                getattr(error, "strerror", None) or f"it cannot be read ({type(error).__name__})"
            )
        if cause:
            raise VideoError(f"{source.shown}: {cause[0].lower()}{cause[1:]}.")

    def _open(self) -> InputContainer:
        source, form = self._source, None
        options = {"analyzeduration": "500000"}
        if source.kind == "webcam":
            form = _WEBCAM_FORMATS.get(sys.platform, "v4l2")
        else:
            options |= {
                "protocol_whitelist": _PROTOCOLS,
                "timeout": str(round(SILENCE * 1e6)),
                "rtsp_transport": source.settings.transport,
                "allowed_media_types": "video",
                # Cameras sign their own certificates, and FFmpeg 9 would refuse them.
                "tls_verify": "0",
            }
        return av.open(source.address, "r", form, container_options=options, timeout=SILENCE)

    def _read(self, container: InputContainer) -> Iterator[Frame]:
        stream, form = video_stream(container, self._source.shown), container.format.name
        # A live MP4 states the length of its first fragment, but no size.
        is_http = self._source.address.startswith("http")
        self.live = not (is_http and container.duration and (container.size or 0) > 0)
        # Threads that work on whole frames would each hold one back.
        stream.cctx.thread_type = "SLICE" if self.live else "AUTO"
        frames = timed_frames(self._pictures(container, stream), stream)
        yield from self._on_our_clock(frames, in_bursts=form == "hls") if self.live else frames

    def _pictures(self, container: InputContainer, stream: Any) -> Iterator[av.VideoFrame]:
        asked, skipping = time.monotonic(), False
        packet: Any
        # Every stream, or a camera that sends only sound would never give control back.
        for packet in container.demux():
            if self.abandoned.is_set():
                return
            self._waited += time.monotonic() - asked
            if packet.stream is stream:
                skipping = (skipping or self._behind) and not packet.is_keyframe
                self.skipped += skipping
                try:
                    yield from () if skipping else packet.decode()
                except av.InvalidDataError:
                    self.skipped += 1  # Networks damage packets, and the next key frame heals it.
            asked = time.monotonic()

    def _on_our_clock(self, frames: Iterator[Frame], *, in_bursts: bool) -> Iterator[Frame]:
        """The stamps give the spacing, but they drift, and an MJPEG stream's are made up."""
        offset, last = math.inf, -math.inf
        for frame in frames:
            now = time.monotonic()
            if in_bursts and (early := frame.time + offset - now) < SILENCE:
                self.abandoned.wait(max(early, 0))
                now = time.monotonic()
            # None comes from the future. Time spent waiting for one shows that there is no queue.
            offset = min(offset + _CREDIT * self._waited, now - frame.time)
            last = max(last, frame.time + offset)
            self._waited, self._behind = 0.0, now - last > _MOST_BEHIND
            yield replace(frame, time=last)
