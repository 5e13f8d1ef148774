import struct
from fractions import Fraction

import av
import numpy as np
import pytest
from import_samples import video
from PIL import Image
from rigs import encode

from gunspot.media.listing import is_video
from gunspot.media.video import Readable, VideoError, read_frames, sample_frames


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_times_come_from_stamps_and_start_at_zero(tmp_path, name):
    clip = video(tmp_path / name, [5000, 5100, 5900, 7500])
    assert [frame.time for frame in read_frames(clip)] == pytest.approx([0, 0.1, 0.9, 2.5])


def test_sampling_follows_time_and_not_the_frame_count(tmp_path):
    clip = video(tmp_path / "a.mp4", [0, 100, 200, 300, 1000, 1100, 4500, 4600, 5000])
    times = [frame.time for frame in sample_frames(read_frames(clip), every=1)]
    assert times == pytest.approx([0, 1, 4.5, 5])


@pytest.mark.parametrize(
    ("rotation", "size", "corner"),
    [
        (0, (64, 32), (0, 0)),
        (-90, (32, 64), (0, -1)),
        (90, (32, 64), (-1, 0)),
        (180, (64, 32), (-1, -1)),
    ],
)
def test_frames_are_upright(tmp_path, rotation, size, corner):
    (frame,) = read_frames(video(tmp_path / "a.mp4", [0], rotation))
    assert frame.image().size == size
    assert np.asarray(frame.image())[corner].min() > 200


def test_wide_pixels_become_square(tmp_path):
    (frame,) = read_frames(video(tmp_path / "a.mp4", [0], aspect=Fraction(2)))
    assert frame.image().size == (128, 32)


@pytest.mark.parametrize(("name", "options"), [("a.mp4", {"movflags": "faststart"}), ("a.mkv", {})])
def test_a_cut_video_gives_its_frames_and_then_says_so(tmp_path, name, options):
    clip = video(tmp_path / name, range(0, 6000, 100), options=options)
    clip.write_bytes(clip.read_bytes()[: clip.stat().st_size // 2])
    frames = []
    with pytest.raises(VideoError, match=f"{name}: the video is (cut off|damaged)"):
        frames.extend(read_frames(clip))
    assert 0 < len(frames) < 60


def fading(path):
    """Three seconds, at ten frames each."""
    return encode(path, [Image.new("RGB", (64, 32), (8 * n,) * 3) for n in range(30)])


def as_dav(stream, path):
    """Dahua's recorders put a header with the date before each frame, and its length after it."""
    with av.open(stream) as source, path.open("wb") as file:
        for number, packet in enumerate(one for one in source.demux() if one.size):
            kind, length = 0xFD if packet.is_keyframe else 0xFC, packet.size + 36
            date = 26 << 26 | 1 << 22 | 1 << 17 | number // 10
            fields = b"DHAV", kind, number, length, date, 100 * number, 4, b"\x81\0\x02\x0a"
            file.write(struct.pack("<4sB3xIIIHBx4s", *fields) + bytes(packet))
            file.write(struct.pack("<4sI", b"dhav", length))


@pytest.mark.parametrize(("name", "rate"), [("a.h264", 25), ("a.dav", 10)])
def test_what_recorders_export(tmp_path, name, rate):
    """This bare stream states no rate of its own."""
    as_dav(fading(tmp_path / "a.h264"), tmp_path / "a.dav")
    assert is_video(tmp_path / name)
    times = [frame.time for frame in read_frames(tmp_path / name)]
    assert times == pytest.approx([number / rate for number in range(30)], abs=1e-3)


def test_the_frames_after_a_damaged_one_are_read_too(tmp_path):
    clip = fading(tmp_path / "a.mp4")
    with av.open(clip) as source:
        place = [packet.pos for packet in source.demux()][12]
    with clip.open("rb+") as file:
        file.seek(place)
        file.write(b"\xff" * 4)
    frames = Readable(clip)
    assert [frame.time for frame in frames][-10:] == pytest.approx(np.arange(20, 30) / 10)
    assert "damaged near 1." in str(frames.error)


def test_a_playlist_named_like_a_video_opens_no_other_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    video(tmp_path / "private.mp4", [0])
    (tmp_path / "a.mp4").write_text("ffconcat version 1.0\nfile private.mp4\n")
    with pytest.raises(VideoError, match="not a video"):
        list(read_frames(tmp_path / "a.mp4"))


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(VideoError, match=r"a\.mp4: No such file"):
        list(read_frames(tmp_path / "a.mp4"))


def test_a_title_that_is_not_utf_8_does_no_harm(tmp_path):
    clip = fading(tmp_path / "a.mp4")
    assert b"Lavf" in clip.read_bytes()
    clip.write_bytes(clip.read_bytes().replace(b"Lavf", b"T\xfcr\xff"))
    assert len(list(read_frames(clip))) == 30


def test_frames_over_the_limit_of_pixels_are_not_decoded(tmp_path, monkeypatch):
    monkeypatch.setattr("gunspot.media.video.MAX_DECODED_PIXELS", 1000)
    with pytest.raises(VideoError, match=r"a\.mp4"):
        next(read_frames(fading(tmp_path / "a.mp4")))
