"""The processor that PyTorch computes on."""

import torch


def compute_device() -> torch.device:
    """A CUDA GPU when there is one. Setting CUDA_VISIBLE_DEVICES to nothing hides it."""
    if not torch.cuda.is_available():
        return torch.device("cpu")
    # By default cuDNN rounds float32 to 10 bits, and reported scores would not be the model's.
    torch.backends.cudnn.allow_tf32 = False
    return torch.device("cuda")
