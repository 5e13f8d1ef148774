import json
import os
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import pytest
from detector_samples import frame
from PIL import Image
from rigs import WebServer, encode
from samples import run_gunspot
from watch_samples import GUN, MODEL, clip, config

import gunspot
from gunspot import GunspotError
from gunspot.media.video import read_frames
from gunspot.watching.delivery import courier
from gunspot.watching.store import Store

TRAINING = "import sys; sys.modules.update(dict.fromkeys(['torch', 'scipy', 'cv2', 'onnx']))"


def watch(sources, **options):
    return list(gunspot.watch(sources, MODEL, **options))


def near(box, other):
    return box == pytest.approx(other, abs=8)


def test_a_gun_in_a_recording_is_one_event_with_its_pictures(tmp_path):
    video = clip(tmp_path / "hall é.mp4", (7, None), (3, GUN), (12, None))
    done = run_gunspot(
        "watch", video, "--model", MODEL, "--site", tmp_path / "site", "--json", before=TRAINING
    )
    new, end = map(json.loads, done.stdout.splitlines())
    assert (done.returncode, new["type"], end["type"]) == (0, "new", "end")
    assert (new["source"], new["id"]) == (str(video), end["id"])
    assert 7.4 <= new["time"] <= 8 and 9.5 <= end["time"] <= 10
    assert near(new["box"], GUN)
    assert "220 frames" in done.stderr and "0 dropped" in done.stderr
    assert Image.open(new["snapshot"]).size == (160, 128)
    reds = [f.image().getpixel((55, 55))[0] > 200 for f in read_frames(Path(end["clip"]))]
    assert 48 <= len(reds) <= 54 and sum(reds) == 15 and not reds[0] and not reds[-1]
    (event,) = Store(tmp_path / "site").events()
    assert event.end_time - event.start_time == pytest.approx(2.7, abs=0.4)


@pytest.mark.parametrize("rate", [1, 5, 30])
def test_the_frame_rate_does_not_matter(tmp_path, rate):
    new, _ = watch(clip(tmp_path / "a.mp4", (2, None), (1, GUN), (2, None), rate=rate))
    assert 2 <= new.time < 3


def test_a_flash_and_an_empty_scene_raise_nothing(tmp_path):
    assert watch(clip(tmp_path / "a.mp4", (2, None), (0.2, GUN), (12, None))) == []


def test_rotation_and_uneven_stamps(tmp_path):
    stored = [frame(1, box).rotate(90, expand=True) for box in [None] * 3 + [GUN] * 4]
    times = [100, 100.1, 130, 160, 160.3, 160.6, 160.9]
    new, *_ = watch(encode(tmp_path / "a.mp4", stored, rotation=-90, times=times))
    assert near(new.box, GUN) and 60 <= new.time <= 60.6


def test_a_small_gun_in_a_large_frame_keeps_its_pixels(tmp_path):
    gun = (1500, 900, 1530, 928)
    new, _ = watch(clip(tmp_path / "a.mp4", (1, None), (1, gun), rate=5, size=(1920, 1080)))
    assert near(new.box, gun)


@pytest.mark.parametrize(
    ("rules", "zones"),
    [
        ("zones.till = [[0, 0], [0.6, 0], [0.6, 1], [0, 1]]", [["till"]]),
        ("zones.door = [[0.6, 0], [1, 0], [1, 1]]", []),
        ("mutes = [[0.25, 0.31, 0.45, 0.55]]", []),
        ("mutes = [[0.1, 0.1, 0.9, 0.9]]", [[]]),
        ("threshold = 1.0", []),
        ("armed = []", [[]]),
    ],
)
def test_a_cameras_rules(tmp_path, rules, zones):
    clip(tmp_path / "a.mp4", (2, GUN))
    changes = gunspot.watch(config=config(tmp_path, f"[cameras.shop]\nurl = 'a.mp4'\n{rules}"))
    assert [change.zones for change in changes if change.type == "new"] == zones


def test_bad_files_are_named_and_hold_up_no_other(tmp_path):
    clip(tmp_path / "good.mp4", (2, GUN))
    (tmp_path / "bad.mp4").write_text("no video")
    done = run_gunspot("watch", tmp_path, tmp_path / "gone.mp4", "--model", MODEL)
    assert done.returncode == 1 and len(done.stdout.splitlines()) == 2
    assert "bad.mp4: not a video" in done.stderr and "gone.mp4: No such file" in done.stderr


