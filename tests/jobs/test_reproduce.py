import logging
from xml.etree import ElementTree

import pytest
from samples import rows, small_network

import gunspot
from gunspot.jobs import presets


@pytest.fixture(scope="module")
def reproduced(labelled_photos, tmp_path_factory):
    """Both networks, shrunk: a small trunk stands in for Inception."""
    folder = tmp_path_factory.mktemp("study")
    config = folder / "config.toml"
    config.write_text(
        "seeds = 3\nepochs = 2\n[paper]\nshort_epochs = 1\nsurvivors = ['nadam', 'sgd']\n"
        "[space]\nwidth = 8\nbatch_size = [32, 256]\nlearning_rate = [0.001, 0.0001]\n"
    )
    gunspot.register_network("stand_in", small_network)
    messages, log = [], logging.getLogger("gunspot")
    handler = logging.Handler()
    handler.emit = lambda record: messages.append(record.getMessage())
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(presets, "INCEPTION", "stand_in")
        patch.setattr(log, "handlers", [handler])
        log.setLevel(logging.INFO)
        run = gunspot.reproduce(labelled_photos, folder / "run", config=config, full=False)
        log.setLevel(logging.NOTSET)
        assert gunspot.reproduce(labelled_photos, folder / "run", config=config, full=False) == run
    return run, messages


def test_it_estimates_its_time(reproduced):
    assert sum("estimated time" in message for message in reproduced[1]) == 2


def test_tables_stand_beside_the_papers_figures(reproduced):
    run = reproduced[0]
    table2, table3, table4 = (rows(run.folder / f"tables/table{n}.csv") for n in (2, 3, 4))
    assert [
        (row["Network"], row["Optimizer"], round(float(row["Paper's accuracy %"]), 2))
        for row in table2
    ] == [
        ("Inception V3", "nadam", 79.33),
        ("Inception V3", "sgd", 92.89),
        ("AlexNet (scaled)", "nadam", 71.11),
        ("AlexNet (scaled)", "sgd", 75.56),
    ]
    for default, tuned in zip(table2, table3, strict=True):
        assert float(tuned["Accuracy %"]) == pytest.approx(
            100 * (float(tuned["TP"]) + float(tuned["TN"])) / 12
        )
        assert float(tuned["Change"]) == pytest.approx(
            float(tuned["Accuracy %"]) - float(default["Accuracy %"]), abs=1e-4
        )
    assert table4[1]["Accuracy %"] == "94.11 (92.4 to 95.5)"
    latex = (run.folder / "tables/table5.tex").read_text()
    assert "AlexNet (scaled)" in latex
    assert r"Accuracy \%" in latex


def test_figures_are_svg(reproduced):
    figures = sorted((reproduced[0].folder / "figures").iterdir())
    assert [figure.name[:7] for figure in figures] == [f"figure{n}" for n in (3, 4, 5, 6, 7, 8, 8)]
    assert all(ElementTree.parse(figure).getroot().tag.endswith("svg") for figure in figures)


def test_every_cell_has_every_seed_and_no_epoch_is_trained_twice(reproduced):
    run = reproduced[0]
    for network in run.study.networks:
        cells = [*network.screen, *network.grid, *network.baselines, *network.finalists]
        assert {len(cell.accuracy) for cell in cells} == {3}
    assert run.summary.spent[-1].epochs == sum(
        len(t.val_loss) + (t.status == "diverged") for t in run.summary.trials
    )
    assert run.summary.test in [network.best.test for network in run.study.networks]


def test_the_report_shows_verdicts_and_cuts(reproduced, page):
    run = reproduced[0]
    page.goto(run.report.as_uri())
    assert page.locator(".verdict").all_inner_texts() == [claim.verdict for claim in run.claims]
    assert page.get_by_alt_text("Cuts of the phased search").count() == 2
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
