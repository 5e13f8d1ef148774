"""The floor that matrix products set: how many there are, and how fast these cores do them."""

import os
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import torch


def peak_flops():
    """The best float32 rate of large products, with one on each core."""
    cores, side = len(os.sched_getaffinity(0)), 2048

    def one_core(_):
        torch.set_num_threads(1)
        left, right, out = (torch.rand(side, side) for _ in range(3))
        times = []
        for _ in range(12):
            started = time.perf_counter()
            torch.mm(left, right, out=out)
            times.append(time.perf_counter() - started)
        return 2 * side**3 / min(times)

    with ThreadPoolExecutor(cores) as pool:
        return sum(pool.map(one_core, range(cores)))


def head_epoch_flops(widths, train_photos, val_photos):
    """Forward, weight gradient and (but for the first layer) input gradient, then validation."""
    products = [2 * inputs * outputs for inputs, outputs in pairwise(widths)]
    return train_photos * (3 * sum(products) - products[0]) + val_photos * sum(products)
