"""Lay pieces over a background, a whole batch of scenes at once."""

from collections.abc import Mapping
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from gunspot.runtime.pyramid import SCENE_SIDE
from gunspot.train.scenes.bank import Bank
from gunspot.train.scenes.camera import film
from gunspot.train.scenes.cutouts import OUTLINE_POINTS, SIDE
from gunspot.train.scenes.dice import Dice
from gunspot.train.scenes.pieces import LEVELS, MOST_GUNS, SHEET, Kind

BOXES = 8
ABSENT, IGNORED, VISIBLE = 0, 1, 2
"""A gun that is partly hidden is ignored: neither finding nor missing it is wrong."""

_LAYERS = 4
_SPECKS = 3
_LURE_WEIGHT = 20
_AT_THE_LURE = 0.7
# A kind that the photos lack is left out, and the others share its weight.
_BACKGROUNDS = {Kind.EMPTY: 1, Kind.EMPTY_FRAME: 1, Kind.FRAME: 1e-3, Kind.HELD: 1e-6}
_PASTED = {
    Kind.EMPTY: 0.25,
    Kind.HELD: 0.28,
    Kind.CLOSE_UP: 0.015,
    Kind.HELD_CUT_OUT: 0.15,
    Kind.CLOSE_UP_CUT_OUT: 0.025,
    Kind.DRAWN_ARMED: 0.2,
    Kind.DRAWN_UNARMED: 0.08,
    Kind.FRAME: 0.6,
    Kind.EMPTY_FRAME: 0.1,
    Kind.FALSE_ALARM: 0.05,
}
_SHOWN_PLAIN = {
    Kind.EMPTY: 0.3,
    Kind.HELD: 0.4,
    Kind.CLOSE_UP: 0.3,
    Kind.FRAME: 1.0,
    Kind.EMPTY_FRAME: 0.2,
    Kind.FALSE_ALARM: 0.25,
}
_PLAIN_SHARE, _PLAIN_SHARE_WITH_FRAMES = 0.25, 0.5


@dataclass(frozen=True)
class _Layout:
    """Each field is (scenes, layers, ...). The background is the first layer."""

    pieces: Tensor
    anchor: Tensor
    """The point of the piece, as fractions of it, that lies at `place`."""
    place: Tensor
    side: Tensor
    """Of the whole piece, in the scene's pixels."""
    matrix: Tensor
    """From the piece to the scene."""
    radius: Tensor
    """How far from the anchor the piece shows."""


