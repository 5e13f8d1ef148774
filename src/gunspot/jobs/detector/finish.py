"""After a detector's search: export it, set its thresholds, score it once, and report."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx

from gunspot.base.files import write_bytes
from gunspot.base.progress import log
from gunspot.dataset.photos import Photo, indices_by_source
from gunspot.jobs import notices, records
from gunspot.jobs.detector.adapting import PREVIOUS_FILE, REFUSED_FILE, adaptation_notices, judge
from gunspot.jobs.detector.bench import SceneBench
from gunspot.jobs.detector.origin import Origin
from gunspot.jobs.detector.whole_photo import with_whole_photo
from gunspot.jobs.finish import WEIGHTS_FILE, Searched, measure, summarize, write_tables
from gunspot.jobs.run_folder import Run, write_json
from gunspot.jobs.session import Session
from gunspot.jobs.settings import Aim
from gunspot.jobs.threshold import EVEN_ODDS, aim_notices, choose_threshold
from gunspot.jobs.workbench import Scored, labels_of
from gunspot.media.classes import Split
from gunspot.media.preprocess import Preprocessing
from gunspot.metrics.calibration import fit_blend
from gunspot.metrics.curves import threshold_for
from gunspot.metrics.detection import BoxEvaluation, evaluate_boxes, found_box_scores
from gunspot.models.dense import detector_tail
from gunspot.models.detector_file import detector_graph, load_detector
from gunspot.models.export import with_card
from gunspot.models.spec import HeadShape, NetworkSpec
from gunspot.report.detector_report import write_detector_report
from gunspot.report.summary import SUMMARY_FILE
from gunspot.runtime.card import METADATA_KEY, MODEL_FILE, BoxSettings, ModelCard, box_odds
from gunspot.runtime.evaluate import Examined, examine
from gunspot.runtime.model import Model
from gunspot.runtime.pyramid import LEAST_SCORE, SCENE_SIDE
from gunspot.search.checkpoints import save_weights
from gunspot.search.importance import importance
from gunspot.train.trial import Trial

_EMPTY_PHOTOS_FLAGGED = 0.006
"""To stay under 1%, since a few hundred validation photos set it only roughly."""
_FALSE_BOXES_PER_FRAME = 0.05
_FEWEST_EMPTY = 100
_CHECKED_SIDE = 2 * SCENE_SIDE


def finish_detector(
    session: Session[SceneBench], searched: Searched, aim: Aim, origin: Origin | None
) -> Run:
    path, history, winner = session.folder.path, session.runner.history, searched.choice.screen
    val, test = session.bench.splits["val"], session.bench.splits["test"]
    log.info("Exporting the winner and searching the held-out photos")
    draft, gap = _export(session, searched)
    on_val = _examine(draft, val)
    least, adaptation = _box_threshold(aim, val, on_val), None
    if origin and origin.is_detector:
        old, old_on_val = origin.model, _examine(origin.model, val)
        may_lower = not (aim.max_false_alarms or aim.min_recall)
        adaptation = judge(
            val, old_on_val, old.card.box_threshold, on_val, least, may_lower=may_lower
        )
        least = adaptation.threshold
        write_bytes(path / PREVIOUS_FILE, old.graph)
    card = _calibrated(draft, least, aim, session.bench.splits, on_val)
    model = Model(with_card(onnx.load_from_string(draft.graph), card.to_json()), draft.path)
    if adaptation and not adaptation.accepted:
        write_bytes(path / REFUSED_FILE, model.graph)
        model, card, on_val = old, old.card, old_on_val
    _write_model(path, model, winner.trial)
    on_test = _examine(model, test)

    scored = [Scored(val, on_val.photo_scores(card)), Scored(test, on_test.photo_scores(card))]
    outcomes = records.furthest(history)
    rows = records.trial_rows(outcomes, list(searched.space.axes), lambda _: False)
    if adaptation:  # No backbone was downloaded for it, but its weights were not random.
        rows = [row.model_copy(update={"network": card.backbone}) for row in rows]
    summary = summarize(
        session,
        searched,
        synthetic=False,
        test=measure(scored[1], card.threshold),
        validation=measure(scored[0], card.threshold),
        test_boxes=_by_source(test, on_test, card.box_threshold),
        validation_boxes=_by_source(val, on_val, card.box_threshold),
        adaptation=adaptation,
        winner=winner.trial.model_dump(exclude=set(winner.trial.unused)),
        operating_points=[],
        small_gun_recall=None,
        notices=[
            *(adaptation_notices(adaptation, session.dataset.photos) if adaptation else ()),
            *notices.detector_notices(session.dataset),
            *aim_notices(aim, session.dataset.photos),
            *notices.time_notices(session.deadline),
            *notices.search_notices(searched.space, winner.trial, history),
        ],
        export_gap=gap,
        importance=importance(searched.space, history),
        spent=records.spent(history),
        trials=rows,
    )
    run = Run(path, summary)
    write_tables(session, summary, card, scored)
    write_detector_report(run.report, summary, test, on_test)
    write_json(path / SUMMARY_FILE, summary)
    session.runner.keep_only([winner.trial])
    return run


def _export(session: Session[SceneBench], searched: Searched) -> tuple[Model, float]:
    """The model without its thresholds, and how far it is from PyTorch."""
    trial, photos = searched.choice.screen.trial, session.dataset.photos
    weights, shape = session.runner.weights(trial), trial.part(HeadShape)
    session.bench.release()
    tail = detector_tail(trial.part(NetworkSpec), shape, trial.seed)
    tail.load_weights(0, weights)
    boxed = next(photo for photo in session.bench.splits["val"] if photo.boxes)
    pixels = Preprocessing(_CHECKED_SIDE).pixels(boxed.path)[None]
    graph, gap = detector_graph(tail, trial.backbone, shape, pixels)
    card = ModelCard(
        records.class_folders(photos, positive=True),
        records.class_folders(photos, positive=False),
        EVEN_ODDS,
        Preprocessing(SCENE_SIDE),
        trial.backbone,
        boxes=BoxSettings(LEAST_SCORE, second_look=True),
    )
    return Model(with_card(graph, card.to_json()), session.folder.path / MODEL_FILE), gap


def _write_model(folder: Path, model: Model, trial: Trial) -> None:
    write_bytes(folder / MODEL_FILE, model.graph)
    own = load_detector(model.graph, model.path).weights_of(0)
    save_weights(
        folder / WEIGHTS_FILE,
        {f"tail.{name}": value for name, value in own.items()},
        {METADATA_KEY: model.card.to_json(), "trial": trial.model_dump_json()},
    )


def _examine(model: Model, photos: list[Photo]) -> Examined:
    return examine(model, [photo.path for photo in photos], [photo.boxes for photo in photos])


def _box_threshold(aim: Aim, photos: list[Photo], seen: Examined) -> float:
    if (aim.max_false_alarms and not labels_of(photos).all()) or aim.min_recall:
        return max(choose_threshold(aim, Scored(photos, seen.best_scores)), LEAST_SCORE)
    return max(*_usual_thresholds(photos, seen), LEAST_SCORE)


def _calibrated(
    draft: Model, least: float, aim: Aim, splits: Mapping[Split, list[Photo]], seen: Examined
) -> ModelCard:
    labels, best = labels_of(splits["val"]), seen.best_scores
    boxes = BoxSettings(least, second_look=True)
    if not labels.all():
        odds = np.array([box_odds(score) for score in best])
        blend = fit_blend([odds], labels, [1.0], share=labels.mean(), shift=True)
        boxes = replace(boxes, weight=blend.weights[0], shift=blend.shift)
    card = replace(draft.card, boxes=boxes)
    # With a wish, or with nothing to calibrate on, `predict` alarms where `detect` draws a box.
    if aim.max_false_alarms or aim.min_recall or labels.all():
        return replace(card, threshold=boxes.photo_score(boxes.threshold))
    return with_whole_photo(card, draft, splits["train"], splits["val"], seen)


def _usual_thresholds(photos: list[Photo], seen: Examined) -> list[float]:
    """One that leaves empty photos alone, and one that keeps false boxes in frames rare."""
    empty = seen.best_scores[~labels_of(photos)]
    found = [threshold_for(_EMPTY_PHOTOS_FLAGGED, empty)] if len(empty) else []
    frames = [i for i, photo in enumerate(photos) if photo.frame or len(empty) < _FEWEST_EMPTY]
    if frames:
        part = seen.part(frames)
        false = np.append(found_box_scores(part.truth, part.found)[1], 0)
        allowed = min(int(_FALSE_BOXES_PER_FRAME * len(frames)), len(false) - 1)
        found.append(float(np.nextafter(false[allowed], np.inf)))
    return found


def _by_source(
    photos: Sequence[Photo], seen: Examined, threshold: float
) -> dict[str, BoxEvaluation]:
    results = {}
    for source, own in indices_by_source(photos).items():
        part, groups = seen.part(own), [photos[index].group for index in own]
        results[source] = evaluate_boxes(part.truth, part.found, threshold, groups)
    return results
