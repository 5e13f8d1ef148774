"""The figures that the paper gives. Its test split has 450 photos per class."""

from typing import NamedTuple

PER_CLASS = 450


class Published(NamedTuple):
    batch_size: int
    learning_rate: float
    tp: int
    tn: int

    @property
    def accuracy(self) -> float:
        return (self.tp + self.tn) / (2 * PER_CLASS)


TABLE_2 = {
    ("alexnet", "adadelta"): Published(32, 0.001, 240, 418),
    ("alexnet", "adagrad"): Published(32, 0.001, 255, 409),
    ("alexnet", "adamax"): Published(32, 0.001, 285, 353),
    ("alexnet", "nadam"): Published(32, 0.001, 238, 402),
    ("alexnet", "sgd"): Published(32, 0.01, 278, 402),
    ("inception", "adadelta"): Published(32, 0.001, 377, 443),
    ("inception", "adagrad"): Published(32, 0.001, 375, 444),
    ("inception", "adamax"): Published(32, 0.001, 304, 444),
    ("inception", "nadam"): Published(32, 0.001, 299, 415),
    ("inception", "sgd"): Published(32, 0.01, 394, 442),
}
TABLE_3 = {
    ("alexnet", "adadelta"): Published(32, 0.01, 235, 421),
    ("alexnet", "adagrad"): Published(128, 0.001, 239, 413),
    ("alexnet", "adamax"): Published(64, 0.0001, 276, 409),
    ("alexnet", "nadam"): Published(64, 0.0001, 282, 411),
    ("alexnet", "sgd"): Published(128, 0.01, 272, 409),
    ("inception", "adadelta"): Published(64, 0.01, 386, 443),
    ("inception", "adagrad"): Published(64, 0.01, 397, 444),
    ("inception", "adamax"): Published(128, 0.0001, 394, 444),
    ("inception", "nadam"): Published(256, 0.0001, 389, 444),
    ("inception", "sgd"): Published(128, 0.01, 383, 441),
}


class PublishedBest(NamedTuple):
    """Both winners use Nadam."""

    run: Published
    epoch: int
    auc: float


BEST = {
    "inception": PublishedBest(Published(256, 0.0001, 406, 441), 13, 0.9812),
    "alexnet": PublishedBest(Published(64, 0.0001, 282, 411), 200, 0.8709),
}
