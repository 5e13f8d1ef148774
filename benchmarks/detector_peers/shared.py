"""What the peers that train in plain PyTorch share."""

import math
import random
import time

import timm
import torch
from PIL import Image
from torch import nn
from torchvision.transforms import functional

BACKBONE = "mobilenetv3_large_100.ra_in1k"


class Maps(nn.Module):
    """Images from 0 to 1 -> the backbone's maps at 1/8, 1/16 and 1/32."""

    channels = (40, 112, 960)

    def __init__(self, *_):
        super().__init__()
        self.body = timm.create_model(BACKBONE, True, features_only=True, out_indices=(2, 3, 4))

    def forward(self, images):
        config = self.body.pretrained_cfg
        images = functional.normalize(images, config["mean"], config["std"])
        return self.body(images.contiguous(memory_format=torch.channels_last))


def read(path):
    return functional.to_tensor(Image.open(path).convert("RGB"))


def example(entry):
    """An image and its boxes, and whether they were mirrored."""
    image, boxes = read(entry["path"]), torch.tensor(entry["boxes"]).reshape(-1, 4)
    if mirror := random.random() < 0.5:
        image, boxes = image.flip(2), mirrored(boxes, image)
    return image, boxes, mirror


def mirrored(boxes, image):
    x1, y1, x2, y2 = boxes.unbind(1)
    return torch.stack([image.shape[2] - x2, y1, image.shape[2] - x1, y2], 1)


def fit(model, loss_of_a_batch, seconds):
    """AdamW, with a warm-up and a cosine that are laid over the time and not over the steps."""
    random.seed(0)
    torch.manual_seed(0)
    optimizer = torch.optim.AdamW(model.parameters(), weight_decay=0.05, fused=True)
    model.train()
    started = time.monotonic()
    while (done := (time.monotonic() - started) / seconds) < 1:
        rate = 5e-4 * min(1, 0.05 + done / 0.05) * math.cos(math.pi * done / 2) ** 2
        optimizer.param_groups[0]["lr"] = rate
        optimizer.zero_grad()
        loss_of_a_batch().backward()
        optimizer.step()
    model.eval()
