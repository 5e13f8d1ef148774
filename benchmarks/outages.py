"""Kill the camera, the broker and gunspot in the middle of events, and count what is lost.

python benchmarks/outages.py GUN_PHOTO EMPTY_PHOTO [--times 20] [--model M]
"""

import argparse
import random
import subprocess
import tempfile
import time
from collections import Counter
from pathlib import Path

from harness import GUNSPOT
from PIL import Image
from rigs import Mosquitto, Publisher, RtspServer, Subscriber, WebServer, encode, until

from gunspot.watching.store import Store

COOLDOWN = 6


class Watcher:
    def __init__(self, config, model):
        self.command = [
            GUNSPOT,
            "watch",
            "--config",
            config,
            *(["--model", model] if model else []),
        ]

    def start(self):
        self.process = subprocess.Popen(self.command, stdout=subprocess.DEVNULL)

    def kill(self):
        self.process.kill()
        self.process.wait()


def run(work, clips, times, model):
    gun, empty = clips
    chance, split = random.Random(0), Counter()
    with (
        RtspServer(work) as rtsp,
        Mosquitto(work) as broker,
        Publisher(rtsp.url("a"), empty) as feed,
        Subscriber(broker) as heard,
        WebServer() as hook,
    ):
        (work / "site.toml").write_text(
            f"site = 'site'\ncooldown = {COOLDOWN}\ncameras.a.url = '{feed.url}'\n"
            f"[mqtt]\nhost = '127.0.0.1'\nport = {broker.port}\n"
            f"[[webhooks]]\nurl = 'http://{hook.host}'"
        )
        watcher, store = Watcher(work / "site.toml", model), Store(work / "site")
        watcher.start()
        try:
            for name, victim in {"camera": rtsp, "broker": broker, "gunspot": watcher}.items():
                for _ in range(times):
                    before, feed.showing = len(store.events()), gun
                    until(lambda before=before: len(store.events()) > before)
                    # Mostly in the first moments, while its first message is on the way.
                    time.sleep(chance.random() ** 4)
                    victim.kill()
                    time.sleep(chance.random())
                    victim.start()
                    time.sleep(3)
                    feed.showing = empty
                    until(lambda: feed.since[0] == empty and not store.open_events("a"))
                    split[name] += len(store.events()) - before > 1
            until(lambda: not store.backlog("mqtt"))
            time.sleep(3)
        finally:
            watcher.kill()
        confirmed = {event.id for event in store.events()}
        print(f"{len(confirmed)} events. Showings that got a second id: {dict(split)}")
        for target, messages in (("MQTT", heard.events), ("webhook", hook.taken)):
            for kind in ("new", "end"):
                ids = [message["after"]["id"] for message in messages(kind)]
                print(
                    f"{target} {kind}: {len(confirmed - set(ids))} lost, "
                    f"{len(ids) - len(set(ids))} repeat(s), "
                    f"{len(set(ids) - confirmed)} with an unknown id"
                )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, nargs=2)
    parser.add_argument("--times", type=int, default=20)
    parser.add_argument("--model")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as work:
        clips = [
            encode(
                Path(work) / f"{n}.mp4", [Image.open(photo).convert("RGB").resize((256, 256))] * 10
            )
            for n, photo in enumerate(given.photos)
        ]
        run(Path(work), clips, given.times, given.model)


if __name__ == "__main__":
    main()
