"""Whole commands on a machine that fails them. `run_gunspot` also refuses any traceback."""

import json
import multiprocessing
import random
import signal
import struct
import subprocess
import time
import zipfile
import zlib
from concurrent.futures import ProcessPoolExecutor

import httpx
import onnx
import pytest
from samples import TINY_TOML, command, results, run_gunspot
from watch_samples import GUN, MODEL, clip

import gunspot
from gunspot import GunspotError
from gunspot.media.video import read_frames
from gunspot.watching.store import Store

HEED_CTRL_C = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"


def limited(kind, size):
    return f"import resource; resource.setrlimit(resource.RLIMIT_{kind}, ({size}, {size}))"


@pytest.fixture
def tune(labelled_photos, tmp_path):
    (tmp_path / "tiny.toml").write_text(f"{TINY_TOML}epochs = 2\nweight_decay = 0\n")
    return lambda out: ("tune", labelled_photos, "--config", tmp_path / "tiny.toml", "--out", out)


def test_a_full_disk_stops_a_run_that_then_resumes_and_two_runs_share_a_cache(
    tune, tmp_path, monkeypatch
):
    monkeypatch.setenv("GUNSPOT_CACHE", str(tmp_path / "cache"))
    stopped = run_gunspot(*tune(tmp_path / "a"), before=limited("FSIZE", 1_000_000))
    assert stopped.returncode == 1 and str(tmp_path) in stopped.stderr.splitlines()[-1]
    assert not list(tmp_path.glob("a/.*.partial"))
    monkeypatch.setenv("GUNSPOT_CACHE", str(tmp_path / "cold"))
    both = [subprocess.Popen(command(*tune(tmp_path / name))) for name in "ab"]
    assert [process.wait() for process in both] == [0, 0]
    assert results(tmp_path / "a") == results(tmp_path / "b")


@pytest.mark.parametrize("option", ["--out", "--coco"])
def test_a_full_disk_leaves_no_half_file_and_names_the_whole_one(tmp_path, option):
    video, out = clip(tmp_path / "a.mp4", (3, GUN)), tmp_path / "out/boxes.json"
    done = run_gunspot("detect", video, "--model", MODEL, option, out, before=limited("FSIZE", 999))
    assert done.returncode == 1 and str(out) in done.stderr and "partial" not in done.stderr
    assert [path for path in out.parent.rglob("*") if path.is_file()] == []


def test_a_folder_that_cannot_be_written_is_named(tmp_path):
    video = clip(tmp_path / "a.mp4", (1, GUN))
    for call in (["detect", "--out"], ["watch", "--site"], ["serve", "--port", 0, "--site"]):
        done = run_gunspot(*call, video / "below", video, "--model", MODEL)
        assert done.returncode == 1 and str(video) in done.stderr


def test_without_a_network_the_missing_weights_are_named(labelled_photos, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "hub"))
    done = run_gunspot("tune", labelled_photos, "--out", tmp_path / "run")
    assert done.returncode == 1 and "check the network and run again" in done.stderr
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize("seed", range(12))
def test_a_model_with_one_wrong_bit_is_refused(tuned, detector, tmp_path, seed):
    content = bytearray((tuned, detector)[seed % 2].model.read_bytes())
    content[random.Random(seed).randrange(len(content) - 30)] ^= 1 << seed % 8
    (tmp_path / "model.onnx").write_bytes(content)
    with pytest.raises(GunspotError, match="damaged"):
        gunspot.load(tmp_path)


def test_a_sealed_model_is_plain_onnx(detector):
    onnx.checker.check_model(detector.model)
    assert "gunspot_crc32" in {entry.key for entry in onnx.load(detector.model).metadata_props}


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_stopping_at_any_moment_leaves_whole_files(tmp_path, stop):
    video = clip(tmp_path / "a.mp4", *[(1, GUN), (11, None)] * 30, rate=2)
    site, chance = tmp_path / "site", random.Random(0)
    for call in [["watch", "--site", site]] * 2 + [["detect", "--out", tmp_path / "drawn"]]:
        arguments = command(*call, video, "--model", MODEL, "--json", before=HEED_CTRL_C)
        with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
            first = json.loads(process.stdout.readline())
            time.sleep(chance.random() / 5)
            process.send_signal(stop)
            assert b"Traceback" not in process.communicate()[1]
        assert "id" not in first or Store(site).event(first["id"])
    assert list(gunspot.watch(clip(video, (1, None)), MODEL, site=site)) == []
    store = Store(site)
    for event in store.events():
        assert event.end_time and store.snapshot(event.id).read_bytes().endswith(b"\xff\xd9")
        assert not event.has_clip or list(read_frames(store.clip(event.id)))
    assert all(list(read_frames(drawn)) for drawn in tmp_path.glob("drawn/*.mp4"))


def test_a_server_takes_an_impatient_second_ctrl_c(tmp_path):
    call = command("serve", "--port", 0, "--site", tmp_path, "--model", MODEL, before=HEED_CTRL_C)
    with subprocess.Popen(call, stderr=subprocess.PIPE, text=True) as process:
        url = next(line for line in process.stderr if "Serving at" in line).split()[-1]
        assert httpx.get(url, trust_env=False, timeout=30).status_code == 200
        for _ in range(2):
            process.send_signal(signal.SIGINT)
            time.sleep(0.03)
        assert "Traceback" not in process.stderr.read()


def test_it_works_in_a_spawned_process(tuned, labelled_photos):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        there = pool.submit(gunspot.predict, labelled_photos, tuned.folder).result()
    assert there == gunspot.predict(labelled_photos, tuned)


def test_input_past_a_limit_is_refused_under_a_cap_on_memory_and_time(labelled_photos, tmp_path):
    def refusal(*call):
        done = run_gunspot(*call, before=f"{limited('DATA', 3 * 2**30)}\n{limited('CPU', 60)}")
        assert done.returncode in (1, 2)
        return done.stdout + done.stderr

    png = bytearray((labelled_photos / "handgun/000.png").read_bytes())
    png[16:24] = struct.pack(">II", 15_000, 15_000)
    png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
    (tmp_path / "huge.png").write_bytes(png)
    assert "limit of 120 megapixels" in refusal("detect", tmp_path / "huge.png")

    with zipfile.ZipFile(tmp_path / "bomb.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as bomb:
        for number in range(2):
            bomb.writestr(f"handgun/{number}.jpg", bytes(200 * 2**20))
    assert "bomb.zip" in refusal("data", "import", tmp_path / "bomb.zip", "--out", tmp_path / "set")

    axes = (
        f"{name} = {list(range(32, 200))}" for name in ("width", "batch_size", "epochs", "size")
    )
    (tmp_path / "vast.toml").write_text("\n".join(["[space]", *axes]))
    vast = "--config", tmp_path / "vast.toml", "--out", tmp_path / "run"
    assert "limit of 20,000" in refusal("tune", labelled_photos, *vast)
