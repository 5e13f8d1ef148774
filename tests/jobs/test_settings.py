import pytest

from gunspot.base.errors import UsageError
from gunspot.jobs.presets import tune_space
from gunspot.jobs.settings import ReproduceSettings, TuneSettings, gather
from gunspot.jobs.study_spaces import study_space

CLEAN = 'strategy = "bayes"\npositive = "gun"\n[space]\nepochs = 3\nlearning_rate = [0.1, 1e-3]\n'


@pytest.fixture
def read(tmp_path):
    def read(content, **given):
        path = tmp_path / "config.toml"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return gather(TuneSettings, path, given)

    return read


def test_flags_override_the_file(read):
    settings = read(CLEAN, strategy="grid", epochs=5, seeds=None)
    assert (settings.strategy, settings.positive, settings.seeds) == ("grid", ("gun",), 1)
    space = tune_space(settings)
    assert (space.choices("epochs"), space.grid_size) == ((5,), 8 * 4 * 2)


@pytest.mark.parametrize(
    "saved", [CLEAN.replace("\n", "\r\n"), "\ufeff" + CLEAN, CLEAN.replace("0.1", '"0.1"')]
)
def test_files_as_people_save_them(read, saved):
    assert tune_space(read(saved)) == tune_space(read(CLEAN))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('stratgy = "grid"', "unknown key 'stratgy' .did you mean 'strategy'"),
        ('strategy = "luck"', "strategy = 'luck'.*'halving'"),
        ("seeds = 0", "seeds = 0"),
        ("learning_rate = 0.1", r"learning_rate belongs in the \[space\] table"),
        ("[space]\ndropuot = 0.1", r"\[space\] unknown key 'dropuot'"),
        ("[paper]\nsurvivers = []", r"\[paper\] unknown key 'survivers'"),
        ("epochs = 2\n[space]\nepochs = 3", "epochs is set both"),
        ("space = 3", "space = 3"),
        ("seeds = 1,5", "not valid TOML.*line 1"),
        ("a = " + "[" * 5000, "not valid TOML"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        ("#" * 2**21, "larger than the limit"),
    ],
    ids=range(12),
)
def test_mistakes_name_the_file_and_the_cause(read, content, message):
    with pytest.raises(UsageError, match=rf"config\.toml: {message}"):
        read(content)


def test_scaled_alexnet_is_labelled():
    for full, name, epochs in ((False, "AlexNet (scaled)", 30), (True, "AlexNet", 200)):
        label, space = study_space("alexnet", full, ReproduceSettings())
        assert (label, space.trial({}).epochs, space.trial({}).pretrained) == (name, epochs, False)
