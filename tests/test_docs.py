import re
import runpy
import tomllib
from pathlib import Path

import pytest
from samples import examples

from gunspot.jobs.presets import tune_space
from gunspot.jobs.settings import TuneSettings, gather
from gunspot.train.trial import Trial
from gunspot.watching import config

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_the_example_space_is_valid_and_every_key_is_documented():
    (example,) = examples("tuning.md", "toml")
    assert tune_space(gather(TuneSettings, None, tomllib.loads(example))).choices("dropout") == (
        0,
        0.2,
        0.4,
        0.6,
    )
    manual = (ROOT / "docs/tuning.md").read_text()
    assert [name for name in Trial.model_fields if f"`{name}`" not in manual] == ["seed"]


def test_the_example_site_is_valid_and_every_key_is_documented(tmp_path):
    (tmp_path / "site.toml").write_text(*examples("watching.md", "toml"))
    assert list(config.read_config(tmp_path / "site.toml").cameras) == ["entrance", "till"]
    manual = "".join((ROOT / "docs" / page).read_text() for page in ("watching.md", "serving.md"))
    tables = (
        config.CameraSettings,
        config.MqttSettings,
        config.WebhookSettings,
        config.ServerSettings,
    )
    assert [key for table in tables for key in table.model_fields if f"`{key}" not in manual] == []


def test_the_examples_of_extending_run(labelled_photos, tmp_path, monkeypatch):
    (tmp_path / "photos").symlink_to(labelled_photos)
    monkeypatch.chdir(tmp_path)
    for number, code in enumerate(examples("extending.md", "python")):
        (tmp_path / f"example{number}.py").write_text(code)
        runpy.run_path(f"example{number}.py", run_name="__main__")
    assert len(list(tmp_path.glob("runs/*/model.onnx"))) == 2
