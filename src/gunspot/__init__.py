"""Turn a folder of photos into a tuned, honestly measured handgun classifier.

Each name is imported on first use, so that scoring a photo never pays for PyTorch.
"""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

from gunspot.base.errors import GunspotError as GunspotError
from gunspot.base.errors import UsageError as UsageError
from gunspot.base.extras import missing_extra

if TYPE_CHECKING:
    from gunspot.curate.audit import audit as audit
    from gunspot.curate.review import review as review
    from gunspot.dataset.importing import import_data as import_data
    from gunspot.jobs.compare import compare as compare
    from gunspot.jobs.export import export as export
    from gunspot.jobs.reproduce import reproduce as reproduce
    from gunspot.jobs.tune import tune as tune
    from gunspot.models.backbones import Backbone as Backbone
    from gunspot.models.backbones import register_network as register_network
    from gunspot.runtime.detect import detect as detect
    from gunspot.runtime.evaluate import evaluate as evaluate
    from gunspot.runtime.model import load as load
    from gunspot.runtime.model import predict as predict
    from gunspot.train.optimizers import Optimizer as Optimizer
    from gunspot.train.optimizers import register_optimizer as register_optimizer
    from gunspot.watching.calibrate import calibrate as calibrate
    from gunspot.watching.server.serve import serve as serve
    from gunspot.watching.watch import watch as watch

__version__ = "0.5.1"

# ONNX Runtime reports to its maker unless this is set before it is imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

_HOMES = {
    "audit": "curate.audit",
    "review": "curate.review",
    "import_data": "dataset.importing",
    "compare": "jobs.compare",
    "export": "jobs.export",
    "reproduce": "jobs.reproduce",
    "tune": "jobs.tune",
    "Backbone": "models.backbones",
    "register_network": "models.backbones",
    "detect": "runtime.detect",
    "evaluate": "runtime.evaluate",
    "load": "runtime.model",
    "predict": "runtime.model",
    "Optimizer": "train.optimizers",
    "register_optimizer": "train.optimizers",
    "calibrate": "watching.calibrate",
    "serve": "watching.server.serve",
    "watch": "watching.watch",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'gunspot' has no attribute {name!r}")
    try:
        return getattr(import_module(f"gunspot.{_HOMES[name]}"), name)
    except ModuleNotFoundError as error:
        raise missing_extra(error, name) from error


def __dir__() -> list[str]:
    return [*globals(), *_HOMES]
