"""Random changes to a whole batch of pixels at once, on the device that holds it."""

import torch
from torch import Tensor
from torch.nn import functional


def augment(pixels: Tensor, noise: torch.Generator) -> Tensor:
    """Flip, shrink, shift and brighten 8-bit (photos, height, width, 3).

    It never zooms in, and shifts only within the room that shrinking leaves: a crop could cut
    off the gun and leave the label wrong.
    """
    draws = torch.rand(5, len(pixels), generator=noise, device=pixels.device)
    flip, span = torch.where(draws[0] < 0.5, -1.0, 1.0), 1 + 0.25 * draws[1]
    shift_x, shift_y = (2 * draws[2:4] - 1) * (span - 1)
    zero = torch.zeros_like(span)
    transform = torch.stack([flip * span, zero, shift_x, zero, span, shift_y], 1).view(-1, 2, 3)
    images = pixels.permute(0, 3, 1, 2).float()
    grid = functional.affine_grid(transform, list(images.shape), align_corners=False)
    images = functional.grid_sample(images, grid, padding_mode="border", align_corners=False)
    images = images * (0.8 + 0.4 * draws[4]).view(-1, 1, 1, 1)
    return images.round().clamp(0, 255).to(torch.uint8).permute(0, 2, 3, 1).contiguous()
