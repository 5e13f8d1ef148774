import json
import shutil
from statistics import mean
from wsgiref.util import setup_testing_defaults

import pytest
import torch

from gunspot.base.errors import GunspotError
from gunspot.search import checkpoints, journal, paper, strategies
from gunspot.search import runner as runner_module
from gunspot.search.importance import importance
from gunspot.search.outcomes import ranked
from gunspot.search.space import PAPER_GRID, Space

FIXED = {"backbone": "any", "width": 6}
SMALL = Space.parse(
    FIXED
    | {
        "optimizer": ["adam", "sgd"],
        "learning_rate": [0.1, 0.01, 0.001],
        "batch_size": [32, 64],
        "epochs": 4,
    }
)
RANGED = Space.parse(
    FIXED
    | {
        "learning_rate": {"min": 1e-6, "max": 0.1, "log": True},
        "beta_2": [0.99, 0.999],
        "epochs": 4,
    }
)
FULL = Space.parse(FIXED | PAPER_GRID)


def phased(runner, space=SMALL, **options):
    study = paper.Study("net", space)
    paper.run_procedure([study], runner, paper.PaperOptions(**{"short_epochs": 2} | options))
    return study


SEARCHES = {
    "grid": (SMALL, lambda runner: strategies.grid(SMALL, runner)),
    "random": (RANGED, lambda runner: strategies.quasi_random(RANGED, runner, 6)),
    "bayes": (RANGED, lambda runner: strategies.bayes(RANGED, runner, 9)),
    "halving": (SMALL, lambda runner: strategies.halving(SMALL, runner, 12)),
    "paper": (SMALL, lambda runner: phased(runner).contenders),
}


def result(runner, candidates):
    weights = runner.weights(ranked(candidates)[0].best_seed.trial)
    history = [(o.trial.key, o.until, o.curves.val_loss) for o in runner.history]
    return history, {name: value.tolist() for name, value in weights.items()}


class Killed(BaseException):
    pass


@pytest.mark.parametrize("name", SEARCHES)
def test_a_search_stopped_at_any_write_ends_the_same(name, make_runner, trained, monkeypatch):
    space, search = SEARCHES[name]
    runner = make_runner(space, "straight", seeds=(0, 1))
    expected = result(runner, search(runner))
    assert len(trained) == len(set(trained))

    writes_left = [0]

    def mortal(write):
        def wrapper(*arguments, **options):
            writes_left[0] -= 1
            if writes_left[0] == 0:
                raise Killed
            return write(*arguments, **options)

        return wrapper

    monkeypatch.setattr(runner_module, "SECONDS_BETWEEN_CHECKPOINTS", 0)
    monkeypatch.setattr(checkpoints, "save_weights", mortal(checkpoints.save_weights))
    monkeypatch.setattr(journal, "create_trial", mortal(journal.create_trial))
    kills = 0
    while True:
        writes_left[0] = 2 + 3 * kills
        runner = make_runner(space, seeds=(0, 1))
        try:
            candidates = search(runner)
            break
        except Killed:
            kills += 1
    assert kills > 3
    monkeypatch.setattr(runner_module, "train", None)  # Nothing may be trained from here on.
    assert result(runner, candidates) == expected
    runner = make_runner(space, seeds=(0, 1))
    assert result(runner, search(runner)) == expected


def test_only_the_best_few_keep_weights_and_all_keep_curves(make_runner, tmp_path):
    candidates = ranked(strategies.grid(SMALL, make_runner(SMALL, seeds=(0, 1))))
    kept = {path.stem.split("-")[0] for path in (tmp_path / "run/checkpoints").iterdir()}
    assert kept == {trial.key for candidate in candidates[:3] for trial in candidate.trials}
    assert [outcome.curves.epochs for c in candidates for outcome in c.outcomes] == [4] * 24


def test_lost_weights_are_made_again(make_runner, tmp_path):
    runner = make_runner(SMALL)
    winner = ranked(strategies.grid(SMALL, runner))[0].trials[0]
    before = runner.weights(winner)
    for path in (tmp_path / "run/checkpoints").iterdir():
        path.write_bytes(b"damaged")
    torch.testing.assert_close(runner.weights(winner), before)


