import pytest

from gunspot.base.errors import UsageError
from gunspot.search.space import PAPER_GRID, Space


def space(**table):
    return Space.parse({"backbone": "any"} | table)


def test_the_papers_grid():
    grid = space(**PAPER_GRID)
    trials = [grid.trial(point) for point in grid.grid()]
    assert len({trial.key for trial in trials}) == 96
    assert {(t.epochs, t.layers, t.width, t.activation, t.dropout) for t in trials} == {
        (10, 1, 1024, "relu", 0)
    }


def test_settings_without_effect_do_not_make_a_new_trial():
    grid = space(optimizer=["Adam", "SGD"], momentum=[0, 0.9], layers=0, width=[8, 16])
    assert len({grid.trial(point).key for point in grid.grid()}) == 3


def test_a_range_with_steps_is_a_list():
    axis = {"min": 1e-4, "max": 0.1, "log": True, "steps": 4}
    assert space(learning_rate=axis).choices("learning_rate") == (1e-4, 1e-3, 1e-2, 0.1)


def test_samples_cover_a_range_evenly():
    sampled = space(dropout={"min": 0, "max": 0.8}, width={"min": 8, "max": 64, "log": True})
    points = sampled.sample(16, seed=0)
    assert sorted(int(point["dropout"] * 20) for point in points) == list(range(16))
    assert all(isinstance(point["width"], int) and 8 <= point["width"] <= 64 for point in points)
    assert points == sampled.sample(16, seed=0) != sampled.sample(16, seed=1)


def test_edges():
    grid = space(**PAPER_GRID, dropout=[0, 0.5])
    assert grid.edges(grid.trial({"learning_rate": 0.001, "batch_size": 64})) == []
    assert grid.edges(grid.trial({"learning_rate": 0.0001, "batch_size": 256})) == [
        "batch_size",
        "learning_rate",
    ]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"learning_rte": 0.1}, "unknown key 'learning_rte' .did you mean 'learning_rate'"),
        ({"optimizer": ["adam", "nadamm"]}, "unknown optimizer 'nadamm'"),
        ({"learning_rate": [0.1, -1]}, "learning_rate = -1: .*greater than 0"),
        ({"learning_rate": float("nan")}, "learning_rate = nan"),
        ({"learning_rate": True}, "learning_rate cannot be true"),
        ({"batch_size": 1.5}, "batch_size = 1.5"),
        ({"activation": "swoosh"}, "activation = 'swoosh'.*'relu'"),
        ({"dropout": []}, "dropout is an empty list"),
        ({"dropout": {"min": 0.5, "max": 0.1}}, "dropout: min .* must be below max"),
        ({"dropout": {"min": 0, "max": 1}}, "dropout = 1"),
        ({"dropout": {"min": 0, "max": 0.5, "log": True}}, "min must be above 0"),
        ({"dropout": {"min": 0, "mx": 0.5}}, "unknown key 'mx'"),
        ({"optimizer": {"min": 0, "max": 1}}, "optimizer = 0"),
    ],
)
def test_mistakes_are_named(table, message):
    with pytest.raises(UsageError, match=message):
        space(**table)


def test_a_grid_refuses_ranges_and_absurd_sizes():
    with pytest.raises(UsageError, match="dropout is a range"):
        space(dropout={"min": 0, "max": 0.5}).grid()
    fine = {"min": 0.1, "max": 0.5, "steps": 1000}
    with pytest.raises(UsageError, match="1,000,000,000 points"):
        space(dropout=fine, momentum=fine, beta_1=fine).grid()


@pytest.mark.parametrize("name", ["scenes", "read_size"])
def test_a_range_of_counts_gives_whole_numbers(name):
    ranged = space(**{name: {"min": 32, "max": 99}})
    assert all(32 <= getattr(ranged.trial(point), name) <= 99 for point in ranged.sample(4, 0))
