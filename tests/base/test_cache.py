import os
import sqlite3
from concurrent.futures import ThreadPoolExecutor

import pytest

from gunspot.base.cache import Cache
from gunspot.base.errors import GunspotError, UsageError


@pytest.fixture(autouse=True)
def database(tmp_path, monkeypatch):
    monkeypatch.setenv("GUNSPOT_CACHE", str(tmp_path))
    return tmp_path / "cache-1.sqlite"


def put(kind, entries):
    with Cache(kind) as cache:
        for key, content in entries.items():
            cache.put(key, content)


def get(kind, keys):
    with Cache(kind) as cache:
        return dict(cache.get(keys))


def test_kinds_do_not_mix():
    put("one", {"a": b"1"})
    put("two", {"a": b"2", "b": b"3"})
    assert get("one", "ab") == {"a": b"1"}


def test_the_entries_unused_longest_go_first(monkeypatch, database):
    monkeypatch.setenv("GUNSPOT_CACHE_GB", "0.002")
    put("kind", {"favourite": b"x", "forgotten": b"y"})
    for batch in range(10):
        assert get("kind", ["favourite"])
        put("kind", {f"{batch} {i}": os.urandom(20_000) for i in range(20)})
    assert set(get("kind", ["favourite", "forgotten", "0 0", "9 0"])) == {"favourite", "9 0"}
    assert database.stat().st_size < 2.6e6


def test_a_damaged_entry_is_a_miss_and_can_be_replaced(database):
    put("kind", {"a": b"right"})
    with sqlite3.connect(database) as db:
        db.execute("UPDATE contents SET content = ?", (b"wrong",))
    db.close()
    assert get("kind", "a") == {}
    put("kind", {"a": b"right"})
    assert get("kind", "a") == {"a": b"right"}


def test_a_damaged_file_is_named(database):
    database.write_bytes(b"no database" * 100)
    with pytest.raises(GunspotError, match=r"cache-1\.sqlite.*safe to delete"):
        get("kind", "a")


def test_writers_can_share_a_new_cache():
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda key: put("kind", {key: b"x"}), "abcdefgh"))
    assert len(get("kind", "abcdefgh")) == 8


def test_a_bad_limit_is_named(monkeypatch):
    monkeypatch.setenv("GUNSPOT_CACHE_GB", "lots")
    with pytest.raises(UsageError, match="GUNSPOT_CACHE_GB"):
        get("kind", "a")
