import io
import queue
import socket
import ssl
import subprocess
import threading
from contextlib import ExitStack, contextmanager

import httpx
import pytest
from detector_samples import frame
from playwright.sync_api import expect
from prometheus_client.parser import text_string_to_metric_families
from rigs import Publisher, RtspServer, until
from watch_samples import GUN, MODEL, clip, config, need, running

import gunspot
from gunspot import UsageError
from gunspot.media.boxes import read_boxes

TOKEN = "a-token-of-some-length"


@contextmanager
def serving(verify=True, **options):
    ready = queue.Queue()
    given = {"model": MODEL, "port": 0, "on_ready": ready.put} | options
    thread = threading.Thread(target=gunspot.serve, kwargs=given)
    thread.start()
    server = ready.get(timeout=30)
    try:
        with httpx.Client(
            base_url=server.url, trust_env=False, verify=verify, timeout=30
        ) as client:
            yield client
    finally:
        server.stop()
        thread.join()


@pytest.fixture(scope="module")
def api(tmp_path_factory):
    folder = tmp_path_factory.mktemp("api")
    with serving(config=config(folder, "server.max_upload_megabytes = 2")) as client:
        yield client


@pytest.fixture
def site(tmp_path):
    """A server with a live camera that has raised an alarm."""
    need("mediamtx")
    video = clip(tmp_path / "a.mp4", (1, GUN))
    with RtspServer(tmp_path) as rtsp, Publisher(rtsp.url("a"), video):
        text = f"cooldown = 2\nsite = '.'\ncameras.door.url = '{rtsp.url('a')}'"
        with serving(config=config(tmp_path, text), token=TOKEN) as client:
            client.headers["Authorization"] = f"Bearer {TOKEN}"
            until(lambda: client.get("/events").json())
            yield client


def png(box=GUN):
    frame(1, box).save(content := io.BytesIO(), "PNG")
    return content.getvalue()


def labels(folder):
    return [read_boxes(path) for path in sorted(folder.glob("dataset/*/*.jpg"))]


def test_uploads_get_what_python_gets(api):
    (found,), (said,) = gunspot.detect(png(), MODEL), gunspot.predict(png(), MODEL)
    assert api.post("/detect", content=png()).json()["boxes"] == [vars(b) for b in found.boxes]
    assert api.post("/detect?threshold=1", content=png()).json()["boxes"] == []
    answer = api.post("/predict", files={"file": ("<b>é.png", png())}).json()
    assert answer == {"path": "<b>é.png", "label": said.label, "score": said.score}


@pytest.mark.parametrize(
    ("request_", "status"),
    [
        ({"content": b"no image"}, 400),
        ({"content": b""}, 400),
        ({"files": {"note": (None, "no file")}}, 400),
        ({"content": b"x", "headers": {"Content-Type": "multipart/form-data"}}, 400),
        ({"content": bytes(2 * 2**20 + 1)}, 413),
        ({"content": png(), "params": {"threshold": "nan"}}, 422),
        ({"content": png(), "headers": {"Origin": "https://other.example"}}, 403),
        ({"content": png(), "headers": {"Host": "rebound.example"}}, 403),
    ],
)
def test_bad_requests_are_refused(api, request_, status):
    assert api.post("/detect", **request_).status_code == status


def test_overload_is_refused_before_the_body_is_read(api):
    head = b"POST /detect HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9999\r\n\r\n"
    with ExitStack() as stack:

        def one_more_is_refused():
            address = api.base_url.host, api.base_url.port
            stack.enter_context(socket.create_connection(address)).sendall(head)
            return api.post("/detect", content=png()).status_code == 503

        until(one_more_is_refused)
        assert api.get("/health").json() == {"status": "ok", "problems": []}
    until(lambda: api.post("/detect", content=png()).status_code == 200)


def test_other_addresses_need_a_good_token():
    with pytest.raises(UsageError, match="needs a token"):
        gunspot.serve(model=MODEL, host="0.0.0.0", port=0)
    with pytest.raises(UsageError, match="16 or more"):
        gunspot.serve(model=MODEL, token="short", port=0)


def test_with_a_token_every_route_needs_it_and_tls_works(tmp_path):
    cert, key = tmp_path / "cert.pem", tmp_path / "key.pem"
    make = (
        "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=a -addext subjectAltName=IP:127.0.0.1"
    )
    subprocess.run([*make.split(), "-out", cert, "-keyout", key], check=True, capture_output=True)
    with pytest.raises(UsageError, match="own unencrypted key"):
        gunspot.serve(model=MODEL, port=0, cert=cert)
    with serving(
        ssl.create_default_context(cafile=cert), token=TOKEN, cert=cert, key=key
    ) as client:
        paths = client.get("/openapi.json").json()["paths"]
        assert {"/predict", "/detect", "/events", "/health", "/metrics"} < set(paths)
        for path in set(paths) - {"/login"}:
            for method in paths[path]:
                answer = client.request(method, path, headers={"Authorization": "Bearer wrong"})
                assert answer.status_code == 401, path
        assert client.post("/login", json={"token": "wrong"}).status_code == 401
        cookie = client.post("/login", json={"token": TOKEN}).headers["Set-Cookie"]
        assert all(part in cookie for part in ("HttpOnly", "Secure", "SameSite=strict"))
        assert TOKEN not in cookie
        assert client.get("/events").status_code == 200


