import pytest

from gunspot.base.files import replacing, write_csv, write_text


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "file"
    write_text(path, "old")
    with pytest.raises(OSError, match="disk full"), replacing(path) as partial:
        partial.write_text("half")
        raise OSError("disk full")
    assert [(p.name, p.read_text()) for p in tmp_path.iterdir()] == [("file", "old")]


def test_text_cannot_be_a_formula_but_numbers_keep_their_sign(tmp_path):
    write_csv(tmp_path / "t.csv", ["a", "b"], [{"a": "=SUM(1).jpg", "b": -1.5}, {"a": "@x"}])
    assert (tmp_path / "t.csv").read_text().split() == ["a,b", "'=SUM(1).jpg,-1.5", "'@x,"]
