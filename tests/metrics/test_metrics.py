"""Each figure against scikit-learn, SciPy, or the numbers worked out for the paper."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from sklearn import metrics as reference

from gunspot.metrics.curves import auc, precision_recall_curve, roc_curve, threshold_for
from gunspot.metrics.evaluation import evaluate_scores
from gunspot.metrics.paired import holm, mcnemar, mean_interval
from gunspot.metrics.rates import Rate

seeded = settings(derandomize=True, deadline=None, max_examples=40)


def test_the_papers_best_model():
    labels = np.repeat([True, True, False, False], [406, 44, 9, 441])
    scores = np.repeat([0.9, 0.1, 0.5, 0.1], [406, 44, 9, 441])
    result = evaluate_scores(labels, scores, 0.5, ["gun" if label else "other" for label in labels])
    assert (result.tp, result.fn, result.fp, result.tn) == (406, 44, 9, 441)
    assert (result.accuracy, result.precision, result.recall) == pytest.approx(
        (0.9411, 0.9783, 0.9022), abs=5e-5
    )
    assert result.intervals["accuracy"] == pytest.approx((0.9238, 0.9547), abs=5e-5)
    assert result.precision_at_prevalence["0.01"].value == pytest.approx(0.313, abs=5e-4)
    assert result.errors_by_folder == {"gun": Rate(44, 450), "other": Rate(9, 450)}


def test_undefined_figures_are_none():
    result = evaluate_scores(np.array([False]), np.array([0.1]), 0.5, ["knife"])
    assert (result.accuracy, result.precision, result.recall, result.auc) == (1, None, None, None)


@seeded
@given(st.integers(0, 50), st.integers(0, 50))
def test_wilson(hits, misses):
    if hits + misses:
        expected = stats.binomtest(hits, hits + misses).proportion_ci(method="wilson")
        assert Rate(hits, hits + misses).interval == pytest.approx(expected)


@seeded
@given(st.lists(st.tuples(st.booleans(), st.integers(0, 9)), max_size=40))
def test_curves_with_ties(pairs):
    labels, scores = map(np.array, zip((True, 5), (False, 5), *pairs, strict=True))
    scores = scores / 10
    area = auc(labels, scores)
    assert area.value == pytest.approx(reference.roc_auc_score(labels, scores))
    assert area.low - 1e-12 <= area.value <= area.high + 1e-12
    np.testing.assert_allclose(
        roc_curve(labels, scores), reference.roc_curve(labels, scores, drop_intermediate=False)[:2]
    )
    precision, recall, _ = reference.precision_recall_curve(labels, scores)
    np.testing.assert_allclose(
        precision_recall_curve(labels, scores), (recall[-2::-1], precision[-2::-1])
    )


def test_the_auc_interval_covers_the_truth():
    random, labels = np.random.default_rng(0), np.arange(120) < 60
    areas = [auc(labels, random.normal(2 * labels)) for _ in range(500)]
    truth = stats.norm.cdf(2 / np.sqrt(2))
    assert 0.92 < np.mean([area.low < truth < area.high for area in areas]) < 0.98


def test_a_threshold_allows_just_the_rate_asked_for():
    negatives = np.linspace(0, 1, 300)
    assert (negatives >= threshold_for(0.01, negatives)).sum() == 2
    assert (np.ones(300) >= threshold_for(0.01, np.ones(300))).sum() == 0


def test_paired_tests():
    first = np.repeat([True, False, True], [12, 3, 85])
    second = np.repeat([False, True, True], [12, 3, 85])
    test = mcnemar(first, second)
    assert test.p_value == pytest.approx(stats.binomtest(12, 15).pvalue)
    assert 0 < test.difference.low < test.difference.value == 0.09
    assert mcnemar(first, first).p_value == 1
    assert holm([0.04, 0.01, 0.03]) == pytest.approx([0.06, 0.03, 0.06])
    assert mean_interval([1, 2, 4]).low == pytest.approx(
        stats.ttest_1samp([1, 2, 4], 0).confidence_interval().low
    )
