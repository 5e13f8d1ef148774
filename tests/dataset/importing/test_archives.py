import stat
import struct
import zipfile

import pytest
from import_samples import archive, contents, photo

from gunspot.base.errors import GunspotError
from gunspot.dataset.importing import archives, import_data


@pytest.mark.parametrize("name", ["../x.jpg", "handgun/../../x.jpg", "..\\x.jpg", "C:/x.jpg", None])
def test_a_member_that_points_outside_refuses_the_archive(tmp_path, name):
    source = archive(tmp_path / "a.zip", {"handgun/a.jpg": 1, name or f"{tmp_path}/x.jpg": 2})
    with pytest.raises(GunspotError, match="points outside the archive"):
        import_data(source, tmp_path / "set")
    assert list(tmp_path.iterdir()) == [source]


def test_links_are_not_followed(tmp_path):
    (tmp_path / "private.jpg").write_bytes(photo(2))
    source = archive(tmp_path / "a.zip", {"handgun/a.jpg": 1})
    link = zipfile.ZipInfo("handgun/b.jpg")
    link.external_attr = (stat.S_IFLNK | 0o777) << 16
    with zipfile.ZipFile(source, "a") as file:
        file.writestr(link, str(tmp_path / "private.jpg"))
    import_data(source, tmp_path / "set")
    assert set(contents(tmp_path / "set")) == {"handgun/a.jpg"}


def test_too_much_expansion_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(archives, "ALWAYS_ALLOWED_BYTES", 2**20)
    source = archive(tmp_path / "a.zip", {"handgun/a.jpg": bytes(2**21)})
    with pytest.raises(GunspotError, match="would expand to 2 MiB"):
        import_data(source, tmp_path / "set")


def test_a_member_that_understates_its_size_is_skipped(tmp_path):
    files = {"handgun/a.jpg": photo(1) + bytes(2**21), "handgun/b.jpg": 2}
    source = archive(tmp_path / "a.zip", files)
    true_size = struct.pack("<I", len(files["handgun/a.jpg"]))
    source.write_bytes(source.read_bytes().replace(true_size, struct.pack("<I", 100)))
    result = import_data(source, tmp_path / "set")
    assert "the archive is damaged" in result.having("skipped")[0].reason
    assert set(contents(tmp_path / "set")) == {"handgun/b.jpg"}


def test_methods_without_a_bound_are_refused(tmp_path):
    source = archive(tmp_path / "a.zip", {"handgun/a.jpg": 1}, zipfile.ZIP_BZIP2)
    with pytest.raises(GunspotError, match="Unpack it"):
        import_data(source, tmp_path / "set")


def test_an_unfinished_download_is_named(tmp_path):
    source = archive(tmp_path / "a.zip", {"handgun/a.jpg": 1})
    source.write_bytes(source.read_bytes()[:-30])
    with pytest.raises(GunspotError, match=r"a\.zip: not a zip archive, or an incomplete one"):
        import_data(source, tmp_path / "set")


def test_windows_separators_and_unflagged_utf8_names(tmp_path):
    source = archive(
        tmp_path / "a.zip", {"handgun\\": b"", "handgun\\QQ.jpg": 1, "other\\b.jpg": 2}
    )
    source.write_bytes(source.read_bytes().replace(b"QQ.jpg", "é.jpg".encode()))
    import_data(source, tmp_path / "set")
    assert set(contents(tmp_path / "set")) == {"handgun/é.jpg", "no_handgun/b.jpg"}


def test_an_archive_within_is_reported_and_not_opened(tmp_path):
    inner = archive(tmp_path / "b.zip", {"handgun/b.jpg": 2}).read_bytes()
    source = archive(tmp_path / "a.zip", {"handgun/a.jpg": 1, "b.zip": inner})
    result = import_data(source, tmp_path / "set")
    assert result.added == {"handgun": 1}
    assert "b.zip: archives within a source are not opened" in result.warnings[0]
