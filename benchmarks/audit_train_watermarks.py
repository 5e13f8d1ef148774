"""Train the audit's watermark network on marks planted in real photos.

    python benchmarks/audit_train_watermarks.py PHOTOS FONTS WORK

FONTS is a folder with the fonts that docs/audit.md lists. Progress is kept in WORK, so the same
command resumes. The result replaces src/gunspot/curate/weights/watermarks.onnx.
"""

import argparse
import string
import time
from pathlib import Path

import cv2
import numpy as np
import torch
from audit_photos import WEIGHTS, labelled, photos_of, recompressed, varied
from PIL import Image, ImageDraw, ImageFont
from safetensors.torch import load_file, save_file
from torch import nn
from torch.nn import functional

from gunspot.base.files import replacing
from gunspot.curate.watermarks import CELL, network_input
from gunspot.media.preprocess import Preprocessing
from gunspot.runtime.engine import INPUT, OUTPUT

SIDE, CROP, BATCH, STAMPS = 256, 128, 24, 12000
WORDS = """
photo stock image picture studio media news press gallery archive photography library demo draft
copy rights reserved shop store arms guns daily world free royalty online digital design james maria
miller wong video channel net blog review market auction original
"""


class Network(nn.Module):
    """Plain 3 x 3 convolutions: on a CPU they give the most for a millisecond."""

    def __init__(self) -> None:
        super().__init__()
        self.fine = nn.Sequential(layer(4, 16, 2), layer(16, 32, 2), layer(32, 48, 2))
        self.strokes = layer(48, 48)
        self.coarse = layer(48, 64, 2)
        self.context = nn.ModuleList([layer(64, 64), layer(64, 64), layer(64, 64, dilation=2)])
        self.score = nn.Conv2d(64, 1, 1)
        nn.init.constant_(self.score.bias, -2)
        self.ink = nn.Conv2d(48, 16, 1)
        nn.init.constant_(self.ink.bias, -3)

    def forward(self, pixels: torch.Tensor):
        """A score per cell. In training also where the ink lies, which teaches far faster."""
        fine = self.fine(pixels.float() - 128)
        fine = fine + self.strokes(fine)
        x = self.coarse(fine)
        for block in self.context:
            x = x + block(x)
        scores = self.score(x)[:, 0]
        return (
            (scores, functional.pixel_shuffle(self.ink(fine), 4)[:, 0]) if self.training else scores
        )


def layer(inputs: int, outputs: int, stride: int = 1, dilation: int = 1) -> nn.Module:
    conv = nn.Conv2d(inputs, outputs, 3, stride, dilation, dilation, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(outputs, momentum=0.02), nn.ReLU(inplace=True))


def wording(rng: np.random.Generator) -> str:
    words = list(rng.choice(WORDS.split(), rng.choice([1, 1, 2, 2, 3])))
    if rng.random() < 0.4:
        words[0] = "".join(rng.choice(list(string.ascii_lowercase), rng.integers(4, 10)))
    text = rng.choice([str.lower, str.title, str.upper])(rng.choice([" ", ""]).join(words))
    number = rng.integers(10**8)
    forms = [text] * 5 + [f"© {text}", f"(c) {text}", f"www.{text}.com", f"{text}.com", f"@{text}"]
    day = rng.choice(list("/-. ")).join(f"{part:02}" for part in rng.integers(1, (2030, 13, 29)))
    return rng.choice([*forms, f"© {2000 + number % 30} {text}", f"{text} {number}", day])


