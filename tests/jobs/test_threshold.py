import numpy as np
import pytest
from samples import QUICK, rows

import gunspot
from gunspot.jobs.settings import TuneSettings, gather
from gunspot.metrics.calibration import calibration_error, fit_blend
from gunspot.metrics.curves import threshold_for, threshold_for_recall


def test_thresholds_keep_their_promise_on_new_photos():
    draws = np.random.default_rng(0).random((4000, 150))
    false_alarms = np.mean([1 - threshold_for(0.02, scores) for scores in draws])
    recall = np.mean([1 - threshold_for_recall(0.95, scores) for scores in draws])
    assert 0.015 < false_alarms < 0.0205
    assert 0.9495 < recall < 0.96


@pytest.mark.parametrize("share", [0.5, 0.1])
def test_calibration_undoes_overconfidence_whatever_the_balance(share):
    random = np.random.default_rng(0)
    labels = random.random(20_000) < share
    true_odds = 2 * random.normal(np.where(labels, 1, -1))
    raw = 3 * true_odds + 1.5
    blend = fit_blend([raw], labels, [1.0], share=labels.mean(), shift=True)
    assert (*blend.weights, blend.shift) == pytest.approx((1 / 3, -0.5), abs=0.05)
    before, after = (calibration_error(labels, 1 / (1 + np.exp(-z))) for z in (raw, blend([raw])))
    assert after < 0.015 < 0.05 < before
    assert fit_blend([raw], labels, [1.0], share=labels.mean(), shift=False).shift == 0


def test_a_useless_member_gets_no_say():
    random = np.random.default_rng(0)
    labels = np.arange(2000) % 2 == 0
    odds = [2 * random.normal(np.where(labels, 1, -1)), 3 * random.normal(size=2000)]
    weights = fit_blend(odds, labels, [0.5, 0.5], share=0.5, shift=True).weights
    assert weights == pytest.approx((1, 0), abs=0.1)


@pytest.mark.parametrize(
    ("aim", "kind"), [("max_false_alarms", "no_handgun"), ("min_recall", "handgun")]
)
def test_the_threshold_rides_in_the_model_and_too_little_data_is_said(
    labelled_photos, tmp_path, aim, kind
):
    wish = {aim: "0.1%" if kind == "no_handgun" else 0.999}
    run = gunspot.tune(labelled_photos, tmp_path, space=QUICK, **wish)
    val = [
        r for r in rows(tmp_path / "predictions.csv") if (r["split"], r["label"]) == ("val", kind)
    ]
    edge = (max if kind == "no_handgun" else min)(float(row["score"]) for row in val)
    assert gunspot.load(run).card.threshold == run.summary.test.threshold == pytest.approx(edge)
    assert {row["predicted"] for row in val} == {kind}
    (notice,) = (notice.text for notice in run.summary.notices if "to support" in notice.text)
    assert "2,995" in notice
    assert "there are 6" in notice


@pytest.mark.parametrize("typed", [0.015, "0.015", "0,015", "1.5%", " 1,5 % "])
def test_rates_as_people_type_them(typed):
    assert gather(TuneSettings, None, {"max_false_alarms": typed}).max_false_alarms == 0.015


@pytest.mark.parametrize("typed", [90, "90", "90s", "1.5m", "1,5 min", "0.025h"])
def test_times_as_people_type_them(typed):
    assert gather(TuneSettings, None, {"time_limit": typed}).time_limit == 90


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"min_recall": "99"}, "percentage, such as 1%"),
        ({"max_false_alarms": 0}, "between 0 and 1"),
        ({"max_false_alarms": "few"}, "not a number"),
        ({"max_false_alarms": 0.1, "min_recall": 0.9}, "not both"),
        ({"time_limit": "1:30"}, "such as 90s"),
        ({"time_limit": 0}, "greater than 0"),
    ],
)
def test_unclear_wishes_are_refused(given, message):
    with pytest.raises(gunspot.UsageError, match=message):
        gather(TuneSettings, None, given)
