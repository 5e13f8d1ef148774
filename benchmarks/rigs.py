"""Real cameras, brokers and webhooks on loopback, for the benchmarks and the tests."""

import json
import os
import shutil
import socket
import subprocess
import threading
import time
from contextlib import suppress
from fractions import Fraction
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import av
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

_TOOLS = Path(__file__).parent.parent / ".venv/tools/bin"


def program(name):
    return shutil.which(name, path=os.pathsep.join([os.environ["PATH"], str(_TOOLS), "/usr/sbin"]))


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        return taken.getsockname()[1]


def until(condition, seconds=40):
    """Wait for a true value of `condition`, and return it."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError("It did not happen in time.")
        time.sleep(0.02)
    return value


def encode(path, images, rate=10, *, rotation=0, times=None, bit_rate=None):
    """H.264 as a camera sends it: no B-frames, and a key frame each second."""
    with av.open(str(path), "w") as container:
        options = {"preset": "veryfast", "bf": "0", "g": str(rate), "sc_threshold": "0"}
        stream = container.add_stream("libx264", rate, options=options)
        stream.cctx.time_base = tick = Fraction(1, 90_000)
        if bit_rate:
            stream.cctx.bit_rate = bit_rate
        if rotation:
            stream.set_display_rotation(rotation)
        for number, image in enumerate(images):
            if not number:
                stream.cctx.width, stream.cctx.height = image.size
            frame = av.VideoFrame.from_image(image)
            frame.pts = round((times[number] if times else number / rate) / tick)
            frame.time_base = tick
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


class Service:
    """A server that can be killed, and started again on the same port."""

    def __init__(self):
        self.port, self.process = free_port(), None

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()

    def start(self):
        def listens():
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", self.port)) == 0

        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        self.process = subprocess.Popen(self.command, **quiet)
        until(listens)

    def kill(self):
        self.process.kill()
        self.process.wait()


class RtspServer(Service):
    def __init__(self, folder, password=None):
        """With a `password`, readers must log in as "guard"."""
        super().__init__()
        users = [{"user": "any", "permissions": [{"action": "publish"}]}]
        reader = {"user": "guard", "pass": password} if password else {"user": "any"}
        settings = {
            "rtspAddress": f"127.0.0.1:{self.port}",
            "rtspTransports": ["tcp"],
            **dict.fromkeys(["rtmp", "hls", "webrtc", "srt", "api", "metrics", "playback"], False),
            "authInternalUsers": [*users, reader | {"permissions": [{"action": "read"}]}],
            "paths": {"all_others": None},
        }
        (folder / "mediamtx.yml").write_text(json.dumps(settings))
        self.command = [program("mediamtx"), folder / "mediamtx.yml"]

    def url(self, name, login=""):
        return f"rtsp://{login}{'@' * bool(login)}127.0.0.1:{self.port}/{name}"


class Mosquitto(Service):
    def __init__(self, folder, password=None, *, tls=False):
        """With a `password`, clients must log in as "guard". Its sessions outlive a kill."""
        super().__init__()
        lines = [f"listener {self.port} 127.0.0.1", f"allow_anonymous {str(not password).lower()}"]
        lines += ["persistence true", f"persistence_location {folder}/", "user root"]
        lines += ["autosave_on_changes true", "autosave_interval 1"]
        if password:
            users = folder / "users"
            subprocess.run(
                [program("mosquitto_passwd"), "-c", "-b", users, "guard", password], check=True
            )
            lines.append(f"password_file {users}")
        if tls:
            self.tls_port, self.certificate, key = free_port(), folder / "ca.pem", folder / "ca.key"
            request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=rig"
            request += " -addext subjectAltName=IP:127.0.0.1"
            call = ["openssl", *request.split(), "-out", self.certificate, "-keyout", key]
            subprocess.run(call, check=True, capture_output=True)
            lines += [f"listener {self.tls_port} 127.0.0.1"]
            lines += [f"certfile {self.certificate}", f"keyfile {key}"]
        (folder / "mosquitto.conf").write_text("\n".join(lines) + "\n")
        self.command = [program("mosquitto"), "-c", folder / "mosquitto.conf"]
        self.password = password


class Subscriber:
    """Hears every topic, and keeps its session while it is away."""

    def __init__(self, broker, name="listener"):
        self.messages, self.latest, ready = [], {}, threading.Event()
        self.client = Client(CallbackAPIVersion.VERSION2, name, clean_session=False)
        if broker.password:
            self.client.username_pw_set("guard", broker.password)
        self.client.reconnect_delay_set(1, 1)
        self.client.on_connect = lambda client, *_: client.subscribe("#", 1)
        self.client.on_subscribe = lambda *_: ready.set()
        self.client.on_message = self._hear
        self.client.connect("127.0.0.1", broker.port)
        self.client.loop_start()
        until(ready.is_set)
        # The broker saves when a message changes its state, and a subscription alone does not.
        self.client.publish(f"rig/{name}", "here", 1, retain=True).wait_for_publish()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.client.disconnect()
        self.client.loop_stop()

    def events(self, kind=None):
        own = (json.loads(m.payload) for m in self.messages if m.topic == "gunspot/events")
        return [message for message in own if kind in (None, message["type"])]

    def _hear(self, client, _, message):
        self.messages.append(message)
        self.latest[message.topic] = message.payload


class Publisher:
    """A camera. It loops the clip that `showing` names in real time, and reconnects by itself."""

    def __init__(self, url, clip):
        self.url, self.showing = url, clip
        self.since = None
        """The clip that is on the air, and the Unix time of its first frame."""
        self._stop, self._thread = threading.Event(), threading.Thread(target=self._run)

    def __enter__(self):
        self._thread.start()
        until(lambda: self.since)
        return self

    def __exit__(self, *_):
        self._stop.set()
        self._thread.join()

    def _run(self):
        while not self._stop.wait(0.1):
            options = {"rtsp_transport": "tcp"}
            with suppress(av.FFmpegError, OSError), av.open(self.url, "w", "rtsp", options) as out:
                self._send(out)

    def _send(self, out):
        started, sent, stream = time.time(), 0, None
        while not self._stop.is_set():
            with av.open(str(clip := self.showing)) as source:
                own = source.streams.video[0]
                stream = stream or out.add_stream_from_template(own)
                rate = round(float(own.average_rate))
                for packet in (packet for packet in source.demux(own) if packet.size):
                    if packet.is_keyframe and clip != self.showing:
                        break
                    if self._stop.wait(started + sent / rate - time.time()):
                        return
                    packet.pts = packet.dts = round(sent / rate / own.time_base)
                    packet.stream, sent = stream, sent + 1
                    out.mux(packet)
                    if not self.since or self.since[0] != clip:
                        self.since = clip, time.time()


class WebServer:
    """`answer(handler)` serves each request. By default, posts are kept and answered `status`."""

    def __init__(self, answer=None):
        self.posts, self.status = [], 200
        serve = answer or self._keep

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                with suppress(OSError):
                    serve(self)

            do_POST = do_GET

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.host = f"127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def _keep(self, request):
        body = json.loads(request.rfile.read(int(request.headers["Content-Length"])))
        status = self.status(body) if callable(self.status) else self.status
        self.posts.append((status, body, request.headers))
        request.send_response(status)
        request.send_header("Location", "/elsewhere")
        request.end_headers()

    def taken(self, kind=None):
        return [b for status, b, _ in self.posts if status == 200 and kind in (None, b["type"])]
