"""Faults planted to measure the audit. Training uses none of this code and none of these fonts.

`PLANTED` was watched, on validation photos, while the checks were designed. `SEALED` was not run
until the weights and limits were final. Each edit takes a PIL image and a `random.Random`.
"""

from pathlib import Path

import cv2
import matplotlib
import numpy as np
from PIL import Image, ImageChops, ImageDraw, ImageEnhance, ImageFilter, ImageFont, ImageOps

FONTS = Path(matplotlib.get_data_path(), "fonts", "ttf")
FACES = (
    *("DejaVuSans", "DejaVuSans-Bold", "DejaVuSerif", "DejaVuSerif-BoldItalic"),
    *("DejaVuSansMono-Bold", "STIXGeneralBol", "STIXGeneralItalic", None),
)
TEXTS = (
    *("shutterstock", "SAMPLE", "© Jane Doe 2021", "gettyimages", "PREVIEW", "dreamstime.com"),
    *("WATERMARK", "iStock", "DO NOT USE", "alamy", "www.example.org", "PROOF 4471"),
)


def colour(rng):
    return tuple(rng.randrange(256) for _ in range(3))


def font(image, share, rng):
    face, size = rng.choice(FACES), share * min(image.size)
    return ImageFont.truetype(FONTS / f"{face}.ttf", size) if face else ImageFont.load_default(size)


def overlaid(image, mask, rng):
    """Ink at 35% to 80% opacity: white or black, whichever shows there, or else a colour."""
    under = np.average(image.convert("L"), weights=np.asarray(mask) + 1e-9)
    ink = colour(rng) if rng.random() < 0.2 else "white" if under < 190 else "black"
    opacity = rng.uniform(0.35, 0.8)
    return Image.composite(
        Image.new("RGB", image.size, ink), image, mask.point(lambda v: v * opacity)
    )


def corner_text(image, rng):
    mask, (right, bottom) = Image.new("L", image.size), rng.choice([(1, 1), (0, 1), (1, 0), (0, 0)])
    at = image.width * (0.03 + 0.94 * right), image.height * (0.03 + 0.94 * bottom)
    face = font(image, rng.uniform(0.045, 0.09), rng)
    ImageDraw.Draw(mask).text(at, rng.choice(TEXTS), 255, face, "lr"[right] + "ad"[bottom])
    return overlaid(image, mask, rng)


def centre_text(image, rng):
    mask, face = Image.new("L", image.size), font(image, rng.uniform(0.08, 0.18), rng)
    ImageDraw.Draw(mask).text(
        (image.width / 2, image.height / 2), rng.choice(TEXTS), 255, face, "mm"
    )
    return overlaid(image, mask.rotate(rng.choice([0, 0, 30, 45, -25]), Image.BICUBIC), rng)


def tiled_text(image, rng):
    side, face = 2 * max(image.size), font(image, rng.uniform(0.05, 0.09), rng)
    mask, text = Image.new("L", (side, side)), rng.choice(TEXTS)
    for y in range(0, side, round(face.size * rng.uniform(2.5, 4.5))):
        ImageDraw.Draw(mask).text((-y % 37, y), f"{text}     " * 12, 255, face)
    left, top = (side - image.width) // 2, (side - image.height) // 2
    mask = mask.rotate(rng.choice([0, 30, 45, -30]), Image.BICUBIC)
    return overlaid(image, mask.crop((left, top, left + image.width, top + image.height)), rng)


def logo(image, rng):
    mask, face = Image.new("L", image.size), font(image, 0.09, rng)
    draw, radius = ImageDraw.Draw(mask), min(image.size) * rng.uniform(0.09, 0.15)
    x, y = np.multiply(
        image.size, rng.choice([(0.83, 0.83), (0.17, 0.17), (0.83, 0.17), (0.5, 0.5)])
    )
    draw.circle((x, y), radius, outline=255, width=round(radius / 8))
    emblem = ImageFont.truetype(FONTS / "DejaVuSans.ttf", radius * 1.4)
    text, face = rng.choice([(rng.choice("★♞☀❖✈♛"), emblem), (rng.choice(["TV", "HD", "C"]), face)])
    draw.text((x, y), text, 255, face, "mm")
    return overlaid(image, mask, rng)


