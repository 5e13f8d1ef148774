import json
import shutil

import pytest
from samples import run_gunspot
from scipy.stats import chi2
from watch_samples import GUN, MODEL, clip, config

import gunspot
from gunspot import GunspotError, UsageError
from gunspot.metrics.rates import poisson_bound
from gunspot.watching import footage

TWO = "[cameras.door]\nurl = 'door/a.mp4'\n[cameras.till]\nurl = 'door/a.mp4'\n"


@pytest.mark.parametrize("count", [0, 1, 7, 900])
def test_the_bound_is_the_exact_one(count):
    assert poisson_bound(count) == pytest.approx(chi2.ppf(0.95, 2 * count + 2) / 2)


def test_little_footage_says_so_and_never_lowers_the_threshold(tmp_path):
    video = clip(tmp_path / "a.mp4", (20, None))
    copy = shutil.copy(video, tmp_path / "b.mp4")
    result = json.loads(run_gunspot("calibrate", video, copy, "--model", MODEL, "--json").stdout)
    assert result["threshold"] == result["model_threshold"]
    assert (result["seconds"], result["supported"]) == (pytest.approx(20), False)
    assert result["at_most_per_day"] == pytest.approx(2.9957 * 86_400 / 20, rel=1e-3)
    assert "cannot show 1 a day" in run_gunspot("calibrate", video, "--model", MODEL).stdout


def test_enough_footage_lowers_it(tmp_path):
    (result,) = gunspot.calibrate(clip(tmp_path / "a.mp4", (20, None)), MODEL, per_day=20_000)
    assert result.supported and result.threshold < result.model_threshold


def test_the_stored_threshold_silences_the_footage_on_its_own_camera(tmp_path):
    (tmp_path / "door").mkdir()
    clip(tmp_path / "door/a.mp4", (2, None), (2, GUN))
    site = config(tmp_path, TWO)
    (result,) = gunspot.calibrate(tmp_path / "door", config=site)
    assert (result.camera, result.false_alarms_before, result.false_alarms) == ("door", 1, 0)
    assert {change.camera for change in gunspot.watch(config=site)} == {"till"}
    assert list(gunspot.watch(config=site, threshold=result.threshold - 0.01))


def test_footage_of_an_unknown_camera_is_refused(tmp_path):
    with pytest.raises(UsageError, match="Which camera"):
        gunspot.calibrate(clip(tmp_path / "a.mp4", (1, None)), config=config(tmp_path, TWO))


def test_footage_is_searched_once_unless_the_rules_change(tmp_path, monkeypatch):
    video = clip(tmp_path / "a.mp4", (2, None), (2, GUN))
    first = gunspot.calibrate(video, config=config(tmp_path, ""))
    with monkeypatch.context() as patch:
        patch.delattr(footage, "_search")
        assert gunspot.calibrate(video, config=config(tmp_path, "")) == first
    muted = config(tmp_path, "[cameras.a]\nurl = 'a.mp4'\nzones.z = [[0.9, 0], [1, 0], [1, 0.1]]")
    (elsewhere,) = gunspot.calibrate(video, config=muted)
    assert (first[0].false_alarms_before, elsewhere.false_alarms_before) == (1, 0)


def test_a_bad_video_is_named_and_the_rest_counts(tmp_path):
    clip(tmp_path / "a.mp4", (3, None))
    (tmp_path / "b.mp4").write_text("no video")
    done = run_gunspot("calibrate", tmp_path, "--model", MODEL, "--json")
    assert done.returncode == 1 and "b.mp4: not a video" in done.stderr
    assert json.loads(done.stdout)["seconds"] == pytest.approx(3)
    with pytest.raises(GunspotError, match="not a video"):
        gunspot.calibrate(tmp_path / "b.mp4", MODEL)
