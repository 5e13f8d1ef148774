import io
import signal
import socket
import time
from contextlib import suppress

import av
import pytest
from detector_samples import frame
from rigs import Publisher, RtspServer, WebServer, until
from samples import run_gunspot
from watch_samples import GUN, MODEL, clip, config, need, running

import gunspot
from gunspot.runtime.model import Model
from gunspot.watching import camera

PASSWORD = "s3c@ret#pw"


@pytest.fixture(scope="module")
def clips(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clips")
    return clip(folder / "empty.mp4", (1, None)), clip(folder / "gun.mp4", (1, GUN))


@pytest.fixture
def rtsp(tmp_path):
    need("mediamtx")
    with RtspServer(tmp_path, PASSWORD) as server:
        yield server


def test_a_camera_that_dies_holds_up_no_other_and_comes_back(rtsp, clips, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as mute, Publisher(rtsp.url("a"), clips[0]) as feed:
        site = config(
            tmp_path,
            f"""cooldown = 60
            cameras.door.url = '{rtsp.url("a", "guard:${CAMERA_PASSWORD}")}'
            cameras.wrong.url = '{rtsp.url("a", "guard:n0t-the-0ne")}'
            cameras.mute.url = 'rtsp://guard:n0t-the-0ne@127.0.0.1:{mute.getsockname()[1]}/a'
            [cameras.off_duty]
            url = '{rtsp.url("a", f"guard:{PASSWORD}")}'
            armed = []""",
        )
        with running("watch", "--config", site, "--json", CAMERA_PASSWORD=PASSWORD) as watch:
            until(lambda: watch.said("door is online") and watch.said("off_duty is disarmed"))
            feed.showing = clips[1]
            (new,) = until(watch.changes)
            assert (new["camera"], new["source"]) == ("door", rtsp.url("a"))
            assert feed.since[1] <= new["frame_time"] <= time.time()
            rtsp.kill()
            until(lambda: watch.said("door is offline"))
            rtsp.start()
            until(lambda: len(watch.said("door is online")) == 2 and watch.said("mute is offline"))
            assert watch.said("401")
    assert watch.process.returncode == 0
    assert {change["id"] for change in watch.changes()} == {new["id"]}
    assert watch.changes()[-1]["type"] == "end"
    files = [path for path in (tmp_path / "site-site").rglob("*") if path.is_file()]
    everything = "".join(watch.lines + watch.messages).encode()
    everything += b"".join(path.read_bytes() + bytes(path) for path in files)
    assert b"s3c" not in everything and b"n0t-the" not in everything


def test_a_killed_watch_carries_its_event_on_under_the_same_id(rtsp, clips, tmp_path):
    with Publisher(rtsp.url("a"), clips[1]) as feed, WebServer() as hook:
        hook.status = 503
        url = rtsp.url("a", f"guard:{PASSWORD}")
        text = f"cooldown = 4\ncameras.door.url = '{url}'\n[[webhooks]]\nurl = 'http://{hook.host}'"
        arguments = "watch", "--config", config(tmp_path, text), "--json"
        with running(*arguments) as first:
            (new,) = until(first.changes)
            assert "Another gunspot process" in run_gunspot(*arguments).stderr
            first.process.send_signal(signal.SIGKILL)
        hook.status = 200
        with running(*arguments) as second:
            until(lambda: second.said("door is online"))
            feed.showing = clips[0]
            until(lambda: hook.taken("end"))
    assert [body["after"]["id"] for body in hook.taken("new")] == [new["id"]]
    assert {body["after"]["id"] for body in hook.taken()} == {new["id"]}


def mjpeg(pictures):
    def answer(request):
        request.send_response(200)
        request.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
        request.end_headers()
        for box in pictures():
            frame(1, box).save(content := io.BytesIO(), "JPEG", quality=90)
            head = (
                f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {content.tell()}\r\n\r\n"
            )
            request.wfile.write(head.encode() + content.getvalue() + b"\r\n")

    return answer


def test_a_slow_search_drops_frames_and_stays_on_the_newest(monkeypatch):
    def pictures():
        for number in range(10_000):
            time.sleep(0.02)
            yield GUN if number > 40 else None

    search = Model.search
    monkeypatch.setattr(Model, "search", lambda *given: time.sleep(0.6) or search(*given))
    with WebServer(mjpeg(pictures)) as server:
        watch = gunspot.watch(f"http://{server.host}/video", MODEL)
        assert next(iter(watch)).type == "new"
    (status,) = watch.cameras
    assert status.dropped > 2 * status.looks


def test_a_camera_that_falls_silent_goes_offline_and_its_event_ends(tmp_path, monkeypatch):
    def pictures():
        for _ in range(60):
            time.sleep(0.05)
            yield GUN
        with suppress(TimeoutError):
            until(lambda: done, 30)

    done = []
    monkeypatch.setattr(camera, "SILENCE", 1.0)  # The watchdog alone, without FFmpeg's timeouts.
    with WebServer(mjpeg(pictures)) as server:
        site = config(tmp_path, f"cooldown = 1\ncameras.a.url = 'http://{server.host}/'")
        watch = gunspot.watch(config=site)
        for change in watch:
            if change.type == "end":
                done.append(watch.cameras[0].error)
                break
    assert "sends no pictures" in done[0]


def test_a_live_mp4_that_ends_is_offline_and_no_finished_recording(clips, tmp_path):
    options = {"movflags": "frag_keyframe+empty_moov"}
    with av.open(clips[0]) as source, av.open(tmp_path / "live.mp4", "w", options=options) as out:
        stream = out.add_stream_from_template(source.streams.video[0])
        for packet in (packet for packet in source.demux() if packet.size):
            packet.stream = stream
            out.mux(packet)

    def answer(request):
        request.send_response(200)
        request.end_headers()
        request.wfile.write((tmp_path / "live.mp4").read_bytes())

    with WebServer(answer) as server, running("watch", f"http://{server.host}/a.mp4") as watch:
        until(lambda: len(watch.said("is online")) == 2)
    assert watch.said("is offline")


def test_a_stream_cannot_make_it_open_a_file(tmp_path):
    clip(tmp_path / "own.ts", (3, GUN))

    def answer(request):
        request.send_response(200)
        request.end_headers()
        lines = ["#EXTM3U", "#EXT-X-TARGETDURATION:3", "#EXTINF:3,", f"file://{tmp_path}/own.ts"]
        request.wfile.write("\n".join([*lines, "#EXT-X-ENDLIST\n"]).encode())

    with (
        WebServer(answer) as server,
        running("watch", f"http://{server.host}/a.m3u8", "--model", MODEL) as watch,
    ):
        until(lambda: watch.said("is offline"))
    assert watch.lines == []