def test_only_what_a_person_judged_enters_the_data_set(site, tmp_path):
    def review(**body):
        return site.put(f"/events/{event['id']}/review", json=body)

    (event,) = site.get("/events").json()
    walk = site.post("/cameras/door/walks", json={"seconds": 2}).json()["id"]
    test = site.post("/cameras/door/test").json()["id"]
    until(lambda: len(site.get("/walks").json()[0]["frames"]) == 2)
    assert site.put(f"/events/{test}/review", json={"verdict": False}).json()["false_positive"]
    assert review(verdict=False, frame_time=1.0).status_code == 409
    assert labels(tmp_path) == []
    review(verdict=True)
    ((row,),) = labels(tmp_path)
    assert row.box.scaled(160, 128) == pytest.approx(GUN, abs=8)
    review(verdict="false")
    assert labels(tmp_path) == [[]]
    assert site.get("/events?unreviewed=true").json() == []
    review(verdict=None)
    site.put(f"/walks/{walk}/1", json={"boxes": [[0.25, 0.25, 0.5, 0.5]]})
    assert site.put(f"/walks/{walk}/0", json={"boxes": [[9, 9, 40, 40]]}).status_code == 422
    assert site.delete("/walks/%2e%2e").json()[0]["id"] == walk
    site.delete(f"/walks/{walk}")
    assert labels(tmp_path) == [[(0, (0.25, 0.25, 0.5, 0.5))]]
    families = text_string_to_metric_families(site.get("/metrics").text)
    values = {sample.name: sample.value for family in families for sample in family.samples}
    assert (values["gunspot_camera_up"], values["gunspot_alarms_total"]) == (1, 1)


def test_the_page_on_a_phone(site, page, tmp_path):
    def fits():
        return page.evaluate("document.documentElement.scrollWidth") <= 360

    errors = []
    page.on("pageerror", errors.append)
    page.set_viewport_size({"width": 360, "height": 740})
    expect.set_options(timeout=30_000)
    page.goto(str(site.base_url))
    page.get_by_label("Token").fill(TOKEN)
    page.get_by_text("Sign in").click()
    page.get_by_text("Real gun").click()
    expect(page.get_by_text("Real gun")).to_have_attribute("aria-pressed", "true")
    assert page.get_by_alt_text("Alarm at door").evaluate("i => i.decode().then(() => i.width)")
    assert len(labels(tmp_path)[0]) == 1 and fits()

    page.get_by_text("Mute object").click()
    until(lambda: site.get("/events").json()[0]["end_time"])
    page.get_by_role("link", name="Cameras").click()
    expect(page.get_by_text("online", exact=True)).to_be_visible()
    page.get_by_text("Record a walk-through").click()
    page.get_by_text("Unmute").click()
    until(lambda: len(site.get("/events").json()) == 2)
    assert fits()

    page.get_by_role("link", name="Teach").click()
    page.get_by_role("button", name="Label").click()
    image = page.locator("#canvas img")
    image.evaluate("image => image.decode()")
    size = image.bounding_box()
    for share in (0.25, 0.5):
        image.click(position={"x": share * size["width"], "y": share * size["height"]})
    # The editor is closed while the label is on its way, and must stay so.
    held = []
    page.route("**/walks/*/*", lambda route: held.append(route), times=1)
    page.get_by_text("Save gun").click()
    page.keyboard.press("Escape")
    until(lambda: page.wait_for_timeout(10) or held)[0].continue_()
    expect(page.locator("#walks").get_by_text("1 of ")).to_be_visible()
    ((row,),) = labels(tmp_path)[1:]
    assert row.box == pytest.approx((0.25, 0.25, 0.5, 0.5), abs=0.01)
    expect(page.locator("#editor")).to_be_hidden()

    page.get_by_role("link", name="Photo").click()
    page.locator("#file").set_input_files(
        {"name": "a.png", "mimeType": "image/png", "buffer": png()}
    )
    expect(page.get_by_text("Possible handgun")).to_be_visible()
    page.get_by_role("link", name="API").click()
    expect(page.get_by_text("POST /detect")).to_be_visible()
    assert fits() and errors == []


def test_the_command_reports_a_dead_camera_and_stops_cleanly(tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"rtsp://a:hunter2@127.0.0.1:{closed.getsockname()[1]}/"
        with running("serve", url, "--model", MODEL, "--port", 0, "--site", tmp_path) as server:
            address = until(lambda: server.said("Serving at"))[0].split()[-1]
            until(lambda: server.said("is offline"))
            health = httpx.get(f"{address}health", trust_env=False)
            cameras = httpx.get(f"{address}cameras", trust_env=False)
    assert (health.status_code, server.process.returncode) == (503, 0)
    assert "connection refused" in health.text and "hunter2" not in health.text + cameras.text
