from datetime import datetime
from urllib.parse import unquote, urlsplit

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gunspot
from gunspot import UsageError
from gunspot.watching.addresses import host_of, shown, usable
from gunspot.watching.config import read_config
from gunspot.watching.schedule import Period, is_armed

CAMERA = "[cameras.door]\nurl = 'rtsp://127.0.0.1:9/a'\n"


@pytest.mark.parametrize(
    ("text", "armed", "disarmed"),
    [
        ("Mon-Fri 07:00-18:00", ["Mon 07:00", "Fri 17:59"], ["Fri 18:00", "Sat 12:00"]),
        ("monday \u2013 friday  7.00 \u2013 18.00", ["Wed 12:00"], ["Mon 06:59"]),
        ("Sun 22:00-06:00", ["Sun 23:00", "Mon 05:59"], ["Sun 05:00", "Mon 23:00"]),
        ("Sat, Sun", ["Sat 00:00", "Sun 23:59"], ["Mon 00:00"]),
        ("Fri-Mon 00:00-24:00", ["Sun 12:00"], ["Tue 00:00"]),
        ("22:00-06:00", ["Thu 01:00"], ["Thu 12:00"]),
    ],
)
def test_schedules(text, armed, disarmed):
    def holds(moment):
        day = 4 + ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"].index(moment[:3])
        return is_armed(
            [Period.parse(text)], datetime.fromisoformat(f"2027-01-{day:02}{moment[3:]}")
        )

    assert all(map(holds, armed))
    assert not any(map(holds, disarmed))


@settings(derandomize=True, max_examples=300)
@given(st.text("MonFriSat-, 0123456789:.\u2013", max_size=24))
def test_any_schedule_is_read_or_explained(text):
    try:
        period = Period.parse(text)
    except ValueError as error:
        assert "write it as" in str(error) or "no time of day" in str(error)
    else:
        assert period.days and 0 < period.minutes <= 1440


def test_a_windows_path_in_double_quotes_gets_its_cure(tmp_path):
    (tmp_path / "a.toml").write_text(r'site = "C:\Users\guard"')
    with pytest.raises(UsageError, match="single quotes"):
        read_config(tmp_path / "a.toml")


def test_cameras_inherit_rules_and_paths_start_at_the_file(tmp_path):
    text = f"cooldown = '1m'\nthreshold = 0.7\nmodel = 'm.onnx'\n{CAMERA}threshold = 0.9\n"
    (tmp_path / "a.toml").write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    config = read_config(tmp_path / "a.toml")
    assert (config.cameras["door"].cooldown, config.cameras["door"].threshold) == (60, 0.9)
    assert (config.folder, config.model) == (tmp_path / "a-site", str(tmp_path / "m.onnx"))
    assert read_config(tmp_path / "a.toml", threshold=0.3).cameras["door"].threshold == 0.3


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CAMERA + "treshold = 0.5", r"\[cameras.door\] unknown key 'treshold' \(did you mean"),
        (CAMERA + "threshold =\xa00.5", "line 3.*no-break space"),
        (CAMERA + "threshold = 50", "less than or equal to 1"),
        (CAMERA + "zones.a = [[0, 0], [640, 0], [640, 480]]", "not pixels"),
        (CAMERA + "mutes = [[0.5, 0.5, 0.2, 0.9]]", "left, top, right, bottom"),
        (CAMERA + "armed = 'weekdays'", "is no day"),
        ("[cameras.door]\nthreshold = 0.5", "url is missing"),
        ("[cameras.'front door']\nurl = 'a'", "letters A to Z"),
        ("[[cameras]]\nurl = 'rtsp://a:hunter2@b'", r"\[cameras.NAME\]"),
        ("[cameras]\ndoor = 'rtsp://a:hunter2@b'", "must be a table"),
        ("[cameras.door]\nurl = ['rtsp://a:hunter2@b']", "url: input should be"),
        ("[cameras.door]\nurl = 'rstp://a:hunter2@b'", "starts with rtsp://"),
        ("[cameras.door]\nurl = 'rtsp://a:${NOT_SET}@b'", "NOT_SET is not set"),
        (CAMERA + "[mqtt]\nhost = 'mqtt://a:hunter2@b:1883'", "IP address alone"),
        (CAMERA + "[mqtt]\nhost = 'a'\nprefix = 'a/#'", "use letters"),
        (CAMERA + "[[webhooks]]\nurl = 'file:///hunter2'", "http:// or https://"),
        (CAMERA + '[[webhooks]]\nurl = "http://a"\nheaders.A = "hunter2\\nB: 1"', "one line"),
    ],
)
def test_mistakes_are_named_and_passwords_are_not(tmp_path, text, message):
    (tmp_path / "a.toml").write_text(text)
    with pytest.raises(UsageError, match=message) as caught:
        gunspot.watch(config=tmp_path / "a.toml")
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize("password", ["plain", "p@ss", "a#b/c?d", "50%", "ä ö:x", "$&+="])
def test_a_password_arrives_as_typed_and_is_never_shown(password, monkeypatch):
    monkeypatch.setenv("SECRET", password)
    monkeypatch.setenv("WHOLE", f"rtsp://admin:{password}@cam:554/live?x=1")
    for typed in (password, "${SECRET}"):
        address = f"rtsp://admin:{typed}@cam:554/live?x=1"
        url = urlsplit(usable(address))
        assert (unquote(url.password), url.hostname, url.path) == (password, "cam", "/live")
        assert shown(address) in ("rtsp://cam:554/live", "rtsp://…")
        assert unquote(usable("${WHOLE}")) == unquote(usable(address))


@pytest.mark.parametrize(
    "address",
    [
        "http://cam/video.cgi?user=a&pwd=hunter2",
        "http://cam/video.cgi?pwd=x@hunter2",
        "rtsp://cam/user=a_password=hunter2_channel=1",
        "rtsp://admin:123/hunter2@cam/",
        "rtsp:/admin:hunter2@cam/",
    ],
)
def test_other_places_for_a_password_are_hidden_too(address):
    assert "hunter2" not in shown(address)


@pytest.mark.parametrize("path", ["/hook/hunter2", "/hook/a@hunter2/b"])
def test_a_webhook_shows_its_host_alone(path):
    assert host_of(f"https://chat.example{path}") == "https://chat.example"
    assert usable(f"https://chat.example{path}") == f"https://chat.example{path}"
