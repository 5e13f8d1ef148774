"""OWL-ViT, asked in words."""

import torch
from PIL import Image
from torchvision import ops
from transformers import OwlViTForObjectDetection, OwlViTProcessor

NAME = "google/owlvit-base-patch32"
QUERIES = [["a handgun", "a pistol", "a gun"]]


def train(job, folder):
    processor = OwlViTProcessor.from_pretrained(NAME)
    model = OwlViTForObjectDetection.from_pretrained(NAME, use_safetensors=True).eval()

    @torch.inference_mode()
    def detect(path):
        image = Image.open(path).convert("RGB")
        outputs = model(**processor(text=QUERIES, images=image, return_tensors="pt"))
        boxes = ops.box_convert(outputs.pred_boxes[0], "cxcywh", "xyxy") * torch.tensor(
            image.size * 2
        )
        scores = outputs.logits[0].amax(1).sigmoid()
        return torch.cat([boxes, scores[:, None]], 1)[ops.nms(boxes, scores, 0.3)[:100]]

    return detect
