"""Small and large inputs, made from real photos and video."""

import random
import shutil
from functools import cache

import av
from PIL import Image

from gunspot.base.parallel import map_ordered
from gunspot.media.images import read_image
from gunspot.media.listing import list_images


def mosaic(images, size, across, rng):
    """It has a real photo's detail, where an enlargement would decode too easily."""
    whole, step = Image.new("RGB", size), [-(-side // across) for side in size]
    for cell in range(across**2):
        image = rng.choice(images)
        view = [min(side, most) for side, most in zip(step, image.size, strict=True)]
        x, y = (rng.randint(0, side - own) for side, own in zip(image.size, view, strict=True))
        piece = image.resize(step, box=(x, y, x + view[0], y + view[1]))
        whole.paste(piece, (cell % across * step[0], cell // across * step[1]))
    return whole


def mosaics(root, target, count, size):
    """`count` photos in the class folders of `root`. None is a copy of another."""
    folders = _by_folder(root)

    def save(number):
        name, images = folders[number % len(folders)]
        (target / name).mkdir(parents=True, exist_ok=True)
        made = mosaic(images, size, max(3, size[0] // 500), random.Random(number))
        made.save(target / name / f"mosaic_{number}.jpg", quality=90)

    list(map_ordered(save, range(count)))
    return target


def grown(root, target, count):
    """The photos of `root`, filled up to `count` with mosaics."""
    shutil.copytree(root, target)
    return mosaics(root, target, count - len(list_images(target)), (256, 256))


def looped(video, path, seconds):
    """`video` again and again, without encoding it anew."""
    with av.open(str(path), "w") as target:
        stream, start = None, 0
        while True:
            with av.open(str(video)) as source:
                own = source.streams.video[0]
                stream = stream or target.add_stream_from_template(own)
                for packet in (packet for packet in source.demux(own) if packet.size):
                    packet.pts, packet.dts = packet.pts + start, packet.dts + start
                    if packet.dts * own.time_base >= seconds:
                        return path
                    packet.stream = stream
                    target.mux(packet)
                start += own.duration


@cache
def _by_folder(root):
    paths = list_images(root)
    return [
        (folder.name, [read_image(path).image for path in paths if path.parent == folder])
        for folder in sorted({path.parent for path in paths})
    ]
