import json
import re
import signal

import pytest
from rigs import Mosquitto, Publisher, RtspServer, Subscriber, WebServer, until
from watch_samples import GUN, clip, config, need, running

import gunspot
from gunspot.watching.delivery import courier

FRIGATE = {"id", "camera", "label", "score", "top_score", "frame_time", "start_time", "end_time"}
FRIGATE |= {"box", "area", "false_positive", "has_snapshot", "has_clip"}
FRIGATE |= {"current_zones", "entered_zones"}


@pytest.fixture
def broker(tmp_path):
    need("mosquitto")
    with Mosquitto(tmp_path, "br0ker-pw") as started:
        yield started


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setattr(courier, "_FIRST_RETRY", 0.01)
    monkeypatch.setenv("MQTT_PASSWORD", "br0ker-pw")


def with_broker(folder, broker, camera="door", url="a.mp4"):
    return config(
        folder,
        f"""cameras.{camera}.url = '{url}'
        [mqtt]
        host = '127.0.0.1'
        port = {broker.port}
        username = 'guard'
        password = '${{MQTT_PASSWORD}}'""",
    )


def test_events_go_out_in_frigates_envelope(broker, tmp_path):
    clip(tmp_path / "a.mp4", (12, GUN), rate=2)
    with Subscriber(broker) as heard:
        list(gunspot.watch(config=with_broker(tmp_path, broker)))
        until(lambda: heard.latest.get("gunspot/available") == b"offline")
    new, update, end = heard.events()
    assert [m["type"] for m in (new, update, end)] == ["new", "update", "end"]
    assert all(set(m[side]) >= FRIGATE for m in (new, end) for side in ("before", "after"))
    assert (new["after"]["end_time"], end["before"]["end_time"]) == (None, None)
    assert end["after"]["end_time"] > end["after"]["start_time"] > 1.7e9
    counts = [m.payload for m in heard.messages if m.topic == "gunspot/door/handgun"]
    assert b"1" in counts and counts[-1] == b"0"
    with Subscriber(broker, "late") as late:
        assert until(lambda: late.latest.get("gunspot/door/handgun/snapshot"))[:2] == b"\xff\xd8"
        assert late.latest["gunspot/available"] == b"offline"
        assert late.events() == []


def test_home_assistant_finds_it_and_hears_of_its_death(broker, tmp_path):
    def configs():
        return {t: json.loads(p) for t, p in heard.latest.copy().items() if "/config" in t and p}

    def announced():
        return sum(m.topic.endswith("yard_alarm/config") for m in heard.messages)

    need("mediamtx")
    video = clip(tmp_path / "a.mp4", (1, None))
    with RtspServer(tmp_path) as rtsp, Publisher(rtsp.url("a"), video), Subscriber(broker) as heard:
        heard.client.publish("homeassistant/image/other/x/config", "{}", 1, retain=True)
        list(gunspot.watch(config=with_broker(tmp_path, broker, "removed"), test_alarm=True))
        assert until(heard.events)[0]["after"]["test"]
        with running(
            "watch", "--config", with_broker(tmp_path, broker, "yard", rtsp.url("a"))
        ) as w:
            until(lambda: heard.latest.get("gunspot/yard/available") == b"online")
            until(lambda: len(configs()) == 4)
            before = announced()
            heard.client.publish("homeassistant/status", "online")
            until(lambda: announced() > before)
            w.process.send_signal(signal.SIGKILL)
            until(lambda: heard.latest["gunspot/available"] == b"offline")
    own = {topic: entity for topic, entity in configs().items() if "/gunspot/" in topic}
    for topic, entity in own.items():
        assert re.fullmatch(r"homeassistant/(binary_sensor|image)/gunspot/yard_\w+/config", topic)
        assert entity["unique_id"] and entity["device"]["identifiers"] and entity["origin"]["name"]
        assert all(one["topic"] in heard.latest for one in entity["availability"])
        assert "image_topic" in entity or entity["state_topic"] in heard.latest


def test_an_alarm_waits_for_the_broker_across_a_restart(broker, tmp_path, monkeypatch, caplog):
    site = with_broker(tmp_path, broker)
    with Subscriber(broker) as heard:
        broker.kill()
        clip(tmp_path / "a.mp4", (35, GUN), rate=1)
        with monkeypatch.context() as patch:
            patch.setattr(courier, "_SECONDS_TO_FINISH", 0)
            new, *_ = gunspot.watch(config=site)
        assert "wait for the next start" in caplog.text
        broker.start()
        clip(tmp_path / "a.mp4", (1, None))
        list(gunspot.watch(config=site))
        until(lambda: heard.events("end"))
    assert [(m["type"], m["after"]["id"]) for m in heard.events()] == [
        ("new", new.id),
        ("end", new.id),
    ]


def test_a_broker_with_tls_is_trusted_by_its_certificate_alone(tmp_path):
    need("mosquitto")
    video = clip(tmp_path / "a.mp4", (2, GUN))
    with Mosquitto(tmp_path, tls=True) as broker, Subscriber(broker) as heard:
        table = f"[mqtt]\nhost = '127.0.0.1'\nport = {broker.tls_port}\n"
        with running(
            "watch",
            "--config",
            config(tmp_path, f"{table}tls = true"),
            f"rtsp://127.0.0.1:{broker.port}/a",
        ) as doubting:
            until(lambda: doubting.said("certificate"))
        list(gunspot.watch(video, config=config(tmp_path, f"{table}ca_file = 'ca.pem'")))
        until(lambda: heard.events("end"))
    assert [message["type"] for message in heard.events()] == ["new", "end"]


def test_a_wrong_password_is_explained_and_not_shown(broker, tmp_path):
    site = with_broker(tmp_path, broker, url=f"rtsp://127.0.0.1:{broker.port}/a")
    with running("watch", "--config", site, MQTT_PASSWORD="n0t-it") as watch:
        until(lambda: watch.said("refuses the login"))
    assert not watch.said("n0t-it")


def test_webhooks_retry_in_order_and_one_that_is_down_holds_up_no_other(
    tmp_path, monkeypatch, caplog
):
    monkeypatch.setenv("KEY", "hunter2")
    with WebServer() as flaky, WebServer() as moved, WebServer() as picky:
        flaky.status = lambda _: 500 if len(flaky.posts) < 3 else 200
        moved.status = lambda _: 302 if len(moved.posts) < 7 else 200
        picky.status = lambda body: 400 if body["type"] == "new" else 200
        hooks = [
            f"url = 'http://me:${{KEY}}@{flaky.host}/hunter2'\nheaders.X-Key = '${{KEY}}'",
            f"url = 'http://{moved.host}'\ntypes = 'new'",
            f"url = 'http://{picky.host}'",
        ]
        site = config(tmp_path, "".join(f"[[webhooks]]\n{hook}\n" for hook in hooks))
        list(gunspot.watch(clip(tmp_path / "a.mp4", (2, GUN)), config=site))
    kinds = [[body["type"] for body in hook.taken()] for hook in (flaky, moved, picky)]
    assert kinds == [["new", "end"], ["new"], ["end"]]
    headers = [headers for _, _, headers in flaky.posts]
    assert len({own["Idempotency-Key"] for own in headers[:4]}) == 1
    assert (headers[0]["X-Key"], headers[0]["Authorization"]) == (
        "hunter2",
        "Basic bWU6aHVudGVyMg==",
    )
    assert "status 500" in caplog.text and "hunter2" not in caplog.text
