"""R-CNN and Fast R-CNN: selective search proposes regions, and a network judges them."""

import random
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import takewhile

import cv2
import torch
from shared import example, fit, mirrored, read
from torch.nn import functional
from torchvision import ops
from torchvision.models.detection._utils import BoxCoder

CODER = BoxCoder((10, 10, 5, 5))
SHARE_FOR_PROPOSALS = 0.3
MOST_PROPOSALS = 500


def propose(path):
    search = cv2.ximgproc.segmentation.createSelectiveSearchSegmentation()
    search.setBaseImage(cv2.imread(path))
    search.switchToSelectiveSearchFast(base_k=75, inc_k=75)
    found = torch.tensor(search.process()[:MOST_PROPOSALS], dtype=torch.float32).reshape(-1, 4)
    return ops.box_convert(found, "xywh", "xyxy")


def sampled(proposals, truth, count):
    """A quarter of them on guns: the regions, whether each is a gun, and the steps to its box."""
    jittered = truth.repeat(8, 1)
    jittered += (
        (jittered[:, 2:] - jittered[:, :2]).repeat(1, 2)
        * 0.1
        * torch.randn_like(jittered).clamp(-3, 3)
    )
    regions = torch.cat([proposals, truth, jittered])
    truth = truth if len(truth) else torch.tensor([[-9.0, -9, -8, -8]])
    overlap, nearest = ops.box_iou(regions, truth).max(1)
    guns, others = (kind.nonzero()[:, 0] for kind in (overlap >= 0.5, overlap < 0.4))
    guns = guns[torch.randperm(len(guns))[: count // 4]]
    chosen = torch.cat([guns, others[torch.randperm(len(others))[: count - len(guns)]]])
    steps = CODER.encode_single(truth[nearest[chosen]], regions[chosen])
    return regions[chosen], overlap[chosen] >= 0.5, steps


def train_on_regions(model, job, images_per_step, regions_per_image):
    """`model(images, regions)` gives a row per region: log-odds, and four steps."""
    started = time.monotonic()
    entries = job["train"]
    with ThreadPoolExecutor(2) as pool:
        proposed = pool.map(lambda entry: (entry, propose(entry["path"])), entries)
        end = started + SHARE_FOR_PROPOSALS * job["seconds"]
        ready = [next(proposed), *takewhile(lambda _: time.monotonic() < end, proposed)]
        pool.shutdown(cancel_futures=True)

    def loss():
        images, parts = [], []
        for entry, proposals in random.choices(ready, k=images_per_step):
            image, truth, mirror = example(entry)
            images.append(image)
            proposals = mirrored(proposals, image) if mirror else proposals
            parts.append(sampled(proposals, truth, regions_per_image))
        regions, guns, steps = zip(*parts, strict=True)
        outputs, guns, steps = model(images, list(regions)), torch.cat(guns), torch.cat(steps)
        misfit = functional.smooth_l1_loss(outputs[guns, 1:], steps[guns], reduction="sum")
        judged = functional.binary_cross_entropy_with_logits(outputs[:, 0], guns.float())
        return judged + misfit / len(guns)

    fit(model, loss, job["seconds"] - (time.monotonic() - started))

    @torch.inference_mode()
    def detect(path):
        regions = propose(path)
        outputs = model([read(path)], [regions])
        boxes, scores = CODER.decode_single(outputs[:, 1:], regions), outputs[:, 0].sigmoid()
        return torch.cat([boxes, scores[:, None]], 1)[ops.nms(boxes, scores, 0.3)[:100]]

    return detect
