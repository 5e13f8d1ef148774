"""Ways in which a photo gets copied. The search for copies was tuned on `TUNING` alone."""

import io
from collections.abc import Callable
from random import Random

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageEnhance, ImageFilter, ImageFont, ImageOps

Edit = Callable[[Image.Image, Random], Image.Image]
BICUBIC = Image.Resampling.BICUBIC


def _saved(image: Image.Image, file_format: str, **options: int) -> Image.Image:
    file = io.BytesIO()
    image.save(file, file_format, **options)
    return Image.open(file).convert("RGB")


def _scaled(image: Image.Image, x: float, y: float, method: int = BICUBIC) -> Image.Image:
    return image.resize((round(image.width * x), round(image.height * y)), method)


def _cropped(image: Image.Image, rng: Random, x: float, y: float) -> Image.Image:
    left, top = rng.uniform(0, 1 - x) * image.width, rng.uniform(0, 1 - y) * image.height
    return image.crop((left, top, left + x * image.width, top + y * image.height))


def _either_way(rng: Random, low: float, high: float) -> float:
    return rng.choice((-1, 1)) * rng.uniform(low, high)


def _written_on(
    image: Image.Image, text: str, place: tuple[float, float], height: float, opacity: int
) -> Image.Image:
    layer = Image.new("RGBA", image.size)
    ImageDraw.Draw(layer).text(
        (place[0] * image.width, place[1] * image.height),
        text,
        font=ImageFont.load_default(height * image.height),
        anchor="mm",
        fill=(255, 255, 255, opacity),
        stroke_width=1,
        stroke_fill=(0, 0, 0, opacity),
    )
    return Image.alpha_composite(image.convert("RGBA"), layer).convert("RGB")


def crop(image: Image.Image, rng: Random) -> Image.Image:
    return _cropped(image, rng, rng.uniform(0.6, 0.95), rng.uniform(0.6, 0.95))


def rotate(image: Image.Image, rng: Random) -> Image.Image:
    return image.rotate(_either_way(rng, 3, 30), BICUBIC, expand=rng.random() < 0.3)


def letterbox(image: Image.Image, rng: Random) -> Image.Image:
    size = (round(image.width * rng.uniform(1.2, 1.8)), image.height)
    return ImageOps.pad(image, size[:: rng.choice((1, -1))], color=rng.choice(("black", "white")))


def watermark(image: Image.Image, rng: Random) -> Image.Image:
    return _written_on(image, "stockphotos", (0.5, rng.choice((0.5, 0.9))), 0.14, 150)


def brighten(image: Image.Image, rng: Random) -> Image.Image:
    return ImageEnhance.Brightness(image).enhance(1 + _either_way(rng, 0.2, 0.5))


def repost(image: Image.Image, rng: Random) -> Image.Image:
    edited = ImageOps.mirror(crop(brighten(image, rng), rng))
    return _saved(edited.resize(image.size), "JPEG", quality=40)


FIRST_TUNING: dict[str, Edit] = {
    "JPEG quality 10-30": lambda image, rng: _saved(image, "JPEG", quality=rng.randint(10, 30)),
    "shrunk to 30-60%": lambda image, rng: _scaled(image, *[rng.uniform(0.3, 0.6)] * 2),
    "squashed": lambda image, rng: _scaled(image, rng.uniform(1, 1.5), rng.uniform(0.5, 0.8)),
    "mirrored": lambda image, _: ImageOps.mirror(image),
    "grey": lambda image, _: ImageOps.grayscale(image).convert("RGB"),
    "blurred": lambda image, rng: image.filter(ImageFilter.GaussianBlur(rng.uniform(1, 3))),
    "brighter or darker": brighten,
    "cropped to 60-95% a side": crop,
    "rotated 3-30 degrees": rotate,
    "letterboxed": letterbox,
    "text watermark": watermark,
    "cropped, mirrored, relit, JPEG 40": repost,
}


