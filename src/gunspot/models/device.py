"""The processor that PyTorch computes on."""

import torch


def compute_device() -> torch.device:
    """A CUDA GPU when there is one. Setting CUDA_VISIBLE_DEVICES to nothing hides it."""
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")
