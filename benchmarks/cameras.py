"""How many 1080p RTSP cameras two cores carry, each with a person moving, beside Ultralytics.

python benchmarks/cameras.py PEOPLE_VIDEO LABELLED_FRAME --cameras 1 4 --seconds 60 [--peer PYTHON]

The RTSP server and the cameras run on the same cores. Now and then one camera also shows a gun.
"""

import argparse
import json
import statistics
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import httpx
import psutil
from footage import RATE, busy
from harness import GUNSPOT, hardware
from rigs import Publisher, RtspServer, WebServer, free_port, until

SHOWN_SECONDS = 4
BETWEEN_SHOWINGS = 20
SETTLING = 5


@contextmanager
def cameras(work, clip, count):
    with RtspServer(work) as server, ExitStack() as stack:
        feeds = []
        for number in range(count):
            feeds.append(stack.enter_context(Publisher(server.url(f"c{number}"), clip)))
        yield feeds


@contextmanager
def site(work, feeds, hook, model):
    port, folder = free_port(), Path(tempfile.mkdtemp(dir=work))
    lines = [f"cameras.c{number}.url = '{feed.url}'" for number, feed in enumerate(feeds)]
    lines += ["[[webhooks]]", f"url = 'http://{hook.host}'"]
    (folder / "site.toml").write_text("\n".join(lines))
    command = [GUNSPOT, "serve", "--config", folder / "site.toml", "--port", str(port)]
    process = psutil.Popen([*command, *(["--model", model] if model else [])])
    try:
        until(lambda: any(c.laddr.port == port for c in process.net_connections()))
        with httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=60) as api:
            yield process, lambda: api.get("/cameras").json()
    finally:
        process.terminate()
        process.wait()


def run_gunspot(work, clips, count, seconds, model):
    people, gun = clips
    with (
        cameras(work, people, count) as feeds,
        WebServer() as hook,
        site(work, feeds, hook, model) as (process, status),
    ):
        arrived, shown, memory, fewest = [], [], [], []
        hook.status = lambda body: arrived.append((time.time(), body)) or 200
        until(lambda: all(camera["scans"] for camera in status()))
        time.sleep(SETTLING)
        first, began, spent = status(), time.monotonic(), sum(process.cpu_times()[:2])
        last = first
        for turn in range(max(1, round(seconds / BETWEEN_SHOWINGS))):
            started, feed = time.monotonic(), feeds[turn % count]
            feed.showing = gun
            until(lambda feed=feed: feed.since[0] == gun)
            shown.append((f"c{turn % count}", feed.since[1]))
            time.sleep(SHOWN_SECONDS - 0.5)
            feed.showing = people
            time.sleep(started + BETWEEN_SHOWINGS - time.monotonic())
            memory.append(process.memory_info().rss / 1e6)
            before, last = last, status()
            scans = min(b["scans"] - a["scans"] for a, b in zip(before, last, strict=True))
            fewest.append(scans / (time.monotonic() - started))
        lasted = time.monotonic() - began
        cores = (sum(process.cpu_times()[:2]) - spent) / lasted
    new = [(at, body["after"]["camera"]) for at, body in arrived if body["type"] == "new"]
    delays = [
        at - since
        for camera, since in shown
        for at, where in new
        if where == camera and 0 <= at - since <= SHOWN_SECONDS + 1
    ]
    frames, scans = (
        min(b[count] - a[count] for a, b in zip(first, last, strict=True)) / lasted
        for count in ("frames", "scans")
    )
    third = max(1, len(memory) // 3)
    thirds = [f"{statistics.median(part):.0f}" for part in (memory[:third], memory[-third:])]
    worst = max(camera["worst_lag"] for camera in last)
    print(
        f"gunspot, {count} camera(s), {lasted:.0f} s: {frames:.1f} frames and {scans:.2f} "
        f"searches a second each ({min(fewest):.2f} in the worst {BETWEEN_SHOWINGS} s), "
        f"{worst:.2f} s behind at worst, {cores:.2f} "
        f"cores, {' then '.join(thirds)} MB (peak {max(memory):.0f}). Alarms for {len(delays)} of "
        f"{len(shown)} showings, {len(new) - len(delays)} other(s), at the webhook after "
        f"{statistics.median(delays or [0]):.2f} s (median; {max(delays, default=0):.2f} at most).",
        flush=True,
    )
    return min(fewest) >= 2 and worst <= 1 and frames > 0.97 * RATE


def run_peer(work, clip, count, seconds, python):
    with cameras(work, clip, count) as feeds:
        (work / "list.streams").write_text("\n".join(feed.url for feed in feeds))
        side = Path(__file__).with_name("ultralytics_stream_side.py")
        done = subprocess.run(
            [python, side, str(seconds)], cwd=work, stdout=subprocess.PIPE, text=True, check=True
        )
    rates = json.loads(done.stdout.splitlines()[-1])
    print(f"Ultralytics, {count} camera(s): searches a second each: {rates}", flush=True)
    return max(rates.values()) >= 2


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("people", type=Path)
    parser.add_argument("frame", type=Path)
    parser.add_argument("--span", type=float, nargs=2, default=(6.4, 2.2), help="start and seconds")
    parser.add_argument("--cameras", type=int, nargs="+", default=[1, 4, 6])
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--model")
    parser.add_argument("--peer", help="a Python with ultralytics and onnxruntime")
    given = parser.parse_args()
    print(hardware())
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        clips = (
            busy(given.people, work / "people.mp4", *given.span),
            busy(given.people, work / "gun.mp4", *given.span, given.frame),
        )
        carried = [
            n for n in given.cameras if run_gunspot(work, clips, n, given.seconds, given.model)
        ]
        print("gunspot carries", max(carried, default=0))
        if given.peer:
            count = 1
            while run_peer(work, clips[0], count, min(given.seconds, 15), given.peer):
                count += 1
            print("Ultralytics carries", count - 1)


if __name__ == "__main__":
    main()
