import os
import shutil

import pytest


def pytest_addoption(parser):
    parser.addoption("--gpu", action="store_true", help="leave a GPU visible, for tests/gpu")


def pytest_configure(config):
    # Many tests ask for results equal to the bit, which only a CPU promises.
    if not config.getoption("--gpu"):
        os.environ["CUDA_VISIBLE_DEVICES"] = ""


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GUNSPOT_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("GUNSPOT_SITE", str(tmp_path_factory.mktemp("site")))
        patch.delenv("GUNSPOT_TOKEN", raising=False)
        yield


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    names = (os.environ.get("CHROMIUM", "chromium"), "chromium-browser", "google-chrome")
    program = next(filter(None, map(shutil.which, names)), None)
    if program is None:
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop("Chromium is not on PATH; install it or set CHROMIUM")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=["--disable-quic"])
        yield browser
        browser.close()


@pytest.fixture
def page(browser):
    context = browser.new_context()
    yield context.new_page()
    context.close()


@pytest.fixture(scope="session")
def labelled_photos(tmp_path_factory):
    """Shared, so tests must not change it."""
    from samples import write_photos

    return write_photos(tmp_path_factory.mktemp("photos"))


@pytest.fixture(scope="session")
def tuned(labelled_photos, tmp_path_factory):
    """A finished run on `labelled_photos`. Shared, so tests must not change it."""
    from samples import QUICK

    import gunspot

    return gunspot.tune(labelled_photos, tmp_path_factory.mktemp("tuned"), space=QUICK)


@pytest.fixture(scope="session")
def frames(tmp_path_factory):
    """Shared, so tests must not change it."""
    from detector_samples import write_frames

    return write_frames(tmp_path_factory.mktemp("camera") / "frames")


@pytest.fixture(scope="session")
def detector(frames, tmp_path_factory):
    """A finished run on `frames`. Shared, so tests must not change it."""
    from detector_samples import TINY_DETECTOR

    import gunspot

    out = tmp_path_factory.mktemp("detector")
    return gunspot.tune(frames, out, task="detect", space=TINY_DETECTOR)