def shear(image: Image.Image, rng: Random) -> Image.Image:
    x, y = _either_way(rng, 0.05, 0.2), _either_way(rng, 0, 0.15)
    matrix = (1, x, -x * image.height / 2, y, 1, -y * image.width / 2)
    return image.transform(image.size, Image.Transform.AFFINE, matrix, BICUBIC)


def keystone(image: Image.Image, rng: Random) -> Image.Image:
    corners = np.array([(0, 0), (0, 1), (1, 1), (1, 0)], float)
    inward = np.array([rng.uniform(0, 0.08) for _ in range(8)]).reshape(4, 2)
    quad = np.abs(corners - inward) * image.size
    return image.transform(image.size, Image.Transform.QUAD, tuple(quad.ravel()), BICUBIC)


def shift_hue(image: Image.Image, rng: Random) -> Image.Image:
    hue, saturation, value = image.convert("HSV").split()
    shift = rng.randint(30, 226)
    hue = hue.point(lambda level: (level + shift) % 256)
    return Image.merge("HSV", (hue, saturation, value)).convert("RGB")


def gamma(image: Image.Image, rng: Random) -> Image.Image:
    power = 2 ** _either_way(rng, 0.5, 1)
    return image.point(lambda level: round(255 * (level / 255) ** power))


