"""Runs as released versions wrote them. Never change or remake these folders.

A `format-` folder is a tiny `reproduce` of the demo set on the tests' small network,
without its report, tables, figures and checkpoints.
"""

import shutil
from pathlib import Path

import detector_samples  # noqa: F401  It registers the stored detector's backbone.
import pytest
from safetensors.torch import load_file
from samples import rows

import gunspot
from gunspot.jobs.run_folder import Plan, open_run, read_json
from gunspot.report.claims import judge_claims
from gunspot.report.study import Reproduction
from gunspot.search.journal import Journal
from gunspot.watching.labelling import Labelling
from gunspot.watching.store import Store

RUNS = sorted(Path(__file__).parent.glob("format-*"))


@pytest.mark.parametrize("folder", RUNS, ids=lambda folder: folder.name)
def test_a_stored_run_opens_whole(folder, tmp_path):
    summary = open_run(folder).summary
    assert set(read_json(folder / "plan.json", Plan).splits) == {
        row["sha256"] for row in rows(folder / "split.csv")
    }
    assert len(judge_claims(read_json(folder / "study.json", Reproduction))) == 12
    assert gunspot.compare(folder, folder).pairs[0].photos == summary.test.rates["accuracy"].total
    assert "tail.heads.weights.0" in load_file(folder / "weights.safetensors")

    # The keys must not move, or a resumed run would train everything again.
    (tmp_path / "journal.log").write_bytes((folder / "journal.log").read_bytes())
    outcomes = Journal(tmp_path / "journal.log", {}).outcomes
    assert {o.trial.changed(seed=0).key for o in outcomes} == {
        t.configuration for t in summary.trials
    }

    (photo,) = folder.glob("*.jpg")
    (stored,) = (
        row for row in rows(folder / "predictions.csv") if row["path"] == f"handgun/{photo.name}"
    )
    (found,) = gunspot.predict(photo, folder)
    assert (found.label, found.score) == (
        stored["predicted"],
        pytest.approx(float(stored["score"]), abs=1e-3),
    )


@pytest.mark.parametrize("version", [2, 3])
def test_a_stored_detector_runs_and_trains_on(frames, tmp_path, version):
    folder = Path(__file__).with_name(f"detector-format-{version}")
    assert open_run(folder).summary.test_boxes["frames"].ap50 > 0.7
    stored = next(row for row in rows(folder / "predictions.csv") if row["label"] == "handgun")
    (found,) = gunspot.predict(folder / "frame.png", folder)
    assert found.score == pytest.approx(float(stored["score"]), abs=1e-3)
    space = {"scenes": 8, "epochs": 1, "learning_rate": 1e-6}
    run = gunspot.tune(frames, tmp_path, task="detect", start_from=folder, space=space)
    assert run.summary.test_boxes["frames"].ap50 > 0.5


def test_a_stored_site_opens_whole(tmp_path):
    store = Store(shutil.copytree(Path(__file__).with_name("site-format-1"), tmp_path / "site"))
    (event,) = store.events()
    assert (event.camera, event.verdict, event.has_clip) == ("door", "true", True)
    files = store.snapshot(event.id), store.frame(event.id, event.snapshot.frame_time)
    assert all(path.is_file() for path in (*files, store.clip(event.id)))
    assert store.waiting("mqtt", 0)[1].after.id == event.id
    assert (store.mutes()[0].box, store.threshold("digest", "door")) == ((0.1, 0.2, 0.3, 0.4), 0.75)
    assert Labelling(store).counts() == (1, 0)