def draw_stamp(fonts: list[list[Path]], icons: Path, rng: np.random.Generator) -> np.ndarray:
    """Ink and its outline or shadow, as two planes, with letters 32 pixels high."""
    family = fonts[rng.integers(len(fonts))]
    font = ImageFont.truetype(family[rng.integers(len(family))], 32)
    text, form = wording(rng), rng.random()
    canvas = Image.new("L", (640, 160))
    draw = ImageDraw.Draw(canvas)
    symbol = chr(0xF000 + rng.integers(0x2B0))
    if form < 0.22:  # A badge: initials or an emblem, in or on a shape.
        text = text[: rng.integers(1, 5)]
        if rng.random() < 0.3:
            text, font = symbol, ImageFont.truetype(icons, 32)
        half = max(26, font.getlength(text) / 2 + 10)
        solid = rng.random() < 0.4
        ink = {"fill": 255 * solid, "outline": 255, "width": int(rng.integers(2, 7))}
        if (shape := rng.integers(4)) == 0:
            draw.ellipse((80 - half, 80 - half, 80 + half, 80 + half), **ink)
        elif shape == 1:
            draw.regular_polygon((80, 80, half * 1.25), int(rng.integers(3, 9)), **ink)
        else:
            draw.rounded_rectangle((80 - half, 56, 80 + half, 104), int(rng.integers(14)), **ink)
        draw.text((80, 80), text, 255 * (not solid), font, anchor="mm")
    elif form < 0.33:  # An emblem, alone or before a name.
        alone = form < 0.27
        emblem = ImageFont.truetype(icons, 72 if alone else 44)
        draw.text((50, 80), symbol, 255, emblem, anchor="mm")
        draw.text((82, 80), "" if alone else text, 255, font, anchor="lm")
    else:
        text += f"\n{wording(rng)}" if form > 0.88 else ""
        draw.text((10, 40), text, 255, font, stroke_width=int(rng.random() < 0.15))
    left, top, right, bottom = canvas.getbbox() or (0, 0, 0, 0)
    if right - left < 12:
        return draw_stamp(fonts, icons, rng)
    ink = np.asarray(canvas.crop((left - 6, top - 6, right + 6, bottom + 6)))
    outline, shadow = cv2.dilate(ink, np.ones((5, 5))), np.roll(ink, (3, 3), (0, 1))
    return np.dstack([ink, outline if rng.random() < 0.5 else shadow])