def test_a_diverged_trial_ranks_last(make_runner):
    space = Space.parse(FIXED | {"optimizer": "sgd", "learning_rate": [1e30, 1e-9]})
    assert [c.diverged for c in ranked(strategies.grid(space, make_runner(space)))] == [False, True]


def test_a_torn_journal_line_is_dropped_and_other_damage_is_named(make_runner, tmp_path):
    first = [candidate.rank for candidate in strategies.grid(SMALL, make_runner(SMALL))]
    path = tmp_path / "run/journal.log"
    path.write_bytes(path.read_bytes()[:-40])
    shutil.rmtree(tmp_path / "run/checkpoints")
    assert [candidate.rank for candidate in strategies.grid(SMALL, make_runner(SMALL))] == first
    assert len(journal.Journal(path, {}).outcomes) == 12
    path.write_bytes(b"damage\n" + path.read_bytes())
    with pytest.raises(GunspotError, match=r"journal\.log: the journal is damaged"):
        make_runner(SMALL)


def test_optuna_dashboard_opens_the_journal(make_runner, tmp_path):
    from optuna_dashboard import wsgi
    from optuna_dashboard._storage_url import get_storage

    strategies.grid(SMALL, make_runner(SMALL))
    request = {"PATH_INFO": "/api/studies/0"}
    setup_testing_defaults(request)
    app = wsgi(get_storage(str(tmp_path / "run/journal.log")))
    trials = json.loads(b"".join(app(request, lambda *response: None)))["trials"]
    assert [len(trial["intermediate_values"]) for trial in trials] == [4] * 12
    assert {param["name"] for param in trials[0]["params"]} == set(SMALL.axes)


def test_halving_takes_a_quarter_of_the_grid(make_runner, trained):
    finalists = strategies.halving(FULL, make_runner(FULL), 96)
    assert len(trained) <= 96 * 10 / 4
    assert {candidate.outcomes[0].curves.epochs for candidate in finalists} == {10}


def test_bayes_homes_in_and_importance_finds_the_rate(make_runner):
    runner = make_runner(RANGED)
    scores = [candidate.accuracy for candidate in strategies.bayes(RANGED, runner, 24)]
    assert len(scores) == 24
    assert mean(scores[-8:]) > mean(scores[:8])
    assert importance(RANGED, runner.history)["learning_rate"] > 0.8


def test_the_papers_procedure(make_runner, trained):
    space = Space.parse(FIXED | PAPER_GRID | {"epochs": 12})
    study = phased(make_runner(space), space, short_epochs=4, survivors=paper.PAPER_SURVIVORS)
    assert len(trained) == len(set(trained))
    assert (len(study.screen), len(study.cells)) == (8, 60)
    assert set(study.baselines) == set(study.finalists) == set(paper.PAPER_SURVIVORS)

    def at(step, *results):
        return [
            d for d in study.decisions if d.step == step and (not results or d.result in results)
        ]

    def keys(decisions):
        return {decision.trial.key for decision in decisions}

    screen_mean = mean(outcome.curves.last_accuracy for outcome in study.screen.values())
    assert {decision.bar for decision in at(2) + at(5)} == {screen_mean}
    assert len(at(4)) == 55
    for decision in at(4):
        peers = [c for c in study.cells if c.trial.learning_rate == decision.trial.learning_rate]
        assert decision.bar == mean(peer.curves.last_accuracy for peer in peers)
    for decision in study.decisions:
        assert (decision.score < decision.bar) <= (decision.result in ("cut", "carried on"))
        assert (decision.result == "kept") <= (decision.score >= decision.bar)
    assert keys(at(5)) == keys(at(4, "kept"))
    assert keys(at(8, "kept", "cut")) == keys(at(5, "kept") + at(6))
    assert keys(at(9, "kept")) == {row.trials[0].key for row in study.finalists.values()}
    assert at(6), "Adadelta is too slow to pass the cuts, and must be restored."


def test_without_named_survivors_the_screen_decides(make_runner):
    study = phased(make_runner(FULL), FULL, cut_against="own")
    passed = {d.trial.optimizer for d in study.decisions if d.step == 2 and d.result == "kept"}
    assert set(study.baselines) == passed != set(study.screen)
    for decision in (d for d in study.decisions if d.step == 5):
        assert decision.bar == study.screen[decision.trial.optimizer].curves.last_accuracy
