"""From the audit, through the page, to the photos that `tune` would use."""

import io
import logging
import queue
import re
from concurrent.futures import ThreadPoolExecutor
from logging.handlers import QueueHandler

import httpx
import numpy as np
import pytest
from import_samples import folder
from PIL import Image
from playwright.sync_api import expect

from gunspot.base.errors import GunspotError
from gunspot.curate import content
from gunspot.curate.review import Tally, review
from gunspot.dataset.load import survey
from gunspot.media.classes import list_labelled


def scene(seed, side=256):
    blobs = np.random.default_rng(seed).integers(0, 256, (24, 24, 3), dtype=np.uint8)
    file = io.BytesIO()
    Image.fromarray(blobs).resize((side, side)).save(file, "JPEG", quality=90)
    return file.getvalue()


@pytest.fixture
def running(tmp_path, monkeypatch):
    def offline(scans, workers):
        raise GunspotError("The backbone cannot be downloaded.")

    monkeypatch.setattr(content, "backbone_features", offline)
    files = {"handgun/a.jpg": scene(1), "handgun/b.jpg": scene(2), "no_handgun/c.jpg": scene(3)}
    root = folder(tmp_path, files | {"no_handgun/a_copy.jpg": scene(1, 200)})
    messages = queue.Queue()
    monkeypatch.setattr(logging.getLogger("gunspot"), "handlers", [QueueHandler(messages)])
    with ThreadPoolExecutor(1) as pool:
        result = pool.submit(review, root, open_browser=False)
        result.add_done_callback(lambda _: messages.put(None))
        found = (re.search(r"http://\S+", record.message) for record in iter(messages.get, None))
        url = (next(filter(None, found), None) or result.result())[0]
        yield root, url, result
        if not result.done():
            httpx.post(f"{url}api/finish", trust_env=False)


def test_a_copy_under_the_other_label_comes_first_and_training_obeys(running, page):
    root, url, result = running
    with pytest.raises(GunspotError, match="another review"):
        review(root)
    page.goto(url)
    expect(page.locator("figure .name")).to_have_text(["a.jpg", "a_copy.jpg"])
    expect(page.locator("#notices")).to_contain_text("cannot be downloaded")
    for key in ("d", "r", "Shift+Q"):
        page.keyboard.press(key)
    expect(page.locator("#title")).to_have_text("Review finished")
    assert result.result(timeout=30) == Tally(photos=4, kept=0, dropped=1, relabelled=1)

    (root / "no_handgun/a_copy.jpg").rename(root / "no_handgun/renamed.jpg")
    used = {file.path.name: file.folder for file in survey(root, list_labelled(root)[0]).files}
    assert used == {"b.jpg": "handgun", "c.jpg": "no_handgun", "renamed.jpg": "handgun"}