@pytest.mark.parametrize("name", ["caf\udce9.mp4", "12:30 me@home.mp4", "${HOME}.mp4", "0"])
def test_any_file_name_will_do(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    clip(tmp_path / "a.mp4", (1, GUN)).rename(name)
    assert [change.source for change in watch(name)] == [name, name]


def test_a_recording_over_http_ends_too(tmp_path):
    content = clip(tmp_path / "a.mkv", (20, None), (1, GUN)).read_bytes()

    def answer(request):
        request.send_response(200)
        request.send_header("Content-Length", str(len(content)))
        request.end_headers()
        request.wfile.write(content)

    with WebServer(answer) as server:
        new, _ = watch(f"http://{server.host}/a.mkv")
    assert 20 < new.time < 21


def test_age_and_size_are_capped_and_true_alarms_go_last(tmp_path, monkeypatch):
    watch(clip(tmp_path / "a.mp4", *[(1, GUN), (12, None)] * 3, rate=2), site=tmp_path / "site")
    store = Store(tmp_path / "site")
    newest, _, oldest = store.events()
    store.judge(oldest.id, "true")
    one = sum(file.stat().st_size for file in store.files(newest.id).iterdir()) + 4096
    store.prune(30, 2.5 * one)
    assert [event.id for event in store.events()] == [newest.id, oldest.id]
    assert len(list(store.files("").iterdir())) == 2
    later = time.time() + 31 * 86_400
    monkeypatch.setattr(time, "time", lambda: later)
    store.prune(30, 1e9)
    assert store.events() == list(store.files("").iterdir()) == []


def test_pruning_leaves_the_users_own_folders_alone(tmp_path):
    names = ["events/party", "walks/hills", f"events/{'a' * 16}", "walks/door-2020-01-01-120000"]
    for name in names:
        (tmp_path / name).mkdir(parents=True)
        (tmp_path / name / "0001.jpg").touch()
        os.utime(tmp_path / name, (0, 0))
    watch(clip(tmp_path / "a.mp4", (1, None)), site=tmp_path)
    assert [(tmp_path / name).exists() for name in names] == [True, True, False, False]


def test_a_full_disk_costs_the_record_and_not_the_alarm(tmp_path, monkeypatch, caplog):
    def full(*_):
        raise OSError(28, "No space left on device")

    def no_room(self, *_):
        with self._explained():
            raise sqlite3.OperationalError("database or disk is full")

    monkeypatch.setattr("gunspot.watching.recorder.write_jpeg", full)
    monkeypatch.setattr("gunspot.watching.camera.write_clip", full)
    monkeypatch.setattr(Store, "save", no_room)
    with WebServer() as hook:
        site = config(tmp_path, f"[[webhooks]]\nurl = 'http://{hook.host}'")
        changes = watch(clip(tmp_path / "a.mp4", (2, GUN)), config=site)
    assert [c.type for c in changes] == [body["type"] for body in hook.taken()] == ["new", "end"]
    assert "No space left" in caplog.text


def test_a_damaged_or_newer_database_is_explained(tmp_path):
    video = clip(tmp_path / "a.mp4", (1, None))
    sqlite3.connect(tmp_path / "events.sqlite").execute("PRAGMA user_version = 99")
    with pytest.raises(GunspotError, match="newer gunspot"):
        watch(video, site=tmp_path)
    (tmp_path / "events.sqlite").write_bytes(b"no database" * 100)
    with pytest.raises(GunspotError, match=r"events\.sqlite: .*Move the file away"):
        watch(video, site=tmp_path)


def test_a_damaged_record_holds_up_no_later_alarm(tmp_path, monkeypatch, caplog):
    video = clip(tmp_path / "a.mp4", (2, GUN))
    with WebServer() as hook:
        site = config(tmp_path, f"site = 's'\nwebhooks.url = 'http://{hook.host}'")
        with monkeypatch.context() as patch:
            patch.setattr(courier, "_SECONDS_TO_FINISH", 0)
            hook.status = lambda _: 500
            watch(video, config=site)
        with closing(sqlite3.connect(tmp_path / "s/events.sqlite")) as db, db:
            db.execute("UPDATE outbox SET message = CAST(x'7bff' AS TEXT) WHERE type = 'new'")
            db.execute("UPDATE events SET record = substr(record, 2)")
        hook.status = lambda _: 200
        new, _ = watch(video, config=site)
    assert [body["type"] for body in hook.taken()] == ["end", "new", "end"]
    assert [event.id for event in Store(tmp_path / "s").events()] == [new.id]
    assert "a damaged message" in caplog.text and "a damaged event" in caplog.text


def test_a_classifier_can_watch_too(tuned, labelled_photos, tmp_path):
    images = [Image.open(labelled_photos / f"{name}/000.png") for name in ("no_handgun", "handgun")]
    video = encode(tmp_path / "a.mp4", [images[0]] * 20 + [images[1]] * 20)
    assert [2 <= change.time <= 4 for change in gunspot.watch(video, tuned)] == [True, True]
