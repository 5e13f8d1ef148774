import json

import pytest
from samples import run_gunspot
from scipy.stats import chi2
from watch_samples import GUN, MODEL, clip, config

import gunspot
from gunspot import UsageError
from gunspot.metrics.rates import poisson_bound

TWO = "[cameras.door]\nurl = 'door/a.mp4'\n[cameras.till]\nurl = 'door/a.mp4'\n"


@pytest.mark.parametrize("count", [0, 1, 7, 900])
def test_the_bound_is_the_exact_one(count):
    assert poisson_bound(count) == pytest.approx(chi2.ppf(0.95, 2 * count + 2) / 2)


def test_little_footage_says_so_and_never_lowers_the_threshold(tmp_path):
    video = clip(tmp_path / "a.mp4", (20, None))
    result = json.loads(run_gunspot("calibrate", video, video, "--model", MODEL, "--json").stdout)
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
