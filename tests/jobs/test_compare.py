import json

import pytest
from samples import QUICK, run_gunspot, write_photos
from scipy.stats import binomtest

import gunspot
from gunspot import GunspotError, UsageError


@pytest.fixture(scope="module")
def untrained(labelled_photos, tmp_path_factory):
    space = QUICK | {"learning_rate": [1e-12, 1e-11]}
    return gunspot.tune(
        labelled_photos, tmp_path_factory.mktemp("weak"), strategy="halving", space=space
    )


def test_runs_and_strategies(tuned, untrained, tmp_path, page):
    comparison = gunspot.compare(tuned, untrained, out=tmp_path / "page.html")
    (pair,) = comparison.pairs
    wins, losses = pair.test.only_first, pair.test.only_second
    assert (wins - losses) / 12 == pytest.approx(
        tuned.summary.test.accuracy - untrained.summary.test.accuracy
    )
    assert pair.adjusted_p_value == pytest.approx(binomtest(wins, wins + losses).pvalue)
    grid, halving = comparison.strategies
    assert (grid.epochs, grid.reached) == (48, 1)
    assert (halving.epochs, halving.reached, halving.epochs_to_target) == (32, 0, None)
    page.goto((tmp_path / "page.html").as_uri())
    assert (
        page.get_by_alt_text("Best score over compute").evaluate("image => image.naturalWidth") > 0
    )


def test_the_command(tuned, untrained):
    lines = run_gunspot("compare", tuned.folder, untrained.folder, "--json").stdout.splitlines()
    assert [json.loads(line)["kind"] for line in lines] == ["pair", "strategy", "strategy"]
    assert "not shown" in run_gunspot("compare", tuned.folder, tuned.folder).stdout


def test_what_cannot_be_compared_is_refused(tuned, tmp_path):
    with pytest.raises(UsageError, match="not a finished run"):
        gunspot.compare(tuned, tmp_path)
    other = gunspot.tune(
        write_photos(tmp_path / "photos", 5, first=500), tmp_path / "run", space=QUICK
    )
    with pytest.raises(GunspotError, match="share no test photo"):
        gunspot.compare(tuned, other)
