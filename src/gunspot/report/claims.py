"""The paper's claims, each put to a stated test over repeated seeds."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from gunspot.metrics.paired import mean_interval
from gunspot.metrics.rates import Estimate
from gunspot.report.study import Cell, NetworkStudy, Reproduction

PerSeed = NDArray[np.float64]
Contrasts = Iterator[tuple[str, PerSeed]]
Verdict = Literal["confirmed", "refuted", "undecided"]

METHOD = (
    "A claim is broken into differences that it says are above zero, each measured once per seed. "
    "It is confirmed if Student's 95% interval lies above zero for all of them, and refuted if it "
    "lies below zero for one, after a Bonferroni correction. Else it is undecided, as it is with "
    "one seed. Seeds share the split, so a verdict holds for these photos. Differences are in "
    "points of accuracy unless they say epochs."
)


class _NotMeasured(LookupError):
    """The study lacks a network or a cell that the claim is about."""


@dataclass(frozen=True)
class Contrast:
    name: str
    difference: Estimate

    def __str__(self) -> str:
        value, low, high = self.difference.value, self.difference.low, self.difference.high
        return f"{self.name}: {value:+.2f}" + (
            f" ({low:+.2f} to {high:+.2f})" if np.isfinite(low) else ""
        )


@dataclass(frozen=True)
class Claim:
    text: str
    test: str
    verdict: Verdict
    contrasts: list[Contrast]


def judge_claims(study: Reproduction) -> list[Claim]:
    claims = []
    for text, contrasts in _CLAIMS.items():
        test = " ".join((contrasts.__doc__ or "").split())
        try:
            found = list(contrasts(study))
        except _NotMeasured as lack:
            found, test = [], f"{test} Not tested: it needs {lack}."
        shown = [Contrast(name, mean_interval(values.tolist())) for name, values in found]
        claims.append(Claim(text, test, verdict([values for _, values in found]), shown))
    return claims


def verdict(contrasts: Sequence[PerSeed]) -> Verdict:
    # Rounded, so that a tie is not decided by the last bit of a float.
    samples = [values.round(9).tolist() for values in contrasts]
    if any(mean_interval(values, 1 - 0.05 / len(samples)).high < 0 for values in samples):
        return "refuted"
    if samples and all(mean_interval(values).low > 0 for values in samples):
        return "confirmed"
    return "undecided"


def _tuning_wins(study: Reproduction) -> Contrasts:
    """Test accuracy of Table 3 less that of Table 2, averaged over the optimizers."""
    for network in study.networks:
        yield (
            network.name,
            _mean_test(study, network.finalists) - _mean_test(study, network.baselines),
        )


def _inception_wins(study: Reproduction) -> Contrasts:
    """Mean test accuracy in Table 3, less 5 points for "wide"."""
    inception, alexnet = (_network(study, key) for key in ("inception", "alexnet"))
    lead = _mean_test(study, inception.finalists) - _mean_test(study, alexnet.finalists)
    yield f"{inception.name} less {alexnet.name}, less 5", lead - 5


def _three_fall_below(study: Reproduction) -> Contrasts:
    """The mean of the short default runs less each of the three, averaged over the networks."""
    mean = _mean_last([cell for network in study.networks for cell in network.screen])
    for name in ("adam", "ftrl", "rmsprop"):
        yield (
            f"mean less {name}",
            mean - _mean_last([_one(n.screen, optimizer=name) for n in study.networks]),
        )


def _some_give_chance(study: Reproduction) -> Contrasts:
    """The worst short default run, on any network, against 55%."""
    scores = [_last(cell) for network in study.networks for cell in network.screen]
    yield "55 less the worst", 55 - np.min(scores, axis=0)


def _order_of_importance(study: Reproduction) -> Contrasts:
    """A factor's effect is its best level less its worst, in mean validation accuracy. Optimizer
    and network are taken from the short default runs, rate and batch (averaged) from the short
    grid, and epochs from the long runs. With one network, that factor is left out."""
    networks = study.networks
    screen, grid = (
        [cell for n in networks for cell in getattr(n, part)] for part in ("screen", "grid")
    )
    rows = [row for network in networks for row in (*network.baselines, *network.finalists)]
    short = len(screen[0].accuracy[0])
    effects = {"optimizer": _effect(screen, "optimizer")}
    if len(networks) > 1:
        effects["network"] = np.ptp([_mean_last(network.screen) for network in networks], axis=0)
    effects["rate and batch"] = (_effect(grid, "learning_rate") + _effect(grid, "batch_size")) / 2
    effects["epochs"] = np.abs(
        np.mean([_last(row) - _curves(row)[:, :short][:, -1] for row in rows], axis=0)
    )
    for (first, more), (second, less) in pairwise(effects.items()):
        yield f"{first} less {second}", more - less


def _high_rate_helps(study: Reproduction) -> Contrasts:
    """Rate 0.01 less rate 0.001 in the short grid, for each network, optimizer and batch."""
    for network in study.networks:
        for name in ("adadelta", "adagrad"):
            for batch in _levels(network.grid, "batch_size"):
                yield f"{network.name}, {name}, batch {batch}", _gain(network, name, 0.01, batch)


def _low_rate_helps(study: Reproduction) -> Contrasts:
    """Rate 0.0001 less rate 0.001 in the short grid: its mean over the batches, and how much more
    it is at the largest batch than at the smallest."""
    for network in study.networks:
        for name in ("adamax", "nadam"):
            gains = [
                _gain(network, name, 0.0001, batch) for batch in _levels(network.grid, "batch_size")
            ]
            yield f"{network.name}, {name}, gain", np.mean(gains, axis=0)
            yield f"{network.name}, {name}, growth with the batch", gains[-1] - gains[0]


def _large_batches_level_off(study: Reproduction) -> Contrasts:
    """The first epoch within half a point of a short run's best: smallest batch less largest."""
    return _levelling_off(study, "batch_size")