def sepia_vignette(image: Image.Image, _: Random) -> Image.Image:
    toned = ImageOps.colorize(ImageOps.grayscale(image), "#2b1700", "#fff0cf")
    shade = Image.radial_gradient("L").resize(image.size).point(lambda level: level**2 // 330)
    return Image.composite(Image.new("RGB", image.size), toned, shade)


def grain(image: Image.Image, rng: Random) -> Image.Image:
    noise = np.random.default_rng(rng.getrandbits(32)).normal(0, 15, (image.height, image.width, 3))
    return Image.fromarray((np.asarray(image) + noise).clip(0, 255).astype(np.uint8))


def speckle(image: Image.Image, rng: Random) -> Image.Image:
    chance = np.random.default_rng(rng.getrandbits(32)).random((image.height, image.width))
    pixels = np.array(image)
    pixels[chance < 0.01], pixels[chance > 0.99] = 0, 255
    return Image.fromarray(pixels)


def cutout(image: Image.Image, rng: Random) -> Image.Image:
    image = image.copy()
    for _ in range(3):
        x, y = rng.uniform(0, 0.85) * image.width, rng.uniform(0, 0.85) * image.height
        box = (x, y, x + 0.15 * image.width, y + 0.15 * image.height)
        ImageDraw.Draw(image).rectangle(box, "black")
    return image


def sticker(image: Image.Image, rng: Random) -> Image.Image:
    image = image.copy()
    x, y = rng.choice((0.16, 0.84)), rng.choice((0.16, 0.84))
    centre = (x * image.width, y * image.height)
    ImageDraw.Draw(image).circle(centre, 0.14 * min(image.size), "crimson", "gold", 3)
    return _written_on(image, "SALE", (x, y), 0.09, 255)


def meme(image: Image.Image, _: Random) -> Image.Image:
    image = ImageOps.expand(image, (0, image.height // 4, 0, 0), "white")
    image = _written_on(image, "WHEN YOU SEE IT", (0.5, 0.1), 0.08, 255)
    return _written_on(image, "YOU WILL KNOW", (0.5, 0.92), 0.08, 255)


def picture_frame(image: Image.Image, rng: Random) -> Image.Image:
    mat = ImageOps.expand(image, round(image.width * rng.uniform(0.04, 0.1)), "ivory")
    return ImageOps.expand(mat, round(image.width * 0.05), "saddlebrown")


def screenshot(image: Image.Image, _: Random) -> Image.Image:
    width, height = image.size
    page = Image.new("RGB", (round(width * 1.2), round(height * 1.6)), "whitesmoke")
    ImageDraw.Draw(page).rectangle((0, 0, page.width, height * 0.15), "steelblue")
    page.paste(image, (width // 10, height // 4))
    page = _written_on(page, "photos.example", (0.4, 0.05), 0.045, 255)
    return _written_on(page, "Like   Share   Comment", (0.5, 0.88), 0.045, 255)


def augment(image: Image.Image, rng: Random) -> Image.Image:
    """A chain like those of Roboflow's exports."""
    image = _cropped(image, rng, *[rng.uniform(0.8, 1)] * 2).resize((416, 416))
    image = ImageOps.mirror(image) if rng.random() < 0.5 else image
    image = shear(image, rng).rotate(rng.uniform(-15, 15), BICUBIC)
    return speckle(ImageEnhance.Brightness(image).enhance(rng.uniform(0.75, 1.25)), rng)


# Held out at first. The search found 95.9% of these, and was then tuned on them too.
SECOND_TUNING: dict[str, Edit] = {
    "WebP quality 5-20": lambda image, rng: _saved(image, "WEBP", quality=rng.randint(5, 20)),
    "16 colours, dithered": lambda image, _: image.quantize(palette=image.quantize(16)),
    "nearest-pixel thumbnail": lambda image, _: _scaled(
        image, 0.35, 0.35, Image.Resampling.NEAREST
    ),
    "sharpened": lambda image, _: image.filter(ImageFilter.UnsharpMask(3, 250, 0)),
    "motion blur": lambda image, rng: image.filter(ImageFilter.BoxBlur((rng.randint(2, 5), 0))),
    "hue shifted": shift_hue,
    "gamma": gamma,
    "equalised": lambda image, _: ImageOps.equalize(image),
    "sepia with vignette": sepia_vignette,
    "grain": grain,
    "salt and pepper": speckle,
    "quarter or half turn": lambda image, rng: image.rotate(
        rng.choice((90, 180, 270)), expand=True
    ),
    "upside down": lambda image, _: ImageOps.flip(image),
    "sheared": shear,
    "keystone": keystone,
    "cut to 16:9": lambda image, rng: _cropped(image, rng, 1, 9 / 16),
    "three black boxes": cutout,
    "logo sticker": sticker,
    "meme captions": meme,
    "picture frame": picture_frame,
    "screenshot of a page": screenshot,
    "augmentation chain": augment,
}
TUNING = FIRST_TUNING | SECOND_TUNING


def local_contrast(image: Image.Image, _: Random) -> Image.Image:
    light, *colour = image.convert("YCbCr").split()
    light = Image.fromarray(cv2.createCLAHE(3.0).apply(np.asarray(light)))
    return Image.merge("YCbCr", (light, *colour))


def lens(image: Image.Image, rng: Random) -> Image.Image:
    width, height = image.size
    camera = np.array([[width, 0, width / 2], [0, height, height / 2], [0, 0, 1]])
    bend = np.array([_either_way(rng, 0.1, 0.25), 0, 0, 0])
    return Image.fromarray(cv2.undistort(np.asarray(image), camera, bend))


def scan_lines(image: Image.Image, _: Random) -> Image.Image:
    pixels = np.array(image)
    pixels[::3] = pixels[::3] * 0.7
    return Image.fromarray(pixels)


def light_leak(image: Image.Image, rng: Random) -> Image.Image:
    ramp = Image.linear_gradient("L").rotate(rng.choice((0, 90, 180, 270))).resize(image.size)
    glow = Image.new("RGB", image.size, "orange")
    return Image.composite(glow, image, ramp.point(lambda level: level * 0.6))


def scribble(image: Image.Image, rng: Random) -> Image.Image:
    image = image.copy()
    pen = ImageDraw.Draw(image)
    x, y = rng.uniform(0.3, 0.7) * image.width, rng.uniform(0.3, 0.7) * image.height
    pen.circle((x, y), image.width / 5, outline="red", width=4)
    pen.line((rng.choice((0, image.width)), image.height, x, y + image.width / 5), "red", 4)
    return image


def censor(image: Image.Image, rng: Random) -> Image.Image:
    image = image.copy()
    side = round(0.3 * image.width)
    x, y = rng.randrange(image.width - side), rng.randrange(image.height - side)
    blocks = image.crop((x, y, x + side, y + side)).resize((6, 6))
    image.paste(blocks.resize((side, side), Image.Resampling.NEAREST), (x, y))
    return image


def blurred_sides(image: Image.Image, _: Random) -> Image.Image:
    page = ImageOps.fit(image, (image.width * 3 // 2, image.height))
    page = page.filter(ImageFilter.GaussianBlur(12))
    page.paste(image, (image.width // 4, 0))
    return page


def polaroid(image: Image.Image, rng: Random) -> Image.Image:
    edge = image.width // 20
    card = ImageOps.expand(image, (edge, edge, edge, 4 * edge), "white")
    return card.rotate(_either_way(rng, 2, 10), BICUBIC, expand=True, fillcolor="tan")


def avatar(image: Image.Image, _: Random) -> Image.Image:
    disc = Image.new("L", image.size)
    ImageDraw.Draw(disc).ellipse((0, 0, *image.size), 255)
    return Image.composite(image, Image.new("RGB", image.size, "white"), disc)


def tiled_watermark(image: Image.Image, _: Random) -> Image.Image:
    for row in range(4):
        for x in (0.2, 0.7) if row % 2 else (0.35, 0.85):
            image = _written_on(image, "preview", (x, 0.125 + row / 4), 0.08, 90)
    return image


def news_banner(image: Image.Image, _: Random) -> Image.Image:
    image = image.copy()
    ImageDraw.Draw(image).rectangle((0, 0.78 * image.height, *image.size), "darkred")
    image = _written_on(image, "BREAKING NEWS", (0.5, 0.89), 0.1, 255)
    return _written_on(image, "LIVE", (0.88, 0.08), 0.07, 255)


def play_button(image: Image.Image, _: Random) -> Image.Image:
    image = ImageEnhance.Brightness(image).enhance(0.8)
    pen, centre = ImageDraw.Draw(image), (image.width / 2, image.height / 2)
    pen.circle(centre, image.width / 8, "black")
    pen.regular_polygon((centre, image.width / 14), 3, rotation=30, fill="white")
    return image


def generations(image: Image.Image, rng: Random) -> Image.Image:
    for _ in range(6):
        image = _scaled(_cropped(image, rng, 0.98, 0.98), *[rng.uniform(0.85, 1.1)] * 2)
        image = _saved(image, "JPEG", quality=rng.randint(40, 70))
    return image


def photocopy(image: Image.Image, rng: Random) -> Image.Image:
    large = _scaled(image.convert("L"), 2, 2).rotate(rng.uniform(-2, 2), BICUBIC, fillcolor=255)
    return large.convert("1")


HELD_OUT: dict[str, Edit] = {
    "AVIF quality 15-30": lambda image, rng: _saved(
        image, "AVIF", quality=rng.randint(15, 30), speed=10
    ),
    "posterised to 3 bits": lambda image, _: ImageOps.posterize(image, 3),
    "pixelated": lambda image, _: _scaled(image.reduce(3), 3, 3, Image.Resampling.NEAREST),
    "median filter": lambda image, _: image.filter(ImageFilter.MedianFilter(5)),
    "red and blue swapped": lambda image, _: Image.merge("RGB", image.split()[::-1]),
    "one channel only": lambda image, rng: image.getchannel(rng.choice("RB")),
    "hard contrast": lambda image, rng: ImageEnhance.Contrast(image).enhance(rng.uniform(1.4, 2)),
    "local contrast": local_contrast,
    "light leak": light_leak,
    "scan lines": scan_lines,
    "dithered photocopy": photocopy,
    "six generations of reposts": generations,
    "lens distortion": lens,
    "cut to portrait": lambda image, rng: _cropped(image, rng, 2 / 3, 1),
    "round avatar": avatar,
    "blurred side bars": blurred_sides,
    "tilted polaroid": polaroid,
    "scribbled on": scribble,
    "part censored": censor,
    "tiled watermark": tiled_watermark,
    "news banner": news_banner,
    "play button": play_button,
}
