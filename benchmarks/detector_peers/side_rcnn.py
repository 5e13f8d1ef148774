"""Each region goes through the backbone by itself."""

import torch
from regions import train_on_regions
from shared import Maps
from torch import nn
from torchvision.ops import roi_align

CROP = 96


class RCNN(nn.Module):
    def __init__(self):
        super().__init__()
        self.maps, self.head = Maps(), nn.Linear(Maps.channels[-1] * (CROP // 32) ** 2, 5)
        nn.init.zeros_(self.head.weight)

    def forward(self, images, regions):
        crops = []
        for image, own in zip(images, regions, strict=True):
            margin = (own[:, 2:] - own[:, :2]) / 12  # The context that the original gives.
            crops.append(roi_align(image[None], [own + torch.cat([-margin, margin], 1)], CROP))
        return self.head(
            torch.cat([self.maps(part)[-1] for part in torch.cat(crops).split(64)]).flatten(1)
        )


def train(job, folder):
    return train_on_regions(RCNN(), job, images_per_step=8, regions_per_image=8)
