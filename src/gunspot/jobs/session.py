"""The steps that `tune` and `reproduce` share: all that comes before and after the search."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from gunspot.base.errors import GunspotError
from gunspot.base.progress import log
from gunspot.base.workers import Workers
from gunspot.dataset.load import Dataset, load_dataset
from gunspot.jobs import notices, records
from gunspot.jobs.run_folder import Run, RunFolder, write_json
from gunspot.jobs.settings import RunSettings
from gunspot.jobs.workbench import Scored, Workbench
from gunspot.media.boxes import read_boxes
from gunspot.metrics.curves import threshold_for
from gunspot.metrics.evaluation import Evaluation, evaluate_scores
from gunspot.metrics.rates import Rate
from gunspot.models.backbones import check_backbone_name
from gunspot.models.export import Classifier, export_model
from gunspot.models.spec import NetworkSpec
from gunspot.report.run_report import write_report
from gunspot.report.summary import PREDICTIONS_FILE, SUMMARY_FILE, OperatingPoint, Summary
from gunspot.runtime.card import METADATA_KEY, MODEL_FILE, ModelCard
from gunspot.runtime.evaluate import SPLIT_FILE
from gunspot.search.checkpoints import save_weights
from gunspot.search.cluster import start_workers
from gunspot.search.importance import importance
from gunspot.search.journal import Journal
from gunspot.search.outcomes import Candidate, Outcome, ranked
from gunspot.search.paper import Study
from gunspot.search.runner import BEST_FEW, Runner
from gunspot.search.space import Space

THRESHOLD = 0.5
_FALSE_ALARM_TARGETS = (0.05, 0.01, 0.001)
_SMALL_GUN = 0.05
_PHOTOS_CHECKED = 8
_SET_ASIDE_SHOWN = 20


@dataclass(frozen=True)
class Session:
    folder: RunFolder
    root: Path
    dataset: Dataset
    workers: Workers
    bench: Workbench
    runner: Runner
    synthetic: bool


@contextmanager
def start(
    folder: RunFolder,
    root: Path,
    settings: RunSettings,
    spaces: Sequence[Space],
    ray: str | None,
    synthetic: bool = False,
) -> Iterator[Session | Run]:
    """Read the photos and fix the plan. Yields the run itself if it has finished already."""
    for space in spaces:
        for backbone in space.choices("backbone"):
            check_backbone_name(backbone)
    dataset = load_dataset(root, settings.positive, settings.split_seed)
    dataset = replace(dataset, photos=folder.planned_splits(dataset.photos))
    if run := folder.finished():
        log.info("%s is finished already.", folder.path)
        yield run
        return
    _describe(dataset)
    with closing(start_workers(ray)) as workers:
        bench = Workbench(dataset.photos, workers)
        # A network that cannot be built must fail before there is a plan, which would bind --out.
        for spec in (spec for space in spaces for spec in space.networks()):
            _ = bench.network(spec).features
        folder.save_plan(dataset.photos)
        records.write_split(folder.path / SPLIT_FILE, dataset.photos)
        journal = Journal(folder.journal, spaces[0].distributions())
        if journal.outcomes:
            log.info("Resuming: %d trainings are done.", len(journal.outcomes))
        runner = Runner(journal, folder.checkpoints, bench.problem, workers, settings.seed_list)
        yield Session(folder, root, dataset, workers, bench, runner, synthetic)


def choose(candidates: Sequence[Candidate]) -> Outcome:
    """The best seed of the best configuration, on validation data."""
    best = ranked(candidates)[0]
    if best.diverged:
        raise GunspotError("Every trial diverged. Search lower learning rates, with a new --out.")
    return best.best_seed


def measure(scored: Scored, threshold: float = THRESHOLD) -> Evaluation:
    return evaluate_scores(
        scored.labels, scored.scores, threshold, [photo.folder for photo in scored.photos]
    )


def finish(
    session: Session,
    space: Space,
    strategy: str,
    candidates: Sequence[Candidate],
    studies: Sequence[Study] = (),
    study_section: dict[str, Any] | None = None,
) -> Run:
    """Choose the winner, score it once on the test split, export it, and report."""
    path, bench, history = session.folder.path, session.bench, session.runner.history
    winner = choose(candidates)
    trial = winner.trial
    tail = bench.trained_tail(trial, session.runner.weights(trial))
    val, test = (bench.score(tail, split, bench.inputs(trial, split)) for split in ("val", "test"))

    log.info("Exporting the winner and writing the report")
    classifier = Classifier(bench.network(trial.part(NetworkSpec)), tail)
    card = ModelCard(
        records.class_folders(session.dataset.photos, positive=True),
        records.class_folders(session.dataset.photos, positive=False),
        THRESHOLD,
        bench.network(trial.part(NetworkSpec)).preprocessing,
        trial.backbone,
        session.synthetic,
    )
    # The least certain photos, since a sure score hides a wrong logit.
    unsure = np.argsort(np.abs(val.scores - THRESHOLD))[:_PHOTOS_CHECKED]
    gap = export_model(
        classifier,
        card,
        path / MODEL_FILE,
        [val.photos[i].path for i in unsure],
        val.scores[unsure],
    )
    save_weights(
        path / "weights.safetensors",
        classifier.weights(),
        {METADATA_KEY: card.to_json(), "trial": trial.model_dump_json()},
    )

    outcomes = records.furthest(history)
    same_network = [
        o
        for o in history
        if len(studies) < 2 or o.trial.part(NetworkSpec) == trial.part(NetworkSpec)
    ]
    result = measure(test)
    summary = Summary(
        command=session.folder.command,
        synthetic=session.synthetic,
        strategy=strategy,
        test=result,
        validation=measure(val),
        winner=trial.model_dump(exclude=set(trial.unused)) | {"size": card.preprocessing.size},
        winner_number=[outcome.trial.key for outcome in outcomes].index(trial.key),
        epoch=winner.curves.best_epoch,
        operating_points=_operating_points(val, test),
        small_gun_recall=_small_gun_recall(test),
        notices=[
            *notices.data_notices(session.dataset, session.synthetic),
            *notices.result_notices(result, test.photos),
            *notices.search_notices(space, trial, history),
        ],
        export_gap=gap,
        data=records.data_summary(session.root, session.dataset),
        settings=session.folder.settings,
        versions=records.versions(),
        importance=importance(space, same_network),
        cuts=records.cuts(studies),
        spent=records.spent(history),
        trials=records.trial_rows(outcomes, list(space.axes)),
    )
    run = Run(path, summary)
    records.write_trials(path / "trials.csv", outcomes, summary.trials, summary.winner_number)
    records.write_predictions(path / PREDICTIONS_FILE, card, [val, test])
    write_report(run.report, summary, test.photos, test.scores, study_section)
    write_json(path / SUMMARY_FILE, summary)
    session.runner.keep_only(
        [t for candidate in ranked(candidates)[:BEST_FEW] for t in candidate.trials]
    )
    return run


def _describe(dataset: Dataset) -> None:
    for file in dataset.set_aside[:_SET_ASIDE_SHOWN]:
        log.warning("Set aside %s: %s", file.name, file.reason)
    if len(dataset.set_aside) > _SET_ASIDE_SHOWN:
        log.warning(
            "Set aside %d more. The report lists them.", len(dataset.set_aside) - _SET_ASIDE_SHOWN
        )
    for positive, kind in ((True, "With a handgun"), (False, "Without")):
        count = sum(photo.positive == positive for photo in dataset.photos)
        log.info(
            "%s: %d photos in %s",
            kind,
            count,
            ", ".join(records.class_folders(dataset.photos, positive=positive)),
        )


def _operating_points(val: Scored, test: Scored) -> list[OperatingPoint]:
    negatives = val.scores[~val.labels]
    points = []
    for target in _FALSE_ALARM_TARGETS:
        if target * len(negatives) >= 1:
            threshold = threshold_for(target, negatives)
            rates = measure(test, threshold).rates
            points.append(
                OperatingPoint(
                    target=target,
                    threshold=threshold,
                    recall=rates["recall"],
                    false_alarms=rates["false_alarm_rate"],
                )
            )
    return points


def _small_gun_recall(test: Scored) -> Rate | None:
    """Over the handgun photos whose largest box is small."""
    found = []
    for photo, score in zip(test.photos, test.scores.tolist(), strict=True):
        try:
            rows = read_boxes(photo.path) if photo.positive else None
        except (
            GunspotError
        ) as error:  # A classifier needs no boxes, so a bad file must not stop it.
            log.warning("%s Its photo is left out of the recall on small guns.", error)
            continue
        if rows and max(row.box.area for row in rows) < _SMALL_GUN:
            found.append(score >= THRESHOLD)
    return Rate(sum(found), len(found)) if found else None
