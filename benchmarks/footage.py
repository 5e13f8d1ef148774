"""Videos for the camera benchmarks, made from frames and from gun-free clips."""

from pathlib import Path

from PIL import Image
from rigs import encode

from gunspot.media.boxes import read_boxes
from gunspot.media.listing import list_images
from gunspot.media.video import read_frames, sample_frames

FULL_HD = (1920, 1080)
RATE = 15
BIT_RATE = 4_000_000


def held(sequence, path, rate=5):
    """Each frame of the folder `sequence` for a second."""
    frames = [Image.open(frame).convert("RGB") for frame in list_images(Path(sequence))]
    images = (frame for frame in frames for _ in range(rate))
    return encode(path, images, rate)


def busy(video, path, start, seconds, armed=None):
    """That span of `video` as a 1080p camera would send it, forwards and back so that it loops.

    `armed` is a labelled frame. Its gun and what surrounds it are laid over the left of the scene.
    """
    frames = [
        frame.image().resize(FULL_HD, Image.Resampling.BICUBIC)
        for frame in sample_frames(read_frames(Path(video)), 1 / RATE)
        if start <= frame.time < start + seconds
    ]
    if armed:
        box = read_boxes(Path(armed))[0].box.scaled(*FULL_HD)
        x, y = (box.x1 + box.x2) / 2, (box.y1 + box.y2) / 2
        whole = Image.open(armed).resize(FULL_HD, Image.Resampling.BICUBIC)
        for frame in frames:
            frame.paste(whole.crop((x - 200, y - 200, x + 200, y + 200)), (100, 400))
    return encode(path, frames + frames[::-1], RATE, bit_rate=BIT_RATE)
