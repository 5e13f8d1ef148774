"""Videos for the camera benchmarks, made from frames and from gun-free clips."""

from pathlib import Path

from PIL import Image
from rigs import encode

from gunspot.media.listing import list_images
from gunspot.media.video import read_frames, sample_frames

FULL_HD = (1920, 1080)
RATE = 15
BIT_RATE = 4_000_000


def held(sequence, path, size=None, rate=5, seconds=None):
    """Each frame of the folder `sequence` for a second."""
    frames = [Image.open(frame).convert("RGB") for frame in list_images(Path(sequence))[:seconds]]
    frames = [frame.resize(size or frame.size, Image.Resampling.BICUBIC) for frame in frames]
    images = (frame for frame in frames for _ in range(rate))
    return encode(path, images, rate, bit_rate=BIT_RATE if size else None)


def busy(video, path, start, seconds):
    """That span of `video` as a 1080p camera would send it, forwards and back so that it loops."""
    frames = [
        frame.image().resize(FULL_HD, Image.Resampling.BICUBIC)
        for frame in sample_frames(read_frames(Path(video)), 1 / RATE)
        if start <= frame.time < start + seconds
    ]
    return encode(path, frames + frames[::-1], RATE, bit_rate=BIT_RATE)
