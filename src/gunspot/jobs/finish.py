"""After the search: choose the winner, score it once on the test split, export it, and report."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from gunspot.base.errors import GunspotError
from gunspot.base.progress import log
from gunspot.jobs import notices, records
from gunspot.jobs.run_folder import Run, write_json
from gunspot.jobs.session import Session
from gunspot.jobs.workbench import Scored
from gunspot.media.boxes import read_boxes
from gunspot.metrics.curves import threshold_for
from gunspot.metrics.evaluation import Evaluation, evaluate_scores
from gunspot.metrics.rates import Rate
from gunspot.models.export import Classifier, export_model
from gunspot.models.spec import NetworkSpec
from gunspot.models.tail import Tail
from gunspot.report.run_report import write_report
from gunspot.report.summary import PREDICTIONS_FILE, SUMMARY_FILE, OperatingPoint, Summary
from gunspot.runtime.card import METADATA_KEY, MODEL_FILE, ModelCard
from gunspot.search.checkpoints import save_weights
from gunspot.search.importance import importance
from gunspot.search.outcomes import Candidate, Outcome, ranked
from gunspot.search.paper import Study
from gunspot.search.runner import BEST_FEW
from gunspot.search.space import Space
from gunspot.train.trial import Trial

THRESHOLD = 0.5
_FALSE_ALARM_TARGETS = (0.05, 0.01, 0.001)
_SMALL_GUN = 0.05
_PHOTOS_CHECKED = 8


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
    *,
    synthetic: bool = False,
    study_section: dict[str, Any] | None = None,
) -> Run:
    path, bench, history = session.folder.path, session.bench, session.runner.history
    winner = choose(candidates)
    trial = winner.trial
    tail = bench.trained_tail(trial, session.runner.weights(trial))
    val, test = (bench.score(tail, split, bench.inputs(trial, split)) for split in ("val", "test"))

    log.info("Exporting the winner and writing the report")
    card, gap = _export(session, trial, tail, val, synthetic)

    outcomes = records.furthest(history)
    same_network = [
        o
        for o in history
        if len(studies) < 2 or o.trial.part(NetworkSpec) == trial.part(NetworkSpec)
    ]
    result = measure(test)
    summary = Summary(
        command=session.folder.command,
        synthetic=synthetic,
        strategy=strategy,
        test=result,
        validation=measure(val),
        winner=trial.model_dump(exclude=set(trial.unused)) | {"size": card.preprocessing.size},
        winner_number=[outcome.trial.key for outcome in outcomes].index(trial.key),
        epoch=winner.curves.best_epoch,
        operating_points=_operating_points(val, test),
        small_gun_recall=_small_gun_recall(test),
        notices=[
            *notices.data_notices(session.dataset, synthetic),
            *notices.result_notices(result, test.photos),
            *notices.search_notices(space, trial, history),
        ],
        export_gap=gap,
        data=records.data_summary(session.dataset),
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


def _export(
    session: Session, trial: Trial, tail: Tail, val: Scored, synthetic: bool
) -> tuple[ModelCard, float]:
    """Write the model and its weights. Returns its card, and how far it is from PyTorch."""
    network = session.bench.network(trial.part(NetworkSpec))
    classifier = Classifier(network, tail)
    card = ModelCard(
        records.class_folders(session.dataset.photos, positive=True),
        records.class_folders(session.dataset.photos, positive=False),
        THRESHOLD,
        network.preprocessing,
        trial.backbone,
        synthetic,
    )
    # The least certain photos, since a sure score hides a wrong logit.
    unsure = np.argsort(np.abs(val.scores - THRESHOLD))[:_PHOTOS_CHECKED]
    gap = export_model(
        classifier,
        card,
        session.folder.path / MODEL_FILE,
        [val.photos[i].path for i in unsure],
        val.scores[unsure],
    )
    save_weights(
        session.folder.path / "weights.safetensors",
        classifier.weights(),
        {METADATA_KEY: card.to_json(), "trial": trial.model_dump_json()},
    )
    return card, gap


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
        # A classifier needs no boxes, so a bad file must not stop it.
        try:
            rows = read_boxes(photo.path) if photo.positive else None
        except GunspotError as error:
            log.warning("%s Its photo is left out of the recall on small guns.", error)
            continue
        if rows and max(row.box.area for row in rows) < _SMALL_GUN:
            found.append(score >= THRESHOLD)
    return Rate(sum(found), len(found)) if found else None
