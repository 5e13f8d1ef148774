"""Check discovery against a real Home Assistant, through a broker with TLS, all on loopback.

python benchmarks/home_assistant.py GUN_PHOTO EMPTY_PHOTO --peer PYTHON_WITH_HOMEASSISTANT
"""

import argparse
import json
import subprocess
import tempfile
import threading
from contextlib import ExitStack
from pathlib import Path

from harness import GUNSPOT
from PIL import Image
from rigs import Mosquitto, Publisher, RtspServer, encode, free_port, until

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("photos", nargs=2)
parser.add_argument("--peer", required=True)
arguments = parser.parse_args()


def reaches(entity, wanted):
    until(lambda: wanted(states.get(entity)), 300)
    print(entity, states[entity], flush=True)


with ExitStack() as stack:
    folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
    gun, empty = (Image.open(path).resize((512, 512)) for path in arguments.photos)
    video = encode(folder / "a.mp4", [empty] * 100 + [gun] * 30)
    broker = stack.enter_context(Mosquitto(folder, tls=True))
    rtsp = stack.enter_context(RtspServer(folder))
    stack.enter_context(Publisher(rtsp.url("a"), video))
    (folder / "site.toml").write_text(
        f"cooldown = 2\ncameras.door.url = '{rtsp.url('a')}'\n"
        f"[mqtt]\nhost = '127.0.0.1'\nport = {broker.tls_port}\nca_file = '{broker.certificate}'"
    )
    (folder / "configuration.yaml").touch()
    side = Path(__file__).with_name("home_assistant_side.py")
    call = [arguments.peer, side, folder, str(broker.port), str(free_port())]
    home = subprocess.Popen(call, stdout=subprocess.PIPE, text=True)
    watch = subprocess.Popen([GUNSPOT, "watch", "--config", folder / "site.toml"])
    for process in (home, watch):
        stack.callback(process.wait)
        stack.callback(process.kill)
    states = {}
    threading.Thread(target=lambda: [states.update(json.loads(x)) for x in home.stdout]).start()

    alarm = "binary_sensor.gunspot_door_possible_handgun"
    reaches("version", bool)
    reaches("binary_sensor.gunspot_door_connected", lambda state: state == "on")
    for value in ("off", "on", "off"):
        reaches(alarm, lambda state, value=value: state == value)
    reaches("image.gunspot_door_last_alarm", lambda state: state and state[0].isdigit())
    watch.kill()
    reaches(alarm, lambda state: state == "unavailable")
