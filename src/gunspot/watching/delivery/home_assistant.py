"""The entities that Home Assistant discovers over MQTT: a device for each camera."""

import json
from collections.abc import Iterable
from importlib.metadata import version

from gunspot.watching.config import MqttSettings
from gunspot.watching.events import LABEL


def node(settings: MqttSettings) -> str:
    return settings.prefix.replace("/", "_")


def discovery(settings: MqttSettings, cameras: Iterable[str]) -> dict[str, str]:
    """The payload of each config topic."""
    configs, process = {}, {"topic": f"{settings.prefix}/available"}
    origin = {"name": "gunspot", "sw_version": version("gunspot")}
    for camera in cameras:
        own, device = f"{settings.prefix}/{camera}", f"{node(settings)}_{camera}"
        entities = {
            ("binary_sensor", "alarm"): {
                "name": "Possible handgun",
                "device_class": "safety",
                "state_topic": f"{own}/{LABEL}",
                "value_template": "{{ 'ON' if value | int(0) > 0 else 'OFF' }}",
                "availability": [process, {"topic": f"{own}/available"}],
                "availability_mode": "all",
            },
            ("binary_sensor", "connected"): {
                "name": "Connected",
                "device_class": "connectivity",
                "entity_category": "diagnostic",
                "state_topic": f"{own}/available",
                "payload_on": "online",
                "payload_off": "offline",
                "availability": [process],
            },
            ("image", "snapshot"): {
                "name": "Last alarm",
                "image_topic": f"{own}/{LABEL}/snapshot",
                "availability": [process],
            },
        }
        for (component, kind), entity in entities.items():
            topic = (
                f"{settings.discovery_prefix}/{component}/{node(settings)}/{camera}_{kind}/config"
            )
            about = {"identifiers": [device], "name": f"gunspot {camera}", "model": "Camera watch"}
            shared = {"unique_id": f"{device}_{kind}", "device": about, "origin": origin}
            configs[topic] = json.dumps(entity | shared)
    return configs
