import shutil

import pytest
from samples import QUICK, picture, rows, write_photos

import gunspot

NAMES = ["<img src=x onerror=alert(1)>.png", "=SUM(1).png"]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    for first, split in enumerate(("train", "val", "test")):
        write_photos(folder / "photos" / split, 20, first=100 * first)
    for seed, name in enumerate(NAMES, 900):
        picture(False, seed).save(folder / "photos/test/handgun" / name)
    (folder / "photos/train/handgun/<b>.jpg").touch()
    return gunspot.tune(folder / "photos", folder / "run", space=QUICK)


def test_the_report_stands_alone_and_answers_first(run, page, tmp_path):
    requests, problems = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: problems.append(message.text))
    page.context.set_offline(True)
    page.goto(shutil.copy(run.report, tmp_path / "moved.html").as_uri())
    test = run.summary.test
    assert page.locator("h1").inner_text().startswith(f"{test.accuracy:.1%} right on 42 photos")
    assert f"{test.tp} of 22" in page.locator("#recall").inner_text()
    assert page.locator("#recall").bounding_box()["y"] < 500
    matrix = page.get_by_label("Confusion matrix").locator("strong").all_inner_texts()
    assert matrix == [str(count) for count in (test.tp, test.fn, test.fp, test.tn)]
    for figure in ("ROC and precision-recall", "Loss and accuracy", "Heat map"):
        assert page.get_by_alt_text(figure).evaluate("image => image.naturalWidth") > 0
    assert page.get_by_label("Trials").locator("tbody tr").count() == 4
    assert page.get_by_text("lies on the edge").count() == 1
    assert page.locator(":is(#missed, #false) figure").count() == test.fn + test.fp
    lit = page.locator("#found .lit").first
    assert lit.is_visible()
    page.locator("#found figure").first.hover()
    assert not lit.is_visible()
    assert [url for url in requests if not url.startswith("data:")] == [page.url]
    assert problems == []


def test_file_names_stay_text(run, page):
    page.goto(run.report.as_uri())
    captions = "\n".join(page.locator(".gallery figcaption").all_inner_texts())
    assert all(name in captions for name in NAMES)
    assert "<b>.jpg: the file is empty" in page.locator("#set-aside").inner_text()
    assert page.locator("img[src=x]").count() == 0
    assert not any(row["path"].startswith("=") for row in rows(run.folder / "split.csv"))


def test_it_fits_a_phone(run, page):
    page.set_viewport_size({"width": 380, "height": 800})
    page.goto(run.report.as_uri())
    assert page.evaluate("document.documentElement.scrollWidth") <= 380


def test_a_shortcut_is_said_above_the_answer(tmp_path, page):
    for name, handgun, size in (("handgun", True, (200, 90)), ("other", False, (48, 40))):
        (tmp_path / "photos" / name).mkdir(parents=True)
        for seed in range(40):
            picture(handgun, seed, size).save(tmp_path / "photos" / name / f"{seed}.png")
    page.goto(gunspot.tune(tmp_path / "photos", tmp_path / "run", space=QUICK).report.as_uri())
    warning = page.get_by_role("alert").first
    assert "Shortcut" in warning.inner_text()
    assert warning.bounding_box()["y"] < page.locator("h1").bounding_box()["y"]
