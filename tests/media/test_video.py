from fractions import Fraction

import numpy as np
import pytest
from import_samples import video

from gunspot.media.video import VideoError, read_frames, sample_frames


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


def test_a_playlist_named_like_a_video_opens_no_other_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    video(tmp_path / "private.mp4", [0])
    (tmp_path / "a.mp4").write_text("ffconcat version 1.0\nfile private.mp4\n")
    with pytest.raises(VideoError, match="not a video"):
        list(read_frames(tmp_path / "a.mp4"))


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(VideoError, match=r"a\.mp4: No such file"):
        list(read_frames(tmp_path / "a.mp4"))
