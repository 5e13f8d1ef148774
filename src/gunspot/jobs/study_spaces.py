"""The networks of the paper's study, each with the paper's grid."""

from gunspot.jobs.presets import INCEPTION, STRATEGY_SPACES, Table, overridden
from gunspot.jobs.settings import NetworkName, RunSettings
from gunspot.search.space import Space

SCALED_EPOCHS = 30


def study_space(network: NetworkName, full: bool, settings: RunSettings) -> tuple[str, Space]:
    """The name that a network has in every table, and its space."""
    alexnet = ("AlexNet", {"backbone": "alexnet"})
    scaled = ("AlexNet (scaled)", {"backbone": "alexnet_scaled", "epochs": SCALED_EPOCHS})
    networks: dict[NetworkName, tuple[str, Table]] = {
        "inception": ("Inception V3", {"backbone": INCEPTION}),
        "alexnet": alexnet if full else scaled,
        "vgg16": ("VGG-16", {"backbone": "vgg16.tv_in1k"}),
        "inception-scratch": (
            "Inception V3 (random weights)",
            {"backbone": INCEPTION, "pretrained": False, "unfrozen": "all"},
        ),
    }
    name, own = networks[network]
    return settings.space.get("backbone", name), overridden(
        STRATEGY_SPACES["paper"] | own, settings
    )
