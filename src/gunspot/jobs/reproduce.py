"""`gunspot reproduce`: the paper's whole study on the user's photos, with error bars."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gunspot.base.files import AnyPath
from gunspot.jobs.estimate import announce_estimate
from gunspot.jobs.finish import Searched, finish, measure
from gunspot.jobs.run_folder import Run, claim, read_json, write_json
from gunspot.jobs.session import Session, read_photos, start
from gunspot.jobs.settings import NetworkName, ReproduceSettings, gather
from gunspot.jobs.study_spaces import study_space
from gunspot.jobs.threshold import EVEN_ODDS
from gunspot.jobs.winner import Choice, choose
from gunspot.jobs.workbench import Scored, Workbench, as_scored
from gunspot.metrics.curves import Labels
from gunspot.metrics.paired import mcnemar
from gunspot.models.device import compute_device
from gunspot.report.claims import Claim, judge_claims
from gunspot.report.study import STUDY_FILE, Best, Cell, NetworkStudy, Reproduction, Row
from gunspot.report.study_report import write_study
from gunspot.search.outcomes import Candidate, Outcome
from gunspot.search.paper import PAPER_SURVIVORS, PaperOptions, Study, check_space, run_procedure
from gunspot.search.runner import Runner
from gunspot.train.task import handgun_odds
from gunspot.train.trial import CHANCE, Trial


@dataclass(frozen=True)
class Reproduced(Run):
    study: Reproduction

    @property
    def claims(self) -> list[Claim]:
        return judge_claims(self.study)


def reproduce(
    photos: AnyPath,
    out: AnyPath,
    *,
    network: NetworkName | Sequence[NetworkName] | None = None,
    full: bool | None = None,
    epochs: int | None = None,
    seeds: int | None = None,
    seed: int | None = None,
    positive: str | Sequence[str] | None = None,
    space: Mapping[str, Any] | None = None,
    config: AnyPath | None = None,
    ray: str | None = None,
) -> Reproduced:
    """Run the paper's procedure, then write its tables, its figures and a verdict on each claim."""
    given = {
        "networks": network,
        "full": full,
        "epochs": epochs,
        "seeds": seeds,
        "seed": seed,
        "positive": positive,
        "space": space,
    }
    settings = gather(ReproduceSettings, config, given)
    if settings.full is None:
        settings = settings.model_copy(update={"full": compute_device().type == "cuda"})
    by_key = {
        key: Study(*study_space(key, bool(settings.full), settings)) for key in settings.networks
    }
    studies = list(by_key.values())
    options = _with_the_papers_survivors(settings.paper, studies[0])
    for study in studies:
        check_space(study.space, options)

    with claim(Path(out), "reproduce", settings) as folder:
        dataset = read_photos(Path(photos), folder, settings)
        run = folder.finished()
        if run is None:
            spaces = [study.space for study in studies]
            with start(Workbench, folder, dataset, spaces, settings.seed_list, ray) as session:
                run = _run_study(session, by_key, options)
        return Reproduced(run.folder, run.summary, read_json(run.folder / STUDY_FILE, Reproduction))


def _with_the_papers_survivors(options: PaperOptions, study: Study) -> PaperOptions:
    """They go on whatever step 2 finds, so that the tables have the paper's rows."""
    five = tuple(name for name in PAPER_SURVIVORS if name in study.space.choices("optimizer"))
    return options.model_copy(update={"survivors": options.survivors or five or None})


def _run_study(
    session: Session[Workbench], by_key: Mapping[NetworkName, Study], options: PaperOptions
) -> Run:
    studies = list(by_key.values())
    announce_estimate(session, studies, options)
    run_procedure(studies, session.runner, options)
    short_runs = [_repeat_short_runs(study, session.runner) for study in studies]
    # Every choice is made by now. Only from here on is the test split scored.
    labels = [photo.positive for photo in session.bench.splits["test"]]
    results = Reproduction(
        seeds=len(session.runner.seeds),
        test_positives=sum(labels),
        test_negatives=len(labels) - sum(labels),
        networks=[
            _test(session, *entry, short)
            for entry, short in zip(by_key.items(), short_runs, strict=True)
        ],
    )
    write_json(session.folder.path / STUDY_FILE, results)
    section = write_study(session.folder.path, results, session.bench.splits["test"])
    contenders = [candidate for study in studies for candidate in study.contenders]
    searched = Searched("paper", studies[0].space, Choice(choose(contenders)), contenders, studies)
    return finish(session, searched, study_section=section)


