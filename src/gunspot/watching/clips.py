"""A short, small video from before and after each alarm."""

import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Executor, Future
from dataclasses import dataclass
from pathlib import Path

from gunspot.media.video import CLOCK_TOLERANCE, Frame
from gunspot.runtime.detections import video_writer

SECONDS = 5.0
"""On each side of the alarm."""

_FRAMES_A_SECOND = 5
_SIDE = 960


@dataclass
class _Clip:
    frames: list[Frame]
    end: float
    writing: Future[None] | None = None


class Clips:
    """They are encoded anew, so that a phone plays them whatever the camera sends."""

    def __init__(self, writer: Executor, save: Callable[[str, list[Frame]], None]) -> None:
        self._writer, self._save = writer, save
        self._recent: deque[Frame] = deque()
        self._clips: dict[str, _Clip] = {}
        self._lock = threading.Lock()

    def add(self, frame: Frame) -> None:
        if self._recent and _slot(self._recent[-1]) == _slot(frame):
            return
        small = frame.within(_SIDE)
        with self._lock:
            self._recent.append(small)
            while len(self._recent) > 1 and self._recent[1].time < frame.time - SECONDS:
                self._recent.popleft()
            for event, clip in self._clips.items():
                if clip.writing is None:
                    clip.frames.append(small)
                    if frame.time >= clip.end:
                        self._write(event, clip)

    def start(self, event: str, time: float) -> None:
        with self._lock:
            self._clips[event] = _Clip(list(self._recent), time + SECONDS)

    def finish(self, event: str) -> None:
        """Return once its clip is written, with the frames that there are."""
        with self._lock:
            clip = self._clips.pop(event, None)
            if clip and clip.frames and clip.writing is None:
                self._write(event, clip)
        if clip and clip.writing:
            clip.writing.result()

    def _write(self, event: str, clip: _Clip) -> None:
        clip.writing, clip.frames = self._writer.submit(self._save, event, clip.frames), []


def write_clip(path: Path, frames: list[Frame]) -> None:
    with video_writer(path, frames[0].image().size, "ultrafast") as add:
        for frame in frames:
            add(frame.image(), frame.time - frames[0].time)


def _slot(frame: Frame) -> float:
    return (frame.time + CLOCK_TOLERANCE) * _FRAMES_A_SECOND // 1