def planted(crop: np.ndarray, stamp: np.ndarray, rng: np.random.Generator):
    """The crop with a mark on it, and the mark's coverage of each pixel."""
    style = rng.choice(
        ["level", "slanted", "tiled", "bar", "box"], p=[0.56, 0.27, 0.04, 0.04, 0.09]
    )
    largest = 64 if style in ("level", "slanted") else 28
    scale = np.exp(rng.triangular(np.log(7), np.log(largest / 2), np.log(largest))) / 32
    stretch = rng.uniform(0.55, 1.4) if rng.random() < 0.5 else 1  # Photos are squashed square.
    size = np.maximum(4, np.multiply(stamp.shape[1::-1], (scale * stretch, scale))).astype(int)
    stamp = cv2.resize(stamp, size, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC)
    height, width = stamp.shape[:2]
    x, y = rng.integers(12, CROP - 12), rng.integers(8, CROP - 8)
    if style == "bar" or (style != "slanted" and rng.random() < 0.35):
        gap = height // 2 + rng.integers(0, 5 if style == "bar" else 12)
        y = gap if rng.random() < 0.3 else CROP - gap
    angle = rng.uniform(-50, 50) if style in ("slanted", "tiled") and rng.random() < 0.85 else 0
    angle = rng.choice([90, 90, -90]) if style == "slanted" and rng.random() < 0.25 else angle
    move = cv2.getRotationMatrix2D((width // 2, height // 2), angle, 1)
    move[:, 2] += x - width // 2, y - height // 2
    border = cv2.BORDER_CONSTANT
    if style == "tiled":
        stamp = np.pad(stamp, ((0, rng.integers(8, 60)), (0, rng.integers(6, 50)), (0, 0)))
        border = cv2.BORDER_WRAP
    planes = cv2.warpAffine(stamp, move, (CROP, CROP), borderMode=border).astype(np.float32) / 255
    if rng.random() < 0.35:
        planes = (planes * 1.5 - 0.2).clip(0, 1)  # Drawn at the final size, so crisper.
    ink, rim = planes[..., 0], planes[..., 1]

    colours = [np.full(3, 255), np.zeros(3), np.full(3, rng.uniform(90, 230))]
    colours.append(rng.uniform(-120, 375, 3).clip(0, 255))
    colour = colours[rng.choice(4, p=[0.62, 0.14, 0.13, 0.11])]
    opposite = np.full(3, 0 if colour.mean() > 110 else 255)
    opacity = 1 if rng.random() < 0.08 else rng.triangular(0.22, 0.5, 0.95)
    if crop.mean() > 190 and rng.random() < 0.4:  # Stock sites mark white backdrops faintly.
        colour, opacity = np.full(3, rng.uniform(60, 200)), rng.uniform(0.08, 0.35)
    layers = [(ink * opacity, colour)]
    if style in ("bar", "box"):
        plate = np.zeros_like(ink)
        top, bottom = max(0, y - height // 2 - 1), y + height // 2 + 1
        if style == "bar":
            plate[slice(top, None) if y > CROP / 2 else slice(bottom)] = 1
        else:
            margin = rng.integers(2, 10)
            plate[
                max(0, top - margin // 2) : bottom + margin // 2,
                max(0, x - width // 2 - margin) : x + width // 2 + margin,
            ] = 1
        backing = opposite + rng.random() * (rng.uniform(0, 255, 3) - opposite) * (
            rng.random() < 0.6
        )
        layers = [
            (plate * min(1, rng.uniform(0.3, 1.5)), backing),
            (ink * max(opacity, 0.7), colour),
        ]
    elif rng.random() < 0.25:
        layers.insert(0, ((rim - ink).clip(0) * opacity * rng.uniform(0.4, 1), opposite))
    for alpha, paint in layers:
        flat = cv2.merge([np.full((CROP, CROP), level, np.uint8) for level in paint])
        crop = cv2.blendLinear(flat, crop, alpha.astype(np.float32), 1 - alpha.astype(np.float32))
    return crop, ink, sum(alpha for alpha, _ in layers) > 0.02


def with_sign(crop: np.ndarray, stamp: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Lettering that belongs to the scene: solid, on a board seen from an angle, and lit.

    Real signs cause most false flags, and the photos hold too few to learn from.
    """
    ink = np.pad(stamp[..., :1] / np.float32(255), (*rng.integers(0, 16, (2, 2)), (0, 0)))
    if rng.random() < 0.3:
        ink = np.concatenate([ink, np.roll(ink, rng.integers(300), 1)])
    dark, light = rng.uniform(0, 1, 3) ** 2 * rng.uniform(40, 230), rng.normal(215, 22, 3)
    board, paint = (dark, light) if rng.random() < 0.6 else (light, dark)
    sign = np.dstack([board + ink * (paint - board), np.ones_like(ink)]).astype(np.float32)
    scale = np.exp(rng.uniform(np.log(0.3), np.log(1.1)))
    sign = cv2.resize(sign, None, None, scale * rng.uniform(0.6, 1), scale, cv2.INTER_AREA)
    corners = np.array([(0, 0), (1, 0), (1, 1), (0, 1)], np.float32) * sign.shape[1::-1]
    seen = corners - corners[2] / 2 + rng.normal(0, 0.07 * len(sign), (4, 2))
    seen = seen @ (np.eye(2) + rng.normal(0, 0.1, (2, 2))) + rng.uniform(25, CROP - 25, 2)
    view = cv2.getPerspectiveTransform(corners.astype(np.float32), seen.astype(np.float32))
    sign = cv2.GaussianBlur(
        cv2.warpPerspective(sign, view, (CROP, CROP)), (3, 3), rng.uniform(0.3, 0.6)
    )
    lighting = cv2.resize(rng.uniform(0.75, 1.1, (3, 3)).astype(np.float32), (CROP, CROP))
    return (
        (crop * (1 - sign[..., 3:]) + sign[..., :3] * lighting[..., None])
        .clip(0, 255)
        .astype(np.uint8)
    )


def per_cell(plane: np.ndarray) -> np.ndarray:
    return cv2.resize(plane.astype(np.float32), (CROP // CELL,) * 2, interpolation=cv2.INTER_AREA)


def example(photo: np.ndarray, spot: int, stamp: np.ndarray, rng: np.random.Generator):
    """A crop around cell `spot`, each cell's label (1, 0, or -1 for unclear) and its origin."""
    side = CROP if rng.random() < 0.5 else int(rng.integers(100, 200))
    centre = np.array(divmod(spot, SIDE // CELL)) * CELL + rng.integers(-32, 48, 2)
    top, left = (centre - side // 2).clip(0, SIDE - side)
    crop = photo[top : top + side, left : left + side]
    method = cv2.INTER_AREA if side > CROP else cv2.INTER_CUBIC
    crop = cv2.resize(crop, (CROP, CROP), interpolation=method)
    if rng.random() < 0.3:
        turn = cv2.getRotationMatrix2D((CROP / 2, CROP / 2), rng.normal(0, 7), rng.uniform(1, 1.15))
        crop = cv2.warpAffine(crop, turn, None, None, cv2.INTER_CUBIC, cv2.BORDER_REFLECT)
    if rng.random() < 0.5:
        crop = varied(crop, rng)
    steps = np.arange(CROP // CELL) * CELL + CELL // 2
    rows, columns = ((start + steps * side // CROP) // CELL for start in (top, left))
    origin = rows[:, None] * (SIDE // CELL) + columns
    if rng.random() < 0.5:
        crop, origin = cv2.flip(crop, 1), origin[:, ::-1]
    if rng.random() < 0.3:
        crop = np.ascontiguousarray(crop[..., rng.permutation(3)])
    labels = np.zeros(origin.shape, np.float32)
    shown = np.zeros((CROP, CROP), np.float32)
    if (kind := rng.random()) < 0.15:
        crop, origin = with_sign(crop, stamp, rng), np.full_like(origin, -1)
    elif kind < 0.85:
        before = crop
        crop, ink, touched = planted(crop, stamp, rng)
        change = cv2.cvtColor(cv2.absdiff(crop, before), cv2.COLOR_RGB2GRAY)
        labels[cv2.dilate(per_cell(touched), np.ones((3, 3))) > 0.01] = -1
        # White ink on a white wall cannot be seen, and must not be asked for.
        labels[(per_cell(ink) > 0.05) & (per_cell(change * (ink > 0.2)) > 1.5)] = 1
        shown = ink * (change > 4)
    if rng.random() < 0.08:
        crop = cv2.GaussianBlur(crop, (3, 3), rng.uniform(0.4, 0.8))
    if rng.random() < 0.8:
        crop = recompressed(crop, rng.integers(60, 98))
    return network_input(crop), labels, origin, cv2.resize(shown, None, fx=0.5, fy=0.5)


def loss_of(scores: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
    """Every cell counts, and so does each crop's highest score, which is what raises a flag."""
    marked, clean = labels == 1, labels == 0
    cells = functional.softplus(torch.where(marked, -scores, scores))[marked | clean].mean()
    best = scores.masked_fill(~marked, -30).flatten(1).amax(1)[marked.flatten(1).any(1)]
    worst = scores.masked_fill(~clean, -30).flatten(1).amax(1)
    return (
        2 * cells
        + 0.25 * functional.softplus(-best).mean()
        + 0.5 * functional.softplus(worst).mean()
    )


def train(photos, unmarked, stamps, state: Path, steps: int, seconds: float):
    torch.manual_seed(0)
    torch.set_flush_denormal(True)
    network = Network().to(memory_format=torch.channels_last)
    # Muon orthogonalises each update. It needs far fewer steps than Adam, and steps are scarce.
    kernels = [p for p in network.parameters() if p.shape[2:] == (3, 3)]
    others = torch.optim.Adam([p for p in network.parameters() if p.shape[2:] != (3, 3)])
    momenta = [torch.zeros_like(p) for p in kernels]
    # The last score of every cell of every photo: crops go to signs, engravings and other lures.
    lures = np.full((len(photos), (SIDE // CELL) ** 2), 0.02, np.float32)
    step, started, losses = 0, time.process_time(), []
    if state.exists():
        saved = load_file(state)
        step, lures = int(saved.pop("step")), saved.pop("lures").numpy()
        network.load_state_dict(saved)
    rng = np.random.default_rng(step)
    while step < steps and time.process_time() - started < seconds:
        if not len(losses) % 20:
            odds = np.cumsum((lures.clip(0, 0.2) + 0.01) * unmarked[:, None], dtype=np.float64)
        picks = np.divmod(odds.searchsorted(rng.random(BATCH) * odds[-1]), lures.shape[1])
        batch = [
            example(photos[photo], spot, stamps[rng.integers(len(stamps))], rng)
            for photo, spot in zip(*picks, strict=True)
        ]
        pixels, labels, origins, ink = (np.stack(column) for column in zip(*batch, strict=True))
        scores, traced = network(torch.from_numpy(pixels).permute(0, 3, 1, 2))
        loss = loss_of(scores, torch.from_numpy(labels))
        tracing = functional.binary_cross_entropy_with_logits(traced, torch.from_numpy(ink))
        network.zero_grad()
        (loss + 12 * tracing).backward()
        rate = min(1, (len(losses) + 1) / 10, 1.4 * (1 - step / steps))
        others.param_groups[0]["lr"] = 0.004 * rate
        others.step()
        for kernel, momentum in zip(kernels, momenta, strict=True):
            muon_step(kernel, momentum, 0.016 * rate)
        clean = (labels == 0) & (origins >= 0)
        seen = np.broadcast_to(picks[0][:, None, None], labels.shape)[clean], origins[clean]
        lures[seen] = scores.detach().sigmoid().numpy()[clean]
        step += 1
        losses.append(loss.item())
    print(f"step {step} of {steps}, loss {np.mean(losses[-100:]):.3f}", flush=True)
    saved = {name: value.contiguous() for name, value in network.state_dict().items()}
    with replacing(state) as partial:
        save_file({**saved, "step": torch.tensor(step), "lures": torch.from_numpy(lures)}, partial)
    return network.eval(), step >= steps


@torch.no_grad()
def muon_step(kernel: torch.Tensor, momentum: torch.Tensor, rate: float) -> None:
    momentum.lerp_(kernel.grad, 0.1)
    update = kernel.grad.lerp(momentum, 0.9).flatten(1)
    update = update / (update.norm() + 1e-12)
    for _ in range(5):  # Newton-Schulz, with the coefficients of Jordan et al.
        gram = update @ update.T
        update = 3.4445 * update + (2.0315 * gram @ gram - 4.775 * gram) @ update
    # Batch norm follows, so only a kernel's direction matters: hold its length.
    kernel.mul_(len(kernel) ** 0.5 / kernel.norm()).sub_(rate * update.view(kernel.shape))


def export(network: Network, path: Path) -> None:
    network = network.to(memory_format=torch.contiguous_format)
    sample = torch.zeros(1, 4, SIDE, SIDE, dtype=torch.uint8)
    model = torch.onnx.export(
        network,
        (sample,),
        input_names=[INPUT],
        output_names=[OUTPUT],
        opset_version=18,
        verbose=False,
    ).model_proto
    graph = model.graph
    for part in (graph, *graph.node, *graph.value_info, *graph.input, *graph.output):
        part.ClearField("metadata_props")  # Stack traces, with paths of the training machine.
    with replacing(path) as partial:
        partial.write_bytes(model.SerializeToString())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("photos", "fonts", "work"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--steps", type=int, default=17000)
    parser.add_argument("--seconds", type=float, default=np.inf, help="stop after this CPU time")
    options = parser.parse_args()
    torch.set_num_threads(1)
    cv2.setNumThreads(1)

    paths, marked = photos_of(options.photos, "train"), labelled("watermark", "maybe_watermark")
    unmarked = np.array([path.stem not in marked for path in paths])
    photos = np.stack([Preprocessing(SIDE).pixels(path) for path in paths])
    files = sorted(options.fonts.rglob("*.[ot]tf"))
    icons = next(path for path in files if "awesome" in path.name.lower())
    letters = [p for p in files if not any(n in p.name.lower() for n in ("awes", "d050", "symb"))]
    fonts = [[p for p in letters if p.parent == f] for f in sorted({p.parent for p in letters})]
    rng = np.random.default_rng(0)
    stamps = [draw_stamp(fonts, icons, rng) for _ in range(STAMPS)]
    state = options.work / "watermarks.safetensors"
    network, done = train(photos, unmarked, stamps, state, options.steps, options.seconds)
    if done:
        export(network, WEIGHTS / "watermarks.onnx")


if __name__ == "__main__":
    main()