def _low_rates_are_slow(study: Reproduction) -> Contrasts:
    """The first epoch within half a point of a short run's best: lowest rate less highest."""
    return _levelling_off(study, "learning_rate")


def _flat_after_fifty(study: Reproduction) -> Contrasts:
    """A quarter of a point, less the rise in validation accuracy from epochs 41 to 60 to the last
    20, over the rows of Tables 2 and 3. That it "may then fall" cannot be refuted."""
    long_enough = [network for network in study.networks if network.epochs >= 100]
    if not long_enough:
        raise _NotMeasured("runs of 100 epochs or more")
    for network in long_enough:
        curves = np.mean([_curves(row) for row in (*network.baselines, *network.finalists)], axis=0)
        yield network.name, 0.25 - (curves[:, -20:].mean(1) - curves[:, 40:60].mean(1))


def _papers_cell_is_best(study: Reproduction) -> Contrasts:
    """Its best validation accuracy in the short grid, less that of the strongest other cell. The
    first seed picks that rival, and the other seeds test it."""
    grid = _network(study, "inception").grid
    claimed = _one(grid, optimizer="nadam", learning_rate=0.0001, batch_size=256)
    return _against_rival(claimed, [cell for network in study.networks for cell in network.grid])


def _nadam_suits_alexnet(study: Reproduction) -> Contrasts:
    """Its finalist's best validation accuracy, less that of the strongest other finalist. The
    first seed picks that rival, and the other seeds test it."""
    finalists = _network(study, "alexnet").finalists
    return _against_rival(_one(finalists, optimizer="nadam"), finalists)


_CLAIMS: dict[str, Callable[[Reproduction], Contrasts]] = {
    "Tuning beats the defaults at equal epochs.": _tuning_wins,
    "Pretrained Inception beats AlexNet by a wide margin.": _inception_wins,
    "Adam, Ftrl and RMSprop fall below the mean at their defaults.": _three_fall_below,
    "A bad optimizer can leave a classifier at chance.": _some_give_chance,
    "The order of importance is optimizer, network, rate and batch, epochs.": _order_of_importance,
    "Adadelta and Adagrad gain from rate 0.01 at any batch.": _high_rate_helps,
    "Adamax and Nadam gain from rate 0.0001, more so as the batch grows.": _low_rate_helps,
    "With large batches, accuracy levels off in fewer epochs.": _large_batches_level_off,
    "Low rates learn more slowly.": _low_rates_are_slow,
    "Accuracy stops rising near epoch 50.": _flat_after_fifty,
    "The best cell is Inception with Nadam, rate 0.0001 and batch 256.": _papers_cell_is_best,
    "Nadam is best for AlexNet too.": _nadam_suits_alexnet,
}


def _levelling_off(study: Reproduction, factor: str) -> Contrasts:
    for network in study.networks:
        levels = _levels(network.grid, factor)
        epochs = []
        for level in (levels[0], levels[-1]):
            curves = np.array([_curves(cell) for cell in _where(network.grid, **{factor: level})])
            epochs.append((curves >= curves.max(2, keepdims=True) - 0.5).argmax(2).mean(0))
        yield f"{network.name}, in epochs", epochs[0] - epochs[1]


def _against_rival(claimed: Cell, cells: Sequence[Cell]) -> Contrasts:
    others = [cell for cell in cells if cell is not claimed]
    if not others or len(claimed.accuracy) < 2:
        raise _NotMeasured("a rival and three seeds")
    rival = max(others, key=lambda cell: max(cell.accuracy[0]))
    name = f"less {rival.optimizer} at rate {rival.learning_rate:g}, batch {rival.batch_size}"
    yield name, (_curves(claimed).max(1) - _curves(rival).max(1))[1:]


def _gain(network: NetworkStudy, optimizer: str, rate: float, batch: int) -> PerSeed:
    tuned, usual = (
        _one(network.grid, optimizer=optimizer, learning_rate=r, batch_size=batch)
        for r in (rate, 0.001)
    )
    return _last(tuned) - _last(usual)


def _effect(cells: Sequence[Cell], factor: str) -> PerSeed:
    return np.ptp(
        [_mean_last(_where(cells, **{factor: level})) for level in _levels(cells, factor)], axis=0
    )


def _network(study: Reproduction, key: str) -> NetworkStudy:
    for network in study.networks:
        if network.key == key:
            return network
    raise _NotMeasured(f"--network {key}")


def _where(cells: Sequence[Cell], **wanted: Any) -> list[Cell]:
    found = [
        cell
        for cell in cells
        if all(getattr(cell, name) == value for name, value in wanted.items())
    ]
    if not found:
        raise _NotMeasured(
            "a run with " + ", ".join(f"{name} {value}" for name, value in wanted.items())
        )
    return found


def _one(cells: Sequence[Cell], **wanted: Any) -> Cell:
    return _where(cells, **wanted)[0]


def _levels(cells: Sequence[Cell], factor: str) -> list[Any]:
    return sorted({getattr(cell, factor) for cell in cells})


def _curves(cell: Cell) -> NDArray[np.float64]:
    """In points: (seeds, epochs)."""
    return 100 * np.array(cell.accuracy)


def _last(cell: Cell) -> PerSeed:
    return _curves(cell)[:, -1]


def _mean_last(cells: Sequence[Cell]) -> PerSeed:
    return np.mean([_last(cell) for cell in cells], axis=0)


def _mean_test(study: Reproduction, rows: Sequence[Any]) -> PerSeed:
    if not rows:
        raise _NotMeasured("tuned runs")
    return 100 * np.mean([study.test_accuracy(row) for row in rows], axis=0)
