"""The paper's phased search, with every cut recorded. docs/reproduction.md numbers the steps."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from statistics import mean
from typing import Literal

from pydantic import Field

from gunspot.base.errors import UsageError
from gunspot.base.settings import Settings, unknown
from gunspot.search.outcomes import Candidate, Outcome
from gunspot.search.runner import Runner
from gunspot.search.space import PAPER_GRID, Space
from gunspot.train.optimizers import OPTIMIZERS
from gunspot.train.trial import Trial

DEFAULT_BATCH = 32
PAPER_SURVIVORS = ("adadelta", "adagrad", "adamax", "nadam", "sgd")


class PaperOptions(Settings):
    short_epochs: int = Field(10, ge=1)
    survivors: tuple[str, ...] | None = Field(None, min_length=1)
    """Carry these optimizers on, whatever step 2 finds."""
    cut_per_network: bool = False
    cut_against: Literal["mean", "own"] = "mean"
    """Step 5: the mean of the network's default runs, or the optimizer's own default run."""


@dataclass(frozen=True)
class Decision:
    """One trial at one step: its validation accuracy against the bar that it had to reach."""

    step: int
    trial: Trial
    score: float
    bar: float
    against: str
    result: Literal["kept", "cut", "restored", "carried on"]
    """An optimizer that fell but was named a survivor is carried on."""


@dataclass
class Study:
    """The procedure on one network."""

    name: str
    space: Space
    decisions: list[Decision] = field(default_factory=list)
    screen: dict[str, Outcome] = field(default_factory=dict)
    """By optimizer, as are `baselines` and `finalists`."""
    cells: list[Outcome] = field(default_factory=list)
    baselines: dict[str, Candidate] = field(default_factory=dict)
    finalists: dict[str, Candidate] = field(default_factory=dict)

    def default_run(self, optimizer: str) -> Trial:
        rate = OPTIMIZERS[optimizer].default_rate
        return self.space.trial(
            {"optimizer": optimizer, "learning_rate": rate, "batch_size": DEFAULT_BATCH}
        )

    def grid(self, optimizers: Iterable[str]) -> list[Trial]:
        return [
            self.space.trial({"optimizer": optimizer, "learning_rate": rate, "batch_size": batch})
            for optimizer in optimizers
            for rate in self.space.choices("learning_rate")
            for batch in self.space.choices("batch_size")
        ]

    @property
    def contenders(self) -> list[Candidate]:
        return [*self.baselines.values(), *self.finalists.values()]


def check_space(space: Space, options: PaperOptions) -> None:
    if extra := space.axes.keys() - PAPER_GRID.keys():
        raise UsageError(
            "The paper's strategy searches only optimizer, learning_rate and batch_size. "
            f"Give one value for {', '.join(sorted(extra))}, or use another strategy."
        )
    space.grid()
    for name in options.survivors or ():
        if name.lower() not in space.choices("optimizer"):
            raise UsageError("survivors: " + unknown("optimizer", name, space.choices("optimizer")))


def run_procedure(studies: Sequence[Study], runner: Runner, options: PaperOptions) -> None:
    """Steps 1 to 9, with the first seed. The other seeds then repeat baselines and finalists."""

    def short(study: Study, trials: list[Trial], title: str) -> list[Outcome]:
        seeded = [trial.changed(seed=runner.seeds[0]) for trial in trials]
        return runner.train(seeded, options.short_epochs, hold=True, title=f"{study.name}: {title}")

    for study in studies:
        names = study.space.choices("optimizer")
        study.screen = dict(
            zip(names, short(study, [*map(study.default_run, names)], "screen"), strict=True)
        )
    for study in studies:
        survivors = _cut_optimizers(study, [study] if options.cut_per_network else studies, options)
        study.cells = short(study, study.grid(survivors), "grid")
        cells = _cut_cells(study, options)
        defaults = [study.screen[optimizer].trial for optimizer in survivors]
        long_runs = [*defaults, *(cell.trial for cell in cells)]
        _drop_others(runner, [*study.screen.values(), *study.cells], long_runs)
        finished = runner.train(long_runs, hold=True, title=f"{study.name}: long runs")
        finalists = _choose_finalists(study, cells, finished[len(defaults) :])
        _drop_others(runner, finished, [*defaults, *finalists])
        rows = runner.with_seeds(
            [*defaults, *finalists], hold=True, title=f"{study.name}: more seeds"
        )
        study.baselines = {row.trials[0].optimizer: row for row in rows[: len(defaults)]}
        study.finalists = {row.trials[0].optimizer: row for row in rows[len(defaults) :]}


def _cut_optimizers(study: Study, pooled: Sequence[Study], options: PaperOptions) -> list[str]:
    """Step 2."""
    scores = {name: mean(_score(other.screen[name]) for other in pooled) for name in study.screen}
    bar = mean(scores.values())
    passed = [name for name, score in scores.items() if score >= bar]
    survivors = [*dict.fromkeys(map(str.lower, options.survivors or passed))]
    against = "the mean of all optimizers" + (", over the networks" if len(pooled) > 1 else "")
    for name, score in scores.items():
        result = "kept" if name in passed else "carried on" if name in survivors else "cut"
        study.decisions.append(Decision(2, study.screen[name].trial, score, bar, against, result))  # type: ignore[arg-type]
    return survivors


def _cut_cells(study: Study, options: PaperOptions) -> list[Outcome]:
    """Steps 4 to 6. Default runs count in the means, but go on as baselines and not as cells."""

    def mean_at_rate(cell: Outcome) -> tuple[float, str]:
        rate = cell.trial.learning_rate
        peers = [other for other in study.cells if other.trial.learning_rate == rate]
        return mean(map(_score, peers)), f"the mean at rate {rate:g}"

    def defaults(cell: Outcome) -> tuple[float, str]:
        if options.cut_against == "own":
            return _score(study.screen[cell.trial.optimizer]), "its optimizer's default run"
        return mean(map(_score, study.screen.values())), "the mean of the default runs"

    tuned = [
        cell
        for cell in study.cells
        if cell.trial.key != study.screen[cell.trial.optimizer].trial.key
    ]
    return _restore(study, 6, tuned, _cut(study, 5, _cut(study, 4, tuned, mean_at_rate), defaults))


def _choose_finalists(study: Study, short: list[Outcome], long: list[Outcome]) -> list[Trial]:
    """Steps 8 and 9."""
    early = {cell.trial.key: _score(cell) for cell in short}
    kept = _cut(study, 8, long, lambda cell: (early[cell.trial.key], "its own short run"))
    kept = _restore(study, 8, long, kept)
    best = _best_per_optimizer(kept)
    for cell in kept:
        leader = best[cell.trial.optimizer]
        against = "its optimizer's best cell"
        study.decisions.append(
            Decision(
                9,
                cell.trial,
                _score(cell),
                _score(leader),
                against,
                "kept" if cell is leader else "cut",
            )
        )
    return [cell.trial for cell in best.values()]


def _cut(
    study: Study, step: int, cells: list[Outcome], bar: Callable[[Outcome], tuple[float, str]]
) -> list[Outcome]:
    kept = []
    for cell in cells:
        limit, against = bar(cell)
        stays = _score(cell) >= limit and not cell.curves.diverged
        study.decisions.append(
            Decision(step, cell.trial, _score(cell), limit, against, "kept" if stays else "cut")
        )
        kept += [cell] * stays
    return kept


def _restore(study: Study, step: int, cells: list[Outcome], kept: list[Outcome]) -> list[Outcome]:
    """Put back the best cell of each optimizer that has none left."""
    alive = {cell.trial.optimizer for cell in kept}
    restored = [cell for name, cell in _best_per_optimizer(cells).items() if name not in alive]
    for cell in restored:
        score = _score(cell)
        study.decisions.append(
            Decision(step, cell.trial, score, score, "its optimizer's best cell", "restored")
        )
    return kept + restored


def _best_per_optimizer(cells: list[Outcome]) -> dict[str, Outcome]:
    def rank(cell: Outcome) -> tuple[float, ...]:
        return (1.0,) if cell.curves.diverged else cell.curves.rank_at(cell.curves.epochs)

    names = sorted({cell.trial.optimizer for cell in cells})
    return {name: min((c for c in cells if c.trial.optimizer == name), key=rank) for name in names}


def _drop_others(runner: Runner, outcomes: list[Outcome], kept: list[Trial]) -> None:
    keys = {trial.key for trial in kept}
    runner.drop(outcome.trial for outcome in outcomes if outcome.trial.key not in keys)


def _score(outcome: Outcome) -> float:
    return outcome.curves.last_accuracy
