import numpy as np
import pytest
import torch
from PIL import Image, ImageDraw

from gunspot.dataset.photos import Photo
from gunspot.media.boxes import Box
from gunspot.train.scenes import compose
from gunspot.train.scenes.bank import fill_bank
from gunspot.train.scenes.pieces import Kind


def photo(folder, size, box, background, **fields):
    image, path = Image.new("RGB", size, background), folder / f"{size}{box}{background}.png"
    if box:
        ImageDraw.Draw(image).ellipse(box, "red")
    image.save(path)
    boxes = (Box(*box).scaled(1 / size[0], 1 / size[1]),) if box else ()
    return Photo(path, path.name, "0" * 64, "", bool(box), 0, "train", boxes, **fields)


@pytest.mark.parametrize(
    ("size", "box", "frame"),
    [((256, 256), (60, 90, 130, 130), False), ((1920, 1080), (1800, 40, 1840, 70), True)],
)
def test_boxes_follow_their_guns_through_every_warp(tmp_path, monkeypatch, size, box, frame):
    monkeypatch.setattr(compose, "film", lambda images, *_: images.clamp(0, 1))
    monkeypatch.setattr(compose.Composer, "_as_a_room", lambda self, images, dice: images)
    photos = [photo(tmp_path, size, own, "navy", frame=frame) for own in (box, None)]
    bank = fill_bank(photos, "")
    composer = compose.Composer(bank, torch.from_numpy(bank.sheets), torch.device("cpu"))
    pixels, boxes = composer.scenes(60, torch.Generator().manual_seed(0))
    fills = []
    for red, own in zip(pixels[..., 0].numpy() > 80, boxes.numpy(), strict=True):
        unexplained = red.copy()
        for x1, y1, x2, y2, state in own[own[:, 4] != compose.ABSENT].round().astype(int):
            unexplained[max(0, y1 - 2) : y2 + 2, max(0, x1 - 2) : x2 + 2] = False
            fills += [red[y1:y2, x1:x2].mean()] if state == compose.VISIBLE else []
        assert unexplained.mean() < 0.03
    assert len(fills) > 40
    assert 0.6 < np.median(fills) < 0.85  # An ellipse fills 79% of its box, and less when turned.


def test_a_catalogue_gun_is_cut_out_and_put_in_a_hand(tmp_path):
    bank = fill_bank([photo(tmp_path, (256, 256), (15, 50, 240, 200), "white")], "")
    assert set(bank.kinds) == {
        Kind.CLOSE_UP,
        Kind.CLOSE_UP_CUT_OUT,
        Kind.DRAWN_ARMED,
        Kind.DRAWN_UNARMED,
    }
    (cut,) = bank.sheets[bank.kinds == Kind.CLOSE_UP_CUT_OUT]
    assert (cut[5, 5, 3], cut[128, 128, 3]) == (0, 255)
    (unarmed,) = bank.sheets[bank.kinds == Kind.DRAWN_UNARMED]
    assert (bank.sheets[bank.kinds == Kind.DRAWN_ARMED][:, :, :256, 3] > 0).sum((1, 2)).min() > 0
    assert bank.counts[bank.kinds == Kind.DRAWN_UNARMED] == 0
    assert unarmed[130, 128, 3] == 255


def test_an_earlier_detectors_false_boxes_are_shown_more_often(tmp_path):
    def fooled_by_blue(pixels):
        side = pixels.shape[1]
        box = [side / 2, side / 4, side * 3 / 4, side / 2, 0.9 * (pixels[0, 0, 0, 2] > 200)]
        return np.array(box, "f").reshape(1, 1, 1, 5)

    photos = [photo(tmp_path, (256, 256), None, colour) for colour in ("blue", "green")]
    gun = photo(tmp_path, (256, 256), (60, 90, 130, 130), "navy")
    bank = fill_bank([*photos, gun], "", fooled_by_blue)
    np.testing.assert_allclose(bank.lures[:2], [[0.5, 0.25, 0.75, 0.5, 0.9], [0] * 5])
    composer = compose.Composer(bank, torch.from_numpy(bank.sheets), torch.device("cpu"))
    pixels, _ = composer.scenes(64, torch.Generator().manual_seed(0))
    blue, green = ((pixels[..., c].int() - pixels[..., 3 - c] > 60).sum() for c in (2, 1))
    assert blue > 4 * green


@pytest.mark.parametrize("gun", [None, (1500, 800, 1540, 830), (200, 900, 240, 930)])
def test_the_spot_that_raised_a_false_alarm_in_a_large_frame_is_learned(tmp_path, monkeypatch, gun):
    def fooled_by_red_and_green(pixels):
        cells = np.zeros((1, pixels.shape[1] // 8, pixels.shape[2] // 8, 5), "f")
        for channel in (0, 1):
            rows, columns = np.nonzero(pixels[0, ..., channel] > 200)
            if len(rows):
                box = columns.min(), rows.min(), columns.max() + 1, rows.max() + 1
                cells[0, box[1] // 8, box[0] // 8] = *box, 0.9
        return cells

    frame = photo(tmp_path, (1920, 1080), gun, "navy", frame=True)
    with Image.open(frame.path) as image:
        image.paste("lime", (1560, 850, 1590, 880))
        image.save(frame.path)
    other = photo(tmp_path, (256, 256), (60, 90, 130, 130), "navy")
    bank = fill_bank([frame, other], "", fooled_by_red_and_green)
    (own,) = np.flatnonzero(bank.kinds == Kind.FALSE_ALARM)
    np.testing.assert_allclose(bank.lures[own, :4] * 256, [113, 113, 143, 143], atol=2)
    assert tuple(bank.sheets[own, 128, 128, :3]) == (0, 255, 0)
    assert bank.counts[own] == (gun == (1500, 800, 1540, 830))

    monkeypatch.setattr(compose, "film", lambda images, *_: images.clamp(0, 1))
    composer = compose.Composer(bank, torch.from_numpy(bank.sheets), torch.device("cpu"))
    pixels, _ = composer.scenes(100, torch.Generator().manual_seed(0))
    shown = ((pixels[..., 1].int() - pixels[..., 0] > 120).sum((1, 2)) > 50).sum()
    assert shown >= 8
