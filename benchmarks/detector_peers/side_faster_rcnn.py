"""torchvision's Faster R-CNN on a feature pyramid, slimmed as its own MobileNet variant is."""

import random

import torch
from shared import Maps, example, fit, read
from torch import nn
from torchvision.models.detection import FasterRCNN
from torchvision.models.detection.anchor_utils import AnchorGenerator
from torchvision.models.detection.faster_rcnn import FastRCNNPredictor, TwoMLPHead
from torchvision.ops import FeaturePyramidNetwork, MultiScaleRoIAlign

WIDTH = 96


class Pyramid(nn.Module):
    out_channels = WIDTH

    def __init__(self):
        super().__init__()
        self.maps, self.merge = Maps(), FeaturePyramidNetwork(list(Maps.channels), WIDTH)

    def forward(self, images):
        return self.merge(dict(zip("012", self.maps(images), strict=True)))


def train(job, folder):
    side = min(read(job["test"][0]["path"]).shape[1:])
    model = FasterRCNN(
        Pyramid(),
        min_size=side,
        image_mean=[0] * 3,
        image_std=[1] * 3,
        rpn_anchor_generator=AnchorGenerator(((16, 28), (48, 84), (140, 230)), ((0.5, 1, 2),) * 3),
        box_roi_pool=MultiScaleRoIAlign(list("012"), 7, 2, canonical_scale=96),
        box_head=TwoMLPHead(WIDTH * 49, 512),
        box_predictor=FastRCNNPredictor(512, 2),
        rpn_pre_nms_top_n_train=400,
        rpn_post_nms_top_n_train=200,
        rpn_pre_nms_top_n_test=150,
        rpn_post_nms_top_n_test=100,
        box_batch_size_per_image=64,
        box_score_thresh=0.01,
    )

    def loss():
        images, boxes, _ = zip(*map(example, random.sample(job["train"], 8)), strict=True)
        targets = [
            {"boxes": own, "labels": torch.ones(len(own), dtype=torch.int64)} for own in boxes
        ]
        return sum(model(list(images), targets).values())

    fit(model, loss, job["seconds"])

    @torch.inference_mode()
    def detect(path):
        (found,) = model([read(path)])
        return torch.cat([found["boxes"], found["scores"][:, None]], 1)

    return detect