def stock_bar(image, rng):
    image, share = image.copy(), rng.uniform(0.07, 0.13)
    top, draw = image.height - share * min(image.size), ImageDraw.Draw(image, "RGBA")
    bar, ink = rng.choice(
        [((0, 0, 0), "white"), ((255, 255, 255), "black"), ((20, 60, 130), "white")]
    )
    draw.rectangle((0, top, *image.size), (*bar, rng.choice([140, 255])))
    text = f"{rng.choice(TEXTS)}  ID {rng.randrange(10**7)}"
    draw.text((6, (top + image.height) / 2), text, ink, font(image, share * 0.6, rng), "lm")
    return image


def plotter_text(image, rng):
    mask, scale = np.zeros(image.size[::-1], np.uint8), min(image.size) / 256
    at = round(image.width * rng.uniform(0.05, 0.4)), round(image.height * rng.uniform(0.15, 0.95))
    size = scale * rng.uniform(0.5, 1)
    cv2.putText(mask, rng.choice(TEXTS[3:]), at, rng.choice([0, 2, 3]), size, 255, round(2 * scale))
    return overlaid(image, Image.fromarray(mask), rng)


def border(image, rng):
    return round(min(image.size) * rng.uniform(0.04, 0.16))


def coloured_frame(image, rng):
    return ImageOps.expand(image, border(image, rng), colour(rng))


def painted_frame(image, rng):
    image = image.copy()
    box = (0, 0, image.width - 1, image.height - 1)
    ImageDraw.Draw(image).rectangle(box, outline=colour(rng), width=border(image, rng))
    return image


def black_or_white_frame(image, rng):
    return ImageOps.expand(image, border(image, rng), rng.choice(["black", "white"]))


def line_and_mat(image, rng):
    return ImageOps.expand(coloured_frame(ImageOps.expand(image, 2), rng), 4, colour(rng))


def instant_print(image, rng):
    width = border(image, rng) // 2 + 6
    return ImageOps.expand(image, (width, width, width, 3 * width), (240, 236, 222))


def letterbox(image, rng):
    width = border(image, rng)
    return ImageOps.expand(image, rng.choice([(0, width), (width, 0)]), "black")


def sepia(image, rng):
    if rng.random() < 0.5:
        return ImageOps.colorize(image.convert("L"), (46, 26, 8), (255, 240, 200))
    return image.convert(
        "RGB", (0.393, 0.769, 0.189, 0, 0.349, 0.686, 0.168, 0, 0.272, 0.534, 0.131, 0)
    )


def vivid(rng):
    return Image.new("HSV", (1, 1), (rng.randrange(256), rng.randint(180, 255), 255)).convert("RGB")


def tint(image, rng):
    wash = vivid(rng).resize(image.size)
    if rng.random() < 0.6:
        return Image.blend(image, wash, rng.uniform(0.2, 0.45))
    return Image.blend(image, ImageChops.multiply(image, wash), rng.uniform(0.4, 0.7))


