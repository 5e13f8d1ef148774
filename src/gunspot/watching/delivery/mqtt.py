"""Publish events as Frigate does, under a prefix of our own."""

import ssl
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from paho.mqtt.client import Client, MQTTMessage, MQTTMessageInfo
from paho.mqtt.enums import CallbackAPIVersion

from gunspot.base.errors import UsageError
from gunspot.base.progress import log
from gunspot.watching.addresses import from_environment
from gunspot.watching.config import MqttSettings
from gunspot.watching.delivery.courier import Target, Undelivered
from gunspot.watching.delivery.home_assistant import discovery, node
from gunspot.watching.events import LABEL, Message
from gunspot.watching.store import Store

_KEEP_ALIVE = 15
_TIMEOUT = 5.0


class Broker(Target):
    key = "mqtt"

    def __init__(
        self, settings: MqttSettings, ca_file: Path | None, cameras: Sequence[str]
    ) -> None:
        self._settings, self._prefix = settings, settings.prefix
        tls = settings.tls or ca_file is not None
        self._port = settings.port or (8883 if tls else 1883)
        self.name = f"The broker at {settings.host}:{self._port}"
        self._online = dict.fromkeys(cameras, False)
        self._alarms: dict[str, set[str]] = {}
        self._configs = discovery(settings, cameras) if settings.discovery else {}
        self._connected, self._lock = threading.Event(), threading.RLock()
        self._trouble: str | None = None
        # With a fixed id, the broker drops a dead session's will before it takes our "online".
        self._client = client = Client(CallbackAPIVersion.VERSION2, f"gunspot-{node(settings)}")
        if settings.password and not settings.username:
            raise UsageError("[mqtt] a password needs a username.")
        if settings.username:
            password = settings.password and from_environment(settings.password)
            client.username_pw_set(from_environment(settings.username), password)
        if tls:
            try:
                client.tls_set(None if ca_file is None else str(ca_file))
            except OSError as error:
                raise UsageError(f"{ca_file}: not a readable PEM certificate.") from error
        client.will_set(f"{self._prefix}/available", "offline", 1, retain=True)
        client.reconnect_delay_set(1, 5)
        client.on_connect, client.on_message = self._on_connect, self._on_message
        client.on_disconnect = client.on_connect_fail = self._on_loss

    def open(self, store: Store) -> None:
        self._store = store
        self._alarms = {c: {event.id for event in store.open_events(c)} for c in self._online}
        self._client.connect_async(self._settings.host, self._port, _KEEP_ALIVE)
        self._client.loop_start()

    def close(self) -> None:
        if self._connected.is_set():
            with suppress(Undelivered):
                self._confirm(self._publish("available", "offline"))
        self._client.on_disconnect = None
        self._client.disconnect()
        self._client.loop_stop()

    @property
    def trouble(self) -> str | None:
        return self._trouble

    def camera_is(self, camera: str, *, online: bool) -> None:
        with self._lock:
            self._online[camera] = online
            if self._connected.is_set():
                self._publish_state(camera)

    def send(self, message: Message) -> None:
        if not self._connected.wait(_TIMEOUT):
            raise Undelivered(self._trouble or "it does not answer")
        event = message.after
        # The picture goes first, so that an automation that fires on the alarm finds it.
        if event.snapshot != message.before.snapshot:
            with suppress(OSError):
                jpeg = self._store.snapshot(event.id).read_bytes()
                self._publish(f"{event.camera}/{LABEL}/snapshot", jpeg, qos=0)
        with self._lock:
            alarms = self._alarms.setdefault(event.camera, set())
            (alarms.discard if message.type == "end" else alarms.add)(event.id)
            self._publish(f"{event.camera}/{LABEL}", str(len(alarms)))
        self._confirm(self._publish("events", message.model_dump_json(), retain=False))

    def _publish(
        self, topic: str, payload: str | bytes, *, retain: bool = True, qos: int = 1
    ) -> MQTTMessageInfo:
        return self._client.publish(f"{self._prefix}/{topic}", payload, qos, retain)

    def _confirm(self, sent: MQTTMessageInfo) -> None:
        with suppress(RuntimeError, ValueError):  # The connection broke in between.
            sent.wait_for_publish(_TIMEOUT)
            if sent.is_published():
                return
        raise Undelivered("it does not answer")

    def _publish_state(self, camera: str) -> None:
        self._publish(f"{camera}/available", "online" if self._online[camera] else "offline")
        self._publish(f"{camera}/{LABEL}", str(len(self._alarms[camera])))

    def _announce(self) -> None:
        for topic, config in self._configs.items():
            self._client.publish(topic, config, 1, retain=True)
        self._publish("available", "online")
        with self._lock:
            for camera in self._online:
                self._publish_state(camera)
            self._connected.set()

    def _on_connect(self, client: Client, _: Any, flags: Any, reason: Any, properties: Any) -> None:
        if reason.is_failure:
            self._complain(f"it refuses the login ({reason})")
            return
        self._trouble = None
        log.info("%s is connected.", self.name)
        if self._settings.discovery:
            start = self._settings.discovery_prefix
            own_configs = f"{start}/+/{node(self._settings)}/+/config"
            client.subscribe([(f"{start}/status", 1), (own_configs, 1)])
        self._announce()

    def _on_message(self, client: Client, _: Any, message: MQTTMessage) -> None:
        if message.topic.endswith("/status"):
            if message.payload == b"online":
                self._announce()
        elif message.retain and message.topic not in self._configs:
            client.publish(message.topic, b"", 1, retain=True)  # A camera that was removed.

    def _on_loss(self, *_: Any) -> None:
        self._connected.clear()
        cause = sys.exception()  # Paho calls this while it handles the error, and passes none.
        if isinstance(cause, ssl.SSLCertVerificationError):
            self._complain(f"its certificate is not trusted ({cause.verify_message}). See ca_file")
        else:
            self._complain(self._trouble or "it cannot be reached")

    def _complain(self, trouble: str) -> None:
        if trouble != self._trouble:
            log.warning("%s: %s. Alarms wait for it.", self.name, trouble)
        self._trouble = trouble
