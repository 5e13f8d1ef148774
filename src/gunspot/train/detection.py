"""The task of finding guns in scenes: its batches, its loss and its score."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from gunspot.metrics.detection import ap50
from gunspot.models.dense import STRIDE, decode, scored_boxes
from gunspot.models.device import compute_device
from gunspot.models.tail import Tail, half_precision
from gunspot.runtime.pyramid import LEAST_SCORE, merge
from gunspot.train.scenes.bank import Bank
from gunspot.train.scenes.compose import BOXES, IGNORED, VISIBLE, Composer
from gunspot.train.task import near_device

_VALIDATION_SCENES = 512
_AT_ONCE = 32
_BOX_WEIGHT = 2.0
_TEACHER_WEIGHT = 2.0
_USUAL_CELLS = 3
_FAR = 9.0


@dataclass(frozen=True)
class Finding:
    """Every scene is new, so an epoch is just `size` of them. The validation scenes are fixed."""

    train_bank: Bank
    val_bank: Bank
    size: int
    teacher: Tail | None = None

    def batch(self, indices: Tensor, epoch: int, noise: torch.Generator) -> tuple[Tensor, Tensor]:
        """A scene's targets are its boxes, followed by any teacher's score for each cell."""
        pixels, boxes = self._composer.scenes(len(indices), noise)
        if self.teacher is None:
            return pixels, boxes.flatten(1)
        with torch.no_grad(), half_precision(pixels.is_cuda):
            taught = decode(self._teacher(pixels))[0].sigmoid()
        return pixels, torch.cat([boxes.flatten(1), taught.flatten(1)], 1)

    def loss(self, outputs: Tensor, targets: Tensor) -> Tensor:
        odds, boxes, centres = (values.flatten(1, 2) for values in decode(outputs))
        truth, taught = targets[:, : 5 * BOXES].view(-1, BOXES, 5), targets[:, 5 * BOXES :]
        own, distance, share, ignored = _assign(truth, centres)
        overlap, closeness = _overlap(boxes, own)
        # A cell should be as sure as its box is good, so that the best box of a gun wins.
        wanted = (
            (share > 0) * (0.3 + 0.7 * overlap.detach()) * (1 - 0.3 * distance.clamp(max=1) ** 2)
        )
        loss = _focal(odds, wanted, 2) * torch.where(share > 0, share, ~ignored)
        loss = loss + _BOX_WEIGHT * (1 - closeness) * share
        if taught.numel():
            loss = loss + _TEACHER_WEIGHT * _focal(odds, taught, 1)
        return loss.sum()[None] / _USUAL_CELLS

    @torch.no_grad()
    def validate(self, tail: Tail) -> tuple[Tensor, Tensor]:
        pixels, boxes = self._validation
        outputs = torch.cat([tail.eval()(part) for part in pixels.split(_AT_ONCE)])
        cells = scored_boxes(outputs).flatten(1, 2).nan_to_num().cpu().numpy()
        found = [merge(scene[scene[:, 4] >= 3 * LEAST_SCORE]) for scene in cells]
        truth = [scene[scene[:, 4] == VISIBLE, :4] for scene in boxes.cpu().numpy()]
        loss = self.loss(outputs, boxes.flatten(1)) / len(pixels)
        return loss, torch.from_numpy(np.array([ap50(truth, found)]))

    @cached_property
    def _composer(self) -> Composer:
        return Composer(self.train_bank, near_device(self.train_bank.sheets), compute_device())

    @cached_property
    def _teacher(self) -> Tail:
        assert self.teacher
        return self.teacher.to(compute_device()).eval()

    @cached_property
    def _validation(self) -> tuple[Tensor, Tensor]:
        device = compute_device()
        composer = Composer(self.val_bank, near_device(self.val_bank.sheets), device)
        noise = torch.Generator(device).manual_seed(0)
        rounds = max(1, min(_VALIDATION_SCENES, self.size // 4) // _AT_ONCE)
        pixels, boxes = zip(*(composer.scenes(_AT_ONCE, noise) for _ in range(rounds)), strict=True)
        return torch.cat(pixels), torch.cat(boxes)


def _assign(truth: Tensor, centres: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """For each cell: its gun's box, its distance from it, its weight if near, and if ignored."""
    boxes, state = truth[:, None, :, :4], truth[:, None, :, 4]
    extent = boxes[..., 2:] - boxes[..., :2]
    away = (centres[:, :, None] - (boxes[..., :2] + boxes[..., 2:]) / 2).abs()
    # However small a gun is, the cells around its centre learn it.
    reach = (0.2 * extent).clamp(min=0.8 * STRIDE)
    distance, nearest = torch.where(state == VISIBLE, (away / reach).amax(3), _FAR).min(2)
    near = (distance < 1).float()
    cells = torch.zeros_like(truth[..., 4]).scatter_add_(1, nearest, near).gather(1, nearest)
    share = near * (_USUAL_CELLS / cells.clamp(min=1)).sqrt()  # So large guns do not drown small.
    ignored = ((away < extent / 2 + 2).all(3) & (state == IGNORED)).any(2)
    return truth[..., :4].gather(1, nearest[..., None].expand(-1, -1, 4)), distance, share, ignored


def _overlap(first: Tensor, second: Tensor) -> tuple[Tensor, Tensor]:
    """IoU, and its generalized form, which also guides boxes that do not touch."""

    def area(low: Tensor, high: Tensor) -> Tensor:
        extent = (high - low).clamp(min=0)
        return extent[..., 0] * extent[..., 1]

    (low, high), (other_low, other_high) = first.chunk(2, -1), second.chunk(2, -1)
    shared = area(torch.maximum(low, other_low), torch.minimum(high, other_high))
    joint = area(low, high) + area(other_low, other_high) - shared + 1e-6
    hull = area(torch.minimum(low, other_low), torch.maximum(high, other_high)) + 1e-6
    return shared / joint, shared / joint - (hull - joint) / hull


def _focal(odds: Tensor, wanted: Tensor, power: int) -> Tensor:
    """Cross-entropy that fades where the score is right already, as it is in nearly every cell."""
    loss = functional.binary_cross_entropy_with_logits(odds, wanted, reduction="none")
    return loss * (odds.sigmoid() - wanted).abs() ** power