class Composer:
    def __init__(self, bank: Bank, sheets: Tensor, device: torch.device) -> None:
        """`sheets` are the bank's, on the device if they fit there."""
        self._sheets = sheets
        self._outlines, self._counts, self._kinds, self._lures = (
            torch.tensor(values, device=device)
            for values in (bank.outlines, bank.counts, bank.kinds, bank.lures)
        )
        self._backgrounds, self._pasted, self._shown_plain = map(
            self._cumulative, (_BACKGROUNDS, _PASTED, _SHOWN_PLAIN)
        )
        self._plain_share = _PLAIN_SHARE_WITH_FRAMES if Kind.FRAME in bank.kinds else _PLAIN_SHARE
        self._levels = torch.tensor(LEVELS, dtype=torch.float32, device=device)
        self._pixels = torch.arange(SCENE_SIDE, device=device) + 0.5

    def scenes(self, count: int, noise: torch.Generator) -> tuple[Tensor, Tensor]:
        """8-bit pixels, and (scenes, boxes, 5): x1, y1, x2, y2 and how visible each is."""
        dice = Dice(noise)
        plain = dice.chance(self._plain_share, count)
        layout = self._lay_out(plain, dice)
        colours, mattes, windows = self._warp(layout)
        colours = colours * dice.factor(0.6, 1.15, count, _LAYERS, 1, 1, 1)
        colours = colours * dice.between(0.92, 1.08, count, _LAYERS, 3, 1, 1)
        # Guns in a background must stay seen.
        bare = (self._counts[layout.pieces[:, 0]] == 0).view(-1, 1, 1, 1)
        images = torch.where(bare, self._as_a_room(colours[:, 0], dice), colours[:, 0])
        for layer in range(1, _LAYERS):
            images = images * (1 - mattes[:, layer]) + colours[:, layer]
        images = film(images, (~plain | dice.chance(0.3, count)).float(), dice)
        pixels = (images * 255).round().to(torch.uint8).permute(0, 2, 3, 1).contiguous()
        return pixels, self._boxes(layout, mattes, windows)

    def _cumulative(self, weights: Mapping[Kind, float]) -> Tensor:
        by_kind = torch.tensor(
            [weights.get(kind, 1e-12) for kind in Kind], device=self._kinds.device
        )
        own = 1 + _LURE_WEIGHT * self._lures[:, 4].double() ** 2
        totals = own.new_zeros(len(Kind)).index_add_(0, self._kinds, own)
        each = own * (by_kind / totals)[self._kinds]
        return (each.cumsum(0) / each.sum()).float()

    def _lay_out(self, plain: Tensor, dice: Dice) -> _Layout:
        shape = len(plain), _LAYERS
        layers = torch.arange(_LAYERS, device=plain.device)
        back, whole = layers == 0, plain[:, None] & (layers == _LAYERS - 1)
        pieces = torch.where(
            back, dice.index(self._backgrounds, *shape), dice.index(self._pasted, *shape)
        )
        pieces = torch.where(whole, dice.index(self._shown_plain, *shape), pieces)
        kinds = self._kinds[pieces]
        anchor, extent = self._subject(pieces, dice)

        small = dice.chance(0.85, *shape)
        size = torch.where(small, dice.factor(10, 48, *shape), dice.factor(48, 110, *shape))
        size = size.sort(1, descending=True).values  # The small lie on top.
        # A tiny gun with no hand would teach that any speck on a floor is one.
        close = (kinds == Kind.CLOSE_UP) | (kinds == Kind.CLOSE_UP_CUT_OUT)
        size = torch.where(close, dice.factor(32, 110, *shape), size)
        side = (size / extent.prod(2).sqrt().clamp(min=0.01)).clamp(max=2.5 * SIDE)
        side = torch.where(back, dice.factor(SCENE_SIDE, 400, *shape), side)
        fitting = torch.minimum(dice.factor(0.7, 2.1, *shape), 1.05 / extent.amax(2)) * SCENE_SIDE
        native = dice.factor(0.7, 1.5, *shape) * SIDE
        side = torch.where(whole, torch.where(kinds >= Kind.FRAME, native, fitting), side)
        anchor = torch.where((whole & (side < 1.2 * SCENE_SIDE))[..., None], 0.5, anchor)
        spread = torch.where(back, 0, torch.where(whole, 0.1 + 0.2 * (kinds >= Kind.FRAME), 0.44))
        place = (0.5 + dice.between(-1, 1, *shape, 2) * spread[..., None]) * SCENE_SIDE

        # A gun is held at any angle, and many a camera's frame is squashed sideways.
        turn = dice.between(-1, 1, *shape) * torch.where(dice.chance(0.6, *shape), 1.9, 0.25)
        turn = turn * torch.where(back, 0.3, torch.where(whole, 0.03, 1))
        before = (dice.between(-0.3, 0.3, *shape) * torch.where(whole, 0.5, 1)).exp()
        after = torch.where(whole, 1, dice.between(-0.15, 0.3, len(plain), 1).exp())
        mirror = torch.where(dice.chance(0.5, *shape), -1, 1)
        rotation = torch.stack([turn.cos(), -turn.sin(), turn.sin(), turn.cos()], 2).view(
            *shape, 2, 2
        )
        matrix = rotation * torch.stack([side * before * mirror, side / before], 2)[..., None, :]
        matrix = matrix * torch.stack([1 / after, after], 2)[..., None]
        radius = torch.where(back | whole, 99, extent.amax(2) * dice.factor(2, 8, *shape))
        return _Layout(pieces, anchor, place, side, matrix, radius)

    def _subject(self, pieces: Tensor, dice: Dice) -> tuple[Tensor, Tensor]:
        """The centre and extent of one gun in each piece, or of a place where one might be."""
        counts, shape = self._counts[pieces], pieces.shape
        points = self._outlines[
            pieces, (dice.unit(*shape) * counts).long().clamp(max=MOST_GUNS - 1)
        ]
        low, high = points.amin(2), points.amax(2)
        armed, drawn = (
            (counts > 0)[..., None],
            (self._kinds[pieces] == Kind.DRAWN_UNARMED)[..., None],
        )
        anywhere = torch.where(drawn, 0.5, dice.between(0.2, 0.8, *shape, 2))
        any_extent = torch.where(drawn, 0.2, dice.factor(0.06, 0.3, *shape, 1))
        lure = self._lures[pieces]
        lured = (lure[..., 4:] > 0) & dice.chance(_AT_THE_LURE, *shape, 1)
        low, high = torch.where(lured, lure[..., :2], low), torch.where(lured, lure[..., 2:4], high)
        known = armed | lured
        centre = torch.where(known, (low + high) / 2, anywhere)
        return centre, torch.where(known, high - low, any_extent)

    def _warp(self, layout: _Layout) -> tuple[Tensor, Tensor, Tensor]:
        """Each layer's colours, its matte, and the window through which it shows."""

        def wide(values: Tensor) -> Tensor:
            return values[..., None, None]

        a, b, c, d = layout.matrix.flatten(2).unbind(2)
        area = a * d - b * c
        x = (self._pixels - layout.place[..., 0, None])[:, :, None, :]
        y = (self._pixels - layout.place[..., 1, None])[:, :, :, None]
        away = wide(d / area) * x - wide(b / area) * y, wide(a / area) * y - wide(c / area) * x
        u, v = (
            offset + wide(start)
            for offset, start in zip(away, layout.anchor.unbind(2), strict=True)
        )
        bare = wide(self._counts[layout.pieces[:, 0]] == 0)
        for values in (u, v):  # A background goes on as its mirror image, unless it has a gun.
            mirrored = 1 - (values[:, 0].abs() % 2 - 1).abs()
            values[:, 0] = torch.where(bare, mirrored, values[:, 0])
        within = (0.5 - torch.maximum((u - 0.5).abs(), (v - 0.5).abs())) * wide(layout.side) / 2
        within[:, 0] += bare
        windows = (4 - 4 * torch.hypot(*away) / wide(layout.radius)).clamp(0, 1) * within.clamp(
            0, 1
        )

        level = ((SIDE / layout.side).log2() + 0.25).clamp(0, len(LEVELS) - 1).long()
        left, top, side = map(wide, self._levels[level].unbind(2))
        grid = [
            (torch.minimum((values * side).clamp(min=0.5), side - 0.5) + start) * (2 / span) - 1
            for values, start, span in zip((u, v), (left, top), SHEET, strict=True)
        ]
        # Interleaving the two planes in memory would take longer than sampling with them.
        grids = torch.stack(grid, 2).flatten(0, 1).permute(0, 2, 3, 1)
        layers = self._sample(layout.pieces.flatten(), grids)
        layers = layers.unflatten(0, layout.pieces.shape) * (windows / 255)[:, :, None]
        return layers[:, :, :3], layers[:, :, 3:], windows[:, :, None]

    def _sample(self, pieces: Tensor, grids: Tensor) -> Tensor:
        def sampled(some: Tensor, grid: Tensor) -> Tensor:
            sheets = self._sheets.index_select(0, some).to(grid.device).permute(0, 3, 1, 2)
            return functional.grid_sample(sheets.float(), grid, align_corners=False)

        # A sheet in floats fills a core's cache, and a batch of them would cross memory twice.
        at_once = len(pieces) if grids.is_cuda else torch.get_num_threads()
        parts = pieces.to(self._sheets.device).split(at_once), grids.split(at_once)
        return torch.cat(list(map(sampled, *parts)))

    def _as_a_room(self, images: Tensor, dice: Dice) -> Tensor:
        """Cameras see more bare floor and wall than photos do, with knobs and litter on them."""
        count, each = len(images), (len(images), 1, 1, 1)
        paint = dice.between(0.25, 0.8, *each) + dice.between(-0.12, 0.12, count, 3, 1, 1)
        texture = images.flip(2)
        images = torch.where(dice.chance(0.25, *each), 0.25 * images + 0.75 * paint, images)
        for _ in range(_SPECKS):
            x = self._pixels - dice.unit(*each) * SCENE_SIDE
            y = self._pixels[:, None] - dice.unit(*each) * SCENE_SIDE
            turn, length = dice.between(0, 3.2, *each), dice.factor(2.5, 16, *each)
            along = (x * turn.cos() + y * turn.sin()).abs() / length
            across = (y * turn.cos() - x * turn.sin()).abs() / (
                length * dice.factor(0.15, 1, *each)
            )
            ragged = torch.maximum(along, across) + 1.5 * (texture[:, :1] - 0.4) * dice.unit(*each)
            speck = ((1 - ragged) * 5).clamp(0, 1) * dice.chance(0.7, *each)
            colour = texture.roll(17, 3) * dice.unit(*each) + dice.unit(*each) ** 3
            images = torch.lerp(images, colour.clamp(max=1), speck)
        return images

    def _boxes(self, layout: _Layout, mattes: Tensor, windows: Tensor) -> Tensor:
        away = self._outlines[layout.pieces] - layout.anchor[:, :, None, None]
        points = (layout.matrix[:, :, None, None] * away[..., None, :]).sum(5)
        points = points + layout.place[:, :, None, None]
        clear = (1 - mattes[:, 1:]).flip(1).cumprod(1).flip(1)
        showing = windows * torch.cat([clear, torch.ones_like(clear[:, :1])], 1)
        inner = (points + points.sum(3, keepdim=True) / OUTLINE_POINTS) / SCENE_SIDE - 1
        seen = functional.grid_sample(
            showing.flatten(0, 1), inner.flatten(0, 1), align_corners=False
        )
        seen = seen.mean(3).view(len(points), -1)
        boxes = torch.cat([points.amin(3), points.amax(3)], 3).flatten(1, 2)
        legible = (boxes[..., 2:] - boxes[..., :2]).prod(2) > 25
        state = torch.where(
            (seen > 0.7) & legible, VISIBLE, torch.where(seen > 0.1, IGNORED, ABSENT)
        )
        rows = torch.cat([boxes.clamp(0, SCENE_SIDE), state[..., None]], 2)
        first = state.argsort(dim=1, descending=True, stable=True)[:, :BOXES]
        return rows.gather(1, first[..., None].expand(-1, -1, 5))
