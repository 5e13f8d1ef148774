from PIL import Image

from gunspot.media.listing import list_images


def test_only_photos_are_listed(tmp_path):
    photos = ["a.JPG", "deep/er/b.png", "no_suffix", "odd.dat"]
    clutter = [".hidden.jpg", "._a.jpg", ".git/c.jpg", "__MACOSX/d.jpg", "Icon\r", "Thumbs.db"]
    for name in photos + clutter:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (4, 4)).save(tmp_path / name, "PNG")
    for name in ("a.txt", "labels.json", "README", "notes.doc", "zero.jpg"):
        (tmp_path / name).write_text("0 0.5 0.5 0.1 0.1")
    (tmp_path / "deep/loop").symlink_to(tmp_path)
    assert list_images(tmp_path) == [tmp_path / name for name in [*photos, "zero.jpg"]]
