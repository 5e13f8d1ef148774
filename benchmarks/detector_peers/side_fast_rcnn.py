"""The image goes through the backbone once, and each region is pooled from its maps."""

import torch
from regions import train_on_regions
from shared import Maps
from torch import nn
from torch.nn import functional
from torchvision.ops import roi_align

WIDTH, GRID = 64, 7


class FastRCNN(nn.Module):
    def __init__(self):
        super().__init__()
        self.maps = Maps()
        self.narrow = nn.ModuleList(nn.Conv2d(channels, WIDTH, 1) for channels in Maps.channels[1:])
        self.head = nn.Sequential(
            nn.Flatten(), nn.ReLU(), nn.Linear(WIDTH * GRID**2, 512), nn.ReLU(), nn.Linear(512, 5)
        )

    def forward(self, images, regions):
        height, width = (max(image.shape[axis] for image in images) for axis in (1, 2))
        batch = torch.stack(
            [functional.pad(i, (0, width - i.shape[2], 0, height - i.shape[1])) for i in images]
        )
        middle, coarse = (
            conv(m) for conv, m in zip(self.narrow, self.maps(batch)[1:], strict=True)
        )
        merged = middle + functional.interpolate(coarse, middle.shape[2:], mode="bilinear")
        return self.head(roi_align(merged, regions, GRID, 1 / 16, 2, aligned=True))


def train(job, folder):
    return train_on_regions(FastRCNN(), job, images_per_step=8, regions_per_image=32)
