"""After the search: score the winner once on the test split, export it, and report."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from gunspot.base.errors import GunspotError
from gunspot.base.progress import log
from gunspot.jobs import notices, records
from gunspot.jobs.run_folder import Run, write_json
from gunspot.jobs.session import Session
from gunspot.jobs.settings import Aim
from gunspot.jobs.threshold import EVEN_ODDS, aim_notices, choose_threshold
from gunspot.jobs.winner import Choice, Winner
from gunspot.jobs.workbench import Scored, Workbench
from gunspot.media.boxes import read_boxes
from gunspot.metrics.calibration import calibration_error
from gunspot.metrics.curves import threshold_for
from gunspot.metrics.evaluation import Evaluation, evaluate_scores
from gunspot.metrics.rates import Rate
from gunspot.models.export import export_model
from gunspot.models.spec import NetworkSpec
from gunspot.models.tail import to_stored
from gunspot.report.run_report import write_report
from gunspot.report.summary import (
    PREDICTIONS_FILE,
    SUMMARY_FILE,
    Member,
    Notice,
    OperatingPoint,
    Summary,
)
from gunspot.runtime.card import METADATA_KEY, MODEL_FILE, ModelCard
from gunspot.runtime.model import Model
from gunspot.search.checkpoints import save_weights
from gunspot.search.importance import importance
from gunspot.search.outcomes import Candidate, ranked
from gunspot.search.paper import Study
from gunspot.search.runner import BEST_FEW
from gunspot.search.space import Space

WEIGHTS_FILE = "weights.safetensors"
_FALSE_ALARM_TARGETS = (0.05, 0.01, 0.001)
_SMALL_GUN = 0.05
_PHOTOS_CHECKED = 4


@dataclass(frozen=True)
class Searched:
    strategy: str
    space: Space
    choice: Choice
    candidates: Sequence[Candidate]
    studies: Sequence[Study] = ()
    by_user: bool = True
    """The user chose the space, and so can widen it."""


def measure(scored: Scored, threshold: float = EVEN_ODDS) -> Evaluation:
    return evaluate_scores(
        scored.labels, scored.scores, threshold, [photo.folder for photo in scored.photos]
    )


def finish(
    session: Session[Workbench],
    searched: Searched,
    aim: Aim | None = None,
    *,
    synthetic: bool = False,
    told: Sequence[Notice] = (),
    study_section: dict[str, Any] | None = None,
) -> Run:
    path, history, choice = session.folder.path, session.runner.history, searched.choice
    winner, lead, aim = Winner(session.bench, session.runner, choice), choice.lead, aim or Aim()
    val = winner.validation
    threshold = choose_threshold(aim, val)
    test = winner.score(session.bench.splits["test"])

    log.info("Exporting the winner and writing the report")
    model, gap = _export(session, winner, threshold, synthetic)

    outcomes = records.furthest(history)
    numbers = {outcome.trial.key: number for number, outcome in enumerate(outcomes)}
    one_network = len(searched.studies) > 1 or bool(choice.experts)
    comparable = [
        o
        for o in history
        if o.trial.sample == lead.trial.sample
        and (not one_network or o.trial.part(NetworkSpec) == lead.trial.part(NetworkSpec))
    ]
    networks = [session.bench.network(o.trial.part(NetworkSpec)) for o in choice.members]
    result = measure(test, threshold)
    summary = summarize(
        session,
        searched,
        synthetic=synthetic,
        test=result,
        validation=measure(val, threshold),
        winner=lead.trial.model_dump(exclude=set(lead.trial.unused))
        | {"size": networks[choice.members.index(lead)].size},
        members=[
            Member(trial=numbers[o.trial.key], size=network.size, weight=weight)
            for o, network, weight in zip(choice.members, networks, winner.say, strict=True)
        ],
        asked_share=winner.asked,
        calibration_error=calibration_error(test.labels, test.scores),
        operating_points=_operating_points(val, test),
        small_gun_recall=_small_gun_recall(test, threshold),
        notices=[
            *told,
            *notices.data_notices(session.dataset, synthetic),
            *notices.result_notices(result, test.photos),
            *aim_notices(aim, session.dataset.photos),
            *notices.time_notices(session.deadline),
            *notices.search_notices(
                searched.space if searched.by_user else None, lead.trial, history
            ),
        ],
        export_gap=gap,
        importance=importance(searched.space, comparable) if searched.by_user else {},
        spent=records.spent(history, session.bench.is_whole),
        trials=records.trial_rows(outcomes, list(searched.space.axes), session.bench.is_narrowed),
    )
    run = Run(path, summary)
    write_tables(session, summary, model.card, [val, test])
    write_report(run.report, summary, test.photos, test.scores, model, study_section)
    write_json(path / SUMMARY_FILE, summary)
    best_few = [t for candidate in ranked(searched.candidates)[:BEST_FEW] for t in candidate.trials]
    session.runner.keep_only([*best_few, *(outcome.trial for outcome in choice.members)])
    return run


def summarize(session: Session[Any], searched: Searched, **own: Any) -> Summary:
    """`own` are the fields that differ between a classifier and a detector."""
    lead, outcomes = searched.choice.lead, records.furthest(session.runner.history)
    return Summary(
        command=session.folder.command,
        strategy=searched.strategy,
        winner_number=[outcome.trial.key for outcome in outcomes].index(lead.trial.key),
        epoch=lead.curves.best_epoch,
        data=records.data_summary(session.dataset),
        settings=session.folder.settings,
        versions=records.versions(),
        cuts=records.cuts(searched.studies),
        **own,
    )


def write_tables(
    session: Session[Any], summary: Summary, card: ModelCard, scored: Sequence[Scored]
) -> None:
    path, outcomes = session.folder.path, records.furthest(session.runner.history)
    records.write_trials(path / "trials.csv", outcomes, summary.trials, summary.winner_number)
    records.write_predictions(path / PREDICTIONS_FILE, card, scored)


def _export(
    session: Session[Workbench], winner: Winner, threshold: float, synthetic: bool
) -> tuple[Model, float]:
    """Write the model and its weights. Returns it, and how far it is from PyTorch."""
    screen, experts = winner.modules()
    trials, val = [outcome.trial for outcome in winner.choice.members], winner.validation
    card = ModelCard(
        records.class_folders(session.dataset.photos, positive=True),
        records.class_folders(session.dataset.photos, positive=False),
        threshold,
        session.bench.network(trials[0].part(NetworkSpec)).preprocessing,
        " + ".join(trial.backbone for trial in trials),
        synthetic,
    )
    # The least certain photos, since a sure score hides a wrong logit.
    doubt = np.where(winner.clear_of_margin, np.abs(val.scores - EVEN_ODDS), np.inf)
    unsure = np.argsort(doubt)[:_PHOTOS_CHECKED]
    exported = export_model(
        screen,
        experts,
        card,
        session.folder.path / MODEL_FILE,
        [val.photos[i].path for i in unsure],
        val.scores[unsure],
    )
    weights = screen.member.weights()
    if experts:
        stored = experts.members.state_dict(prefix="experts.")
        weights |= {name: to_stored(value) for name, value in stored.items()}
    metadata = {
        METADATA_KEY: card.to_json(),
        "trial": trials[0].model_dump_json(),
        "experts": json.dumps([trial.model_dump() for trial in trials[1:]]),
    }
    save_weights(session.folder.path / WEIGHTS_FILE, weights, metadata)
    return exported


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


def _small_gun_recall(test: Scored, threshold: float) -> Rate | None:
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
            found.append(score >= threshold)
    return Rate(sum(found), len(found)) if found else None
