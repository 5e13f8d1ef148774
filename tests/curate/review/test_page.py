"""The page in Chromium, over findings that are given and not computed."""

import hashlib

import httpx
import pytest
from import_samples import ROW, folder, photo
from playwright.sync_api import expect
from serving import serving

from gunspot.curate.findings import Audit, Finding
from gunspot.curate.review.app import review_app
from gunspot.curate.review.gather import gather
from gunspot.dataset.choices import read_choices

SCRIPT = "<img src=x onerror=alert(1)><script>.jpg"
FILES = {
    "handgun/wrong.jpg": photo(0, orientation=6),
    "handgun/wrong.txt": f"0 {ROW}",
    "handgun/small.jpg": photo(1),
    "handgun/large.jpg": photo(2, (160, 80)),
    f"no_handgun/{SCRIPT}": photo(3),
    "no_handgun/=SUM(1).jpg": photo(4),
    "handgun/twice.jpg": photo(5),
    "no_handgun/twice.jpg": photo(5),
    "no_handgun/broken.jpg": b"no",
}


def digest(name):
    return hashlib.sha256(FILES[name]).hexdigest()


def saved(root):
    names = {digest(name): name.split("/")[1] for name in FILES if name.endswith(".jpg")}
    return {names[d]: choice.folder or choice.action for d, choice in read_choices(root).items()}


def audited(root):
    def finding(kind, doubt, *names):
        return Finding(kind, tuple(root / name for name in names), f"About {names}", doubt)

    findings = (
        finding("wrong_label", 0.9, "handgun/wrong.jpg"),
        finding("duplicate", 0.8, "handgun/small.jpg", "handgun/large.jpg"),
        finding("watermark", 0.7, f"no_handgun/{SCRIPT}"),
        finding("watermark", 0.6, "no_handgun/=SUM(1).jpg"),
        finding("shortcut", 1.0),
    )
    return gather(root, Audit(tuple(root.glob("*/*.jpg")), findings, {}))


@pytest.fixture
def root(tmp_path):
    return folder(tmp_path / "photos", FILES)


@pytest.fixture
def url(root):
    with serving(lambda stop: review_app(audited(root), stop)) as url:
        yield url


@pytest.fixture
def press(page, url):
    """Type without waiting between keys, and answer with the name of the photo in focus."""

    def press(*keys):
        for key in keys:
            page.keyboard.press(key)
        page.wait_for_selector("body[aria-busy=false]")
        return "".join(page.locator("figure[aria-current] .name").all_text_contents())

    errors = []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("dialog", lambda dialog: (errors.append(dialog), dialog.dismiss()))
    page.on("console", lambda m: "Content Security" in m.text and errors.append(m.text))
    page.goto(url)
    press()
    yield press
    assert not errors


def test_the_most_doubtful_come_first_and_names_stay_text(page, press):
    seen = [press(), *(press("ArrowRight") for _ in range(6))]
    assert seen[:5] == ["wrong.jpg", "large.jpg", "small.jpg", SCRIPT, "=SUM(1).jpg"]
    assert seen[5:] == ["twice.jpg", "twice.jpg"]
    assert SCRIPT in page.locator("#queue").text_content()
    assert page.locator("img[src=x], body script").count() == 0
    assert "no_handgun/broken.jpg" in page.locator("#notices").text_content()


def test_photos_are_upright_with_their_boxes_and_copies_side_by_side(page, press):
    expect(page.locator("figure img")).to_have_js_property("naturalHeight", 80)
    image, box = (page.locator(s).bounding_box() for s in ("figure img", ".box"))
    assert image["height"] == pytest.approx(2 * image["width"], abs=2)
    assert (box["x"] - image["x"], box["width"]) == pytest.approx(
        (image["width"] / 4, image["width"] / 2), abs=1
    )
    press("ArrowDown")
    left, right = (figure.bounding_box() for figure in page.locator("figure").all())
    assert left["y"] == right["y"]
    assert left["x"] + left["width"] <= right["x"]


def test_keys_typed_ahead_land_on_the_right_photos_and_change_none(page, press, root):
    before = {path: path.read_bytes() for path in root.glob("*/*")}
    assert press("r", "o", "d", "2") == "twice.jpg"
    assert saved(root) == {
        **{"wrong.jpg": "no_handgun", "large.jpg": "keep", "small.jpg": "drop"},
        **{SCRIPT: "drop", "=SUM(1).jpg": "keep"},
    }
    assert page.locator("#tally b").all_text_contents() == ["2", "1", "2", "1"]
    assert {path: path.read_bytes() for path in root.glob("*/*")} == before
    assert [path.name for path in root.iterdir() if path.is_file()] == ["gunspot-choices.jsonl"]


def test_undo_goes_back_a_step_at_a_time_even_after_a_reload(page, press, root):
    press("k", "Shift+D", "Home", "d")
    page.reload()
    assert press() == SCRIPT
    assert press("u") == "wrong.jpg"
    assert saved(root) == {"wrong.jpg": "keep", "large.jpg": "drop", "small.jpg": "drop"}
    assert press("Control+z") == "large.jpg"
    assert saved(root) == {"wrong.jpg": "keep"}
    press("u", "u")
    assert saved(root) == {}
    expect(page.get_by_role("status")).to_contain_text("Nothing to undo")


def test_one_file_in_two_classes_needs_a_class(page, press, root):
    press("End", "k")
    expect(page.get_by_role("status")).to_contain_text("Choose its class")
    press("1")
    assert saved(root) == {"twice.jpg": "handgun"}


def test_a_held_key_decides_once(page, press, root):
    for _ in range(4):
        page.keyboard.down("d")
    press()
    assert saved(root) == {"wrong.jpg": "drop"}


def test_one_kind_of_finding_by_mouse(page, press, root):
    page.select_option("#kind", "watermark")
    assert press() == SCRIPT
    page.get_by_role("button", name="Drop").click()
    press("d")
    expect(page.get_by_role("status")).to_contain_text("Every photo here is decided")
    press("c")
    assert saved(root) == {SCRIPT: "drop"}


def test_a_choice_that_cannot_be_saved_is_not_shown_as_made(page, press, root):
    (root / "gunspot-choices.jsonl").mkdir()
    assert press("d") == "wrong.jpg"
    expect(page.locator("#message.error")).to_contain_text("gunspot-choices.jsonl")
    expect(page.locator("#dropped")).to_have_text("0")


def test_choices_survive_a_rename(press, root):
    press("d")
    (root / "handgun/wrong.jpg").rename(root / "handgun/renamed.jpg")
    board = gather(root, Audit((), (), {}))
    item = board.item(digest("handgun/wrong.jpg"))
    assert (item.files[0].name, board.choice(item).action) == ("handgun/renamed.jpg", "drop")
    assert [case.items for case in board.queue("decided_earlier")] == [(item,)]


def test_only_the_photos_that_were_audited_are_served(url, root):
    with httpx.Client(base_url=url, trust_env=False) as client:
        small = f"photos/large/{digest('handgun/small.jpg')}"
        assert client.get(small).headers["Content-Type"] == "image/jpeg"
        (root / "handgun/small.jpg").write_bytes(photo(9))
        assert "has changed" in client.get(small).json()["detail"]
        assert client.get("photos/large/handgun%2Fwrong.jpg").status_code == 404
        assert client.get("%2e%2e/app.py").status_code == 404
        wrong = {"digest": digest("handgun/wrong.jpg"), "action": "relabel", "folder": 7}
        assert client.post("api/choices", json=[wrong]).status_code == 400
    assert saved(root) == {}
