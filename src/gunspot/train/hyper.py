"""The settings of an optimizer. The defaults are those of Keras 2.4."""

from typing import Annotated, Literal

from pydantic import Field

from gunspot.base.settings import Settings

Fraction = Annotated[float, Field(ge=0, lt=1)]
Schedule = Literal["constant", "cosine", "step", "one_cycle"]


class Hyper(Settings):
    optimizer: str = "nadam"
    learning_rate: float = Field(0.001, gt=0)
    schedule: Schedule = "constant"
    weight_decay: float = Field(0.0, ge=0)
    """Decoupled, as in AdamW, and on weight matrices only."""
    epsilon: float = Field(1e-7, gt=0)
    momentum: Fraction = 0.0
    beta_1: Fraction = 0.9
    beta_2: Fraction = 0.999
    rho: Fraction | None = None
    """None is the optimizer's own: 0.95 for Adadelta and 0.9 for RMSprop."""
    initial_accumulator: float = Field(0.1, ge=0)


INTERNALS = frozenset({"epsilon", "momentum", "beta_1", "beta_2", "rho", "initial_accumulator"})
"""The settings that only some optimizers use."""