def _repeat_short_runs(study: Study, runner: Runner) -> dict[str, Cell]:
    """The screen and the grid with every seed, by trial key. Claims about them need the spread."""
    first = {outcome.trial.key: outcome for outcome in (*study.screen.values(), *study.cells)}
    until = next(iter(first.values())).until
    # A long run has been through its short run already.
    known = {o.trial.key: o for candidate in study.contenders for o in candidate.outcomes} | first
    for seed in runner.seeds[1:]:
        seeded = (outcome.trial.changed(seed=seed) for outcome in first.values())
        trials = [trial for trial in seeded if trial.key not in known]
        outcomes = runner.train(trials, until, hold=True, title=f"{study.name}: grid, seed {seed}")
        known |= {outcome.trial.key: outcome for outcome in outcomes}
        runner.drop(trials)
    return {
        key: Cell(
            **_cell([known[outcome.trial.changed(seed=seed).key] for seed in runner.seeds], until)
        )
        for key, outcome in first.items()
    }


def _cell(outcomes: Sequence[Outcome], epochs: int) -> dict[str, Any]:
    curves = [[*outcome.curves.val_accuracy, *[CHANCE] * epochs][:epochs] for outcome in outcomes]
    return {**_grid_point(outcomes[0].trial), "accuracy": curves}


def _grid_point(trial: Trial) -> dict[str, Any]:
    return trial.model_dump(include={"optimizer", "learning_rate", "batch_size"})


def _test(
    session: Session[Workbench], key: str, study: Study, short_runs: dict[str, Cell]
) -> NetworkStudy:
    bench, any_trial = session.bench, study.contenders[0].trials[0]
    inputs = bench.inputs(any_trial, bench.splits["test"])
    positives = sum(photo.positive for photo in bench.splits["test"])
    restored = {decision.trial.key for decision in study.decisions if decision.result == "restored"}

    def score(outcome: Outcome, *, last: bool) -> Scored:
        weights = session.runner.weights(outcome.trial, last=last)
        return as_scored(
            bench.splits["test"], handgun_odds(bench.trained_tail(outcome.trial, weights), inputs)
        )

    def row(candidate: Candidate) -> Row:
        results = [
            None if o.curves.diverged else measure(score(o, last=True)) for o in candidate.outcomes
        ]
        return Row(
            **_cell(candidate.outcomes, any_trial.epochs),
            tp=[result.tp if result else positives / 2 for result in results],
            tn=[result.tn if result else (len(inputs) - positives) / 2 for result in results],
            restored=candidate.trials[0].key in restored,
        )

    def best() -> Best:
        winner = choose(study.contenders)
        scored = score(winner, last=False)
        defaults = [
            o for c in study.baselines.values() for o in c.outcomes if not o.curves.diverged
        ]
        baseline = min(defaults, key=lambda o: o.curves.rank_at(o.curves.epochs), default=None)
        return Best(
            **_grid_point(winner.trial),
            **vars(winner.curves),
            epoch=winner.curves.best_epoch,
            test=measure(scored),
            test_scores=scored.scores.tolist(),
            baseline=baseline.trial.optimizer if baseline else None,
            against_baseline=mcnemar(_right(scored), _right(score(baseline, last=True)))
            if baseline
            else None,
        )

    return NetworkStudy(
        key=key,
        name=study.name,
        epochs=any_trial.epochs,
        screen=[short_runs[outcome.trial.key] for outcome in study.screen.values()],
        grid=[short_runs[outcome.trial.key] for outcome in study.cells],
        baselines=[row(candidate) for candidate in study.baselines.values()],
        finalists=[row(candidate) for candidate in study.finalists.values()],
        best=None if all(candidate.diverged for candidate in study.contenders) else best(),
    )


def _right(scored: Scored) -> Labels:
    return (scored.scores >= EVEN_ODDS) == scored.labels