def duotone(image, rng):
    dark, light = (vivid(rng).getpixel((0, 0)) for _ in range(2))
    return ImageOps.colorize(
        image.convert("L"), [v // 4 for v in dark], [128 + v // 2 for v in light]
    )


def posterize(image, rng):
    return ImageOps.posterize(image, rng.choice([2, 3]))


def solarize(image, rng):
    return ImageOps.solarize(image, rng.randint(110, 170))


def negative(image, rng):
    return ImageOps.invert(image)


def oversaturate(image, rng):
    return ImageEnhance.Contrast(ImageEnhance.Color(image).enhance(rng.uniform(2.5, 4))).enhance(
        1.4
    )


def few_colours(image, rng):
    return image.quantize(rng.randint(4, 8)).convert("RGB")


def false_colour(image, rng):
    scale = matplotlib.colormaps[rng.choice(["jet", "inferno", "viridis", "copper"])]
    return Image.fromarray(scale(np.asarray(image.convert("L")), bytes=True)[..., :3])


def relief(image, rng):
    return image.filter(
        rng.choice([ImageFilter.EMBOSS, ImageFilter.CONTOUR, ImageFilter.FIND_EDGES])
    )


def defocus(image, rng):
    return image.filter(ImageFilter.GaussianBlur(min(image.size) * rng.uniform(0.008, 0.025)))


def enlarged(image, rng):
    return image.reduce(rng.randint(6, 10)).resize(image.size, Image.BICUBIC)


def tex_font(image, share, rng):
    face = rng.choice(["cmss10", "cmb10", "cmtt10", "STIXGeneralBolIta"])
    return ImageFont.truetype(FONTS / f"{face}.ttf", share * min(image.size))


def credit_lines(image, rng):
    mask, face = Image.new("L", image.size), tex_font(image, rng.uniform(0.06, 0.09), rng)
    at = image.width * rng.uniform(0.03, 0.4), image.height * rng.uniform(0.05, 0.8)
    ImageDraw.Draw(mask).text(at, "Northwind Images\nAll rights reserved", 255, face)
    return overlaid(image, mask, rng)


def outlined_text(image, rng):
    layer, face = Image.new("RGBA", image.size), tex_font(image, rng.uniform(0.09, 0.2), rng)
    at, alpha = (image.width / 2, image.height * rng.uniform(0.2, 0.9)), rng.randint(100, 220)
    inks = {"fill": (255, 255, 255, alpha), "stroke_fill": (0, 0, 0, alpha), "stroke_width": 1}
    ImageDraw.Draw(layer).text(
        at, rng.choice(["SPECIMEN", "fotolia"]), font=face, anchor="mm", **inks
    )
    return Image.alpha_composite(image.convert("RGBA"), layer).convert("RGB")


def crossed_name(image, rng):
    mask, (width, height) = Image.new("L", image.size), image.size
    draw, face = ImageDraw.Draw(mask), tex_font(image, rng.uniform(0.1, 0.15), rng)
    draw.line((0, 0, width, height), 255)
    draw.line((0, height, width, 0), 255)
    draw.text((width / 2, height / 2), "BIGSTOCK", 255, face, "mm")
    return overlaid(image, mask, rng)


def side_credit(image, rng):
    mask, face = Image.new("L", image.size[::-1]), tex_font(image, rng.uniform(0.06, 0.09), rng)
    ImageDraw.Draw(mask).text((10, 4), f"Stock Agency {rng.randrange(10**6)}", 255, face)
    return overlaid(image, mask.transpose(Image.Transpose.ROTATE_90), rng)


def date_stamp(image, rng):
    image, face = image.copy(), ImageFont.load_default_imagefont()
    at = image.width - 80, image.height - rng.randint(16, 30)
    ImageDraw.Draw(image).text(at, f"20{rng.randint(10, 25)}/07/14", (255, 150, 20), face)
    return image


def channel_badge(image, rng):
    image, face = image.copy(), tex_font(image, 0.08, rng)
    x, y = image.width * rng.choice([0.04, 0.68]), image.height * rng.choice([0.04, 0.83])
    draw, (width, height) = ImageDraw.Draw(image, "RGBA"), np.multiply(image.size, (0.28, 0.13))
    draw.rounded_rectangle((x, y, x + width, y + height), 6, (*colour(rng), rng.randint(150, 255)))
    draw.text((x + width / 2, y + height / 2), "NEWS 7", "white", face, "mm")
    return image


def rounded_frame(image, rng):
    mask, width = Image.new("L", image.size), border(image, rng)
    ImageDraw.Draw(mask).rounded_rectangle((width, width, *np.subtract(image.size, width)), 24, 255)
    return Image.composite(image, Image.new("RGB", image.size, colour(rng)), mask)


def shaded_frame(image, rng):
    framed = ImageOps.colorize(Image.linear_gradient("L"), colour(rng), colour(rng))
    width = border(image, rng)
    framed = framed.resize((image.width + 2 * width, image.height + 2 * width))
    framed.paste(image, (width, width))
    return framed


def uneven_frame(image, rng):
    return ImageOps.expand(image, tuple(border(image, rng) for _ in range(4)), colour(rng))


def night_vision(image, rng):
    return Image.merge(
        "RGB", [image.convert("L").point(lambda v, k=k: v * k) for k in (0.2, 1, 0.2)]
    )


def one_channel_lost(image, rng):
    pixels = np.array(image)
    pixels[..., rng.randrange(3)] //= 3
    return Image.fromarray(pixels)


def two_tones(image, rng):
    return ImageOps.autocontrast(image.convert("L")).point(lambda v: 255 * (v > 127)).convert("RGB")


def hue_turned(image, rng):
    hue, *rest = image.convert("HSV").split()
    turn = rng.randint(60, 196)
    return Image.merge("HSV", [hue.point(lambda v: (v + turn) % 256), *rest]).convert("RGB")


def round_seal(image, rng):
    mask, face = Image.new("L", image.size), tex_font(image, rng.uniform(0.06, 0.08), rng)
    centre = image.width * rng.uniform(0.25, 0.75), image.height * rng.uniform(0.25, 0.75)
    for place, letter in enumerate("OFFICIAL PRESS PHOTO "):
        one = Image.new("L", image.size)
        ImageDraw.Draw(one).text((centre[0], centre[1] - 2.6 * face.size), letter, 255, face, "mm")
        mask = ImageChops.lighter(mask, one.rotate(-place * 360 / 21, Image.BICUBIC, center=centre))
    return overlaid(image, mask, rng)


def signature(image, rng):
    mask, size = Image.new("L", image.size), min(image.size) * rng.uniform(0.07, 0.11)
    at = image.width * 0.95, image.height * rng.uniform(0.85, 0.95)
    ImageDraw.Draw(mask).text(
        at, "A.Lindqvist", 255, ImageFont.truetype(FONTS / "cmti10.ttf", size), "rs"
    )
    return overlaid(image, mask.rotate(rng.uniform(0, 10), Image.BICUBIC, center=at), rng)


def social_handle(image, rng):
    mask, size = Image.new("L", image.size), min(image.size) * rng.uniform(0.05, 0.08)
    at = image.width / 2, image.height * rng.choice([0.08, 0.7, 0.92])
    face = ImageFont.truetype(FONTS / "DejaVuSans-Oblique.ttf", size)
    ImageDraw.Draw(mask).text(at, f"♪ @clips_{rng.randrange(999)}", 255, face, "mm")
    return overlaid(image, mask, rng)


def ribbon(image, rng):
    layer, face = Image.new("RGBA", image.size), tex_font(image, rng.uniform(0.08, 0.12), rng)
    draw, middle = ImageDraw.Draw(layer), image.height / 2
    draw.rectangle((0, middle - face.size, image.width, middle + face.size), (90, 90, 90, 110))
    draw.text((image.width / 2, middle), "EVALUATION COPY", (255, 255, 255, 190), face, "mm")
    layer = layer.rotate(rng.choice([0, 20, -35]), Image.BICUBIC)
    return Image.alpha_composite(image.convert("RGBA"), layer).convert("RGB")


def scattered_codes(image, rng):
    mask, face = Image.new("L", image.size), tex_font(image, rng.uniform(0.06, 0.09), rng)
    for _ in range(3):
        at = image.width * rng.uniform(0, 0.75), image.height * rng.uniform(0, 0.9)
        ImageDraw.Draw(mask).text(at, f"R{rng.randrange(10**5)}", 255, face)
    return overlaid(image, mask, rng)


def pencil_sketch(image, rng):
    grey = np.asarray(image.convert("L"))
    soft = cv2.GaussianBlur(grey, (0, 0), rng.uniform(3, 9))
    return Image.fromarray(cv2.divide(grey, soft, scale=250)).convert("RGB")


def four_greens(image, rng):
    shades = np.array([(15, 56, 15), (48, 98, 48), (139, 172, 15), (155, 188, 15)], np.uint8)
    return Image.fromarray(shades[np.asarray(image.convert("L")) // 64])


def toy_camera(image, rng):
    strong = ImageEnhance.Contrast(ImageEnhance.Color(image).enhance(1.8)).enhance(1.5)
    warm = ImageChops.multiply(strong, Image.new("RGB", image.size, (255, 240, 190)))
    return Image.composite(
        Image.new("RGB", image.size), warm, Image.radial_gradient("L").resize(image.size)
    )


def graded_wash(image, rng):
    ends = (vivid(rng).getpixel((0, 0)) for _ in range(2))
    wash = ImageOps.colorize(Image.linear_gradient("L").resize(image.size), *ends)
    return Image.blend(image, wash, rng.uniform(0.25, 0.45))


SEALED = {
    "watermark": (round_seal, signature, social_handle, ribbon, scattered_codes),
    "frame": (rounded_frame, shaded_frame, uneven_frame),
    "filter": (pencil_sketch, four_greens, toy_camera, graded_wash),
}
PLANTED = {
    "watermark": (
        *(corner_text, centre_text, tiled_text, logo, stock_bar, plotter_text),
        *(credit_lines, outlined_text, crossed_name, side_credit, date_stamp, channel_badge),
    ),
    "frame": (
        *(coloured_frame, painted_frame, black_or_white_frame),
        *(line_and_mat, instant_print, letterbox),
    ),
    "filter": (
        *(sepia, tint, duotone, posterize, solarize, negative, oversaturate),
        *(few_colours, false_colour, relief),
        *(night_vision, one_channel_lost, two_tones, hue_turned),
    ),
    "blurry": (defocus, enlarged),
}
