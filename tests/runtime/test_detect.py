import json

import av
import numpy as np
import pytest
from detector_samples import frame
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import ExifTags, Image
from pycocotools.coco import COCO
from samples import run_gunspot

import gunspot
from gunspot.media.boxes import Box
from gunspot.media.video import read_frames
from gunspot.metrics.detection import overlaps
from gunspot.runtime import pyramid


def best_overlap(detection, box):
    return overlaps(detection.array[:1], np.array([box]))[0].item()


def clip(path, boxes):
    """A frame each quarter of a second."""
    with av.open(path, "w") as video:
        stream = video.add_stream("libx264", 4, {"crf": "15"}, width=160, height=128)
        for box in boxes:
            video.mux(stream.encode(av.VideoFrame.from_image(frame(0, box))))
        video.mux(stream.encode(None))
    return path


@pytest.mark.parametrize(
    ("size", "box"),
    [
        ((1920, 1080), (945, 500, 975, 530)),
        ((3840, 2160), (3700, 1073, 3730, 1103)),
        ((1000, 700), (300, 200, 600, 460)),
        ((90, 70), (20, 20, 50, 45)),
    ],
    ids=["on a seam", "4K", "large gun", "thumbnail"],
)
def test_guns_of_any_size_in_frames_of_any_size(detector, size, box):
    (found,) = gunspot.detect(frame(0, box, size), detector, threshold=0.1)
    assert (found.width, found.height) == size
    assert overlaps(found.array, np.array([box]))[0].max() > 0.4


@settings(max_examples=50, derandomize=True, deadline=None)
@given(st.integers(1, 2600), st.integers(1, 2600))
def test_every_cell_speaks_exactly_once(width, height):
    def corners(pixels):
        ys, xs = np.mgrid[: pixels.shape[1] : 8, : pixels.shape[2] : 8]
        assert pixels.shape[1] % 64 == pixels.shape[2] % 64 == 0
        return np.stack([xs, ys, xs, ys, np.ones_like(xs)], 2)[None].astype("f")

    cells = pyramid.search_level(corners, np.zeros((height, width, 3), np.uint8))
    assert sorted(map(tuple, cells[:, :2].tolist())) == [
        (x, y) for x in range(0, width, 8) for y in range(0, height, 8)
    ]


def test_a_part_of_a_gun_is_no_second_gun_but_a_neighbour_is():
    whole, grip, neighbour = [0, 0, 100, 60, 0.9], [70, 30, 95, 58, 0.6], [90, 0, 190, 60, 0.5]
    merged = pyramid.merge(np.array([grip, neighbour, whole]))
    assert merged == pytest.approx(np.array([whole, neighbour]))


def test_boxes_are_in_the_pixels_of_the_upright_original(detector, tmp_path, monkeypatch):
    monkeypatch.setattr(pyramid, "SHORTEST_READ", 200)
    box, exif = (100, 600, 220, 720), Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    frame(0, box, (800, 1200)).rotate(90, expand=True).save(tmp_path / "a.jpg", exif=exif)
    (found,) = gunspot.detect(tmp_path / "a.jpg", detector, threshold=0.1)
    assert (found.width, found.height) == (800, 1200)
    assert best_overlap(found, box) > 0.5


def test_a_folder_of_images_and_video_from_the_command_line(detector, tmp_path):
    (tmp_path / "in").mkdir()
    frame(0, (30, 30, 60, 60)).save(tmp_path / "in/a.png")
    frame(0).save(tmp_path / "in/b.png")
    clip(tmp_path / "in/c.mp4", [None, (80, 40, 110, 70), None])
    for name in ("d.jpg", "e.mp4"):
        (tmp_path / "in" / name).write_text("nothing of the kind")
    done = run_gunspot(
        *("detect", tmp_path / "in", "--model", detector.model, "--json", "--threshold", 0.2),
        *("--out", tmp_path / "out", "--coco", tmp_path / "boxes.json"),
        before="import sys; sys.modules['torch'] = sys.modules['cv2'] = None",
    )
    lines = list(map(json.loads, done.stdout.splitlines()))
    assert [len(line["boxes"]) for line in lines[:5]] == [1, 0, 0, 1, 0]
    assert set(lines[0]["boxes"][0]) == {"x1", "y1", "x2", "y2", "score"}
    assert [line["time"] for line in lines[2:5]] == [0, 0.25, 0.5]
    assert [set(line) for line in lines[5:]] == [{"path", "error"}] * 2
    assert done.returncode == 1

    assert [box["image_id"] for box in COCO(tmp_path / "boxes.json").anns.values()] == [1, 4]
    *pictures, video = sorted((tmp_path / "out").iterdir())
    assert [path.suffix for path in pictures] == [".jpg", ".jpg"]
    assert [frame.time for frame in read_frames(video)] == pytest.approx([0, 0.25, 0.5])


def test_every_skips_frames_by_their_time(detector, tmp_path):
    video = clip(tmp_path / "a.mp4", [None] * 9)
    assert [found.time for found in gunspot.detect(video, detector, every=1)] == [0, 1, 2]


def test_a_users_label_file_is_not_overwritten(detector, tmp_path):
    for _ in range(2):
        gunspot.detect(frame(0), detector, coco=tmp_path / "found.json")
    (tmp_path / "mine.json").write_text('{"images": []}')
    with pytest.raises(gunspot.UsageError, match="may hold your labels"):
        gunspot.detect(frame(0), detector, coco=tmp_path / "mine.json")


def test_a_detector_also_predicts_and_explains(detector):
    armed, empty = gunspot.predict([frame(1, (110, 10, 140, 40)), frame(1)], detector, explain=True)
    assert armed.score > empty.score
    assert armed.evidence[6, 25] == 1
    assert armed.evidence[25, 6] < 0.5


def test_sharing_out_the_parts_of_a_picture_changes_no_box(detector):
    image = frame(3, (1200, 300, 1230, 330), (1920, 1080))
    windows = [Box(x, 200, x + 200, 400) for x in (100, 600, 1100)]
    alone, shared = (gunspot.load(detector, cores=cores) for cores in (1, 2))
    for search in (
        lambda model: model.detect(image, threshold=0)[0].array,
        lambda model: model.search(image, 0, windows),
    ):
        assert len(search(alone)) and search(shared) == pytest.approx(search(alone), abs=0.02)
