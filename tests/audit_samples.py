"""Generated stand-ins for photos, for the tests of the audit."""

import numpy as np
from PIL import Image, ImageDraw, ImageFilter


def scene(seed, size=256):
    """Shaded, grainy shapes of many sizes in muted colours, with the statistics of a photo."""
    rng = np.random.default_rng(seed)
    image = Image.new("RGB", (size, size), (120, 120, 120))
    draw = ImageDraw.Draw(image)
    for radius in np.geomspace(size / 2, size / 20, 60):
        colour = (rng.uniform(10, 235) + rng.normal(0, 14, 3)).clip(0, 255).astype(int)
        corners = rng.uniform(0, size, 2) + rng.normal(0, radius, (3, 2))
        draw.polygon(corners.ravel().tolist(), tuple(colour))
    light = Image.fromarray(rng.normal(0, 18, (6, 6)).astype("f")).resize(image.size, Image.BICUBIC)
    shade = np.asarray(light) + rng.normal(0, 3, (size, size))
    pixels = np.asarray(image.filter(ImageFilter.GaussianBlur(0.5))) + shade[..., None]
    return Image.fromarray(pixels.clip(0, 255).astype(np.uint8))


def catalogue_shot():
    """A pistol's outline on white, with a long straight slide."""
    image = Image.new("RGB", (256, 256), "white")
    draw = ImageDraw.Draw(image)
    draw.rectangle((14, 20, 240, 80), (40, 40, 42))
    draw.polygon((165, 80, 230, 80, 242, 236, 180, 236), (30, 30, 30))
    return image


def pixels_of(image):
    return np.asarray(image.convert("RGB").resize((256, 256), Image.BILINEAR))
