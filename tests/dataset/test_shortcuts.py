from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from gunspot.dataset.scan import Scanned
from gunspot.dataset.shortcuts import find_shortcuts

PLAIN = Scanned(Path("photo.jpg"), "", 1, (256, 256), "JPEG", 75, 20.0, 50.0, np.zeros(0))


def check(handguns, others, groups=None):
    """Each photo is given by the fields in which it differs from `PLAIN`."""
    fields = handguns + others
    digests = np.random.default_rng(0).permutation(len(fields))
    scans = [replace(PLAIN, digest=str(d), **own) for d, own in zip(digests, fields, strict=True)]
    positive = [True] * len(handguns) + [False] * len(others)
    found = find_shortcuts(scans, positive, groups or range(len(scans)))
    return {shortcut.feature: shortcut for shortcut in found}


def sharpness(values):
    return [{"sharpness": value} for value in values]


@pytest.mark.parametrize(
    ("feature", "fields", "shown"),
    [
        ("size", {"size": (512, 512)}, "512 x 512"),
        ("aspect ratio", {"size": (512, 128)}, "4.00:1"),
        ("JPEG quality", {"jpeg_quality": 95}, "95"),
        ("file format", {"format": "PNG", "jpeg_quality": None}, "PNG"),
        ("sharpness", {"sharpness": 3.0}, "3.0"),
    ],
)
def test_a_trait_that_gives_the_label_away_is_severe_and_first(feature, fields, shown):
    first, *rest = check([fields] * 30, [{}] * 600).values()
    assert (first.feature, first.severity, first.accuracy, first.auc) == (feature, "severe", 1, 1)
    assert f"{shown} with a handgun" in first.message
    assert {(other.severity, other.accuracy) for other in rest} == {("none", 0.5)}


def test_one_value_between_those_of_the_other_class_is_seen():
    shapes = [{"size": (side, 300)} for side in (*range(150, 250), *range(400, 500))]
    assert check(shapes, [{}] * 200)["aspect ratio"].severity == "severe"


def test_overlapping_classes_score_as_theory_says():
    rng = np.random.default_rng(0)
    found = check(sharpness(rng.normal(1.2, 1, 1000)), sharpness(rng.normal(0, 1, 3000)))
    assert found["sharpness"].severity == "notable"
    assert found["sharpness"].accuracy == pytest.approx(0.726, abs=0.03)
    assert found["sharpness"].auc == pytest.approx(0.802, abs=0.03)


@pytest.mark.parametrize("counts", [(1, 1), (3, 3), (6, 6), (12, 12), (4, 200), (40, 40)])
def test_chance_raises_no_alarm(counts):
    rng = np.random.default_rng(0)
    for _ in range(25):
        found = check(*(sharpness(rng.random(count)) for count in counts))
        assert found["sharpness"].severity == "none"


def test_copies_are_no_new_evidence():
    groups = [photo // 50 for photo in range(200)]
    found = check(sharpness([3] * 100), sharpness([30] * 100), groups)["sharpness"]
    assert (found.accuracy, found.severity) == (1, "none")
    assert "luck" in found.message


def test_a_group_cannot_vouch_for_itself():
    values = np.random.default_rng(0).random(40).repeat(20)
    groups = [photo // 20 for photo in range(800)]
    found = check(sharpness(values[:400]), sharpness(values[400:]), groups)
    assert found["sharpness"].accuracy < 0.7


def test_one_class_has_no_shortcuts():
    assert check([{}] * 5, []) == {}
