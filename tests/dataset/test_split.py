from collections import Counter

from hypothesis import given, settings
from hypothesis import strategies as st

from gunspot.dataset.split import SHARES, Member, assign_splits


def members(folder, sizes, given=None, first=0):
    return [
        Member(f"{folder} {group} {i}", folder, group, given)
        for group, size in enumerate(sizes, first)
        for i in range(size)
    ]


def counts(photos, seed=0):
    splits = assign_splits(photos, seed)
    return Counter((photo.folder, splits[photo.group]) for photo in photos)


SIZES = st.lists(st.sampled_from([1, 1, 1, 1, 2, 3, 12]), min_size=3, max_size=120)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(SIZES, SIZES, st.integers(0, 9))
def test_each_class_is_in_each_split_near_its_share(guns, others, seed):
    photos = members("gun", guns) + members("other", others, first=1000)
    found = counts(photos, seed)
    for folder, sizes in (("gun", guns), ("other", others)):
        for split, share in SHARES.items():
            assert found[folder, split] > 0
            assert abs(found[folder, split] - share * sum(sizes)) <= 2 * max(sizes)
    assert assign_splits(photos[::-1], seed) == assign_splits(photos, seed)


def test_single_photos_split_exactly_and_the_seed_matters():
    photos = members("gun", [1] * 200)
    assert counts(photos) == {("gun", "train"): 140, ("gun", "val"): 30, ("gun", "test"): 30}
    assert assign_splits(photos, 0) != assign_splits(photos, 1)


def test_a_missing_split_is_cut_from_the_training_photos():
    photos = members("gun", [1] * 85, "train") + members("gun", [1] * 5, "test", first=100)
    assert counts(photos) == {("gun", "train"): 70, ("gun", "val"): 15, ("gun", "test"): 5}


def test_given_splits_stand_and_a_straddling_group_is_held_out():
    given = ["train", "val", "test", "train", "test"]
    photos = [Member(str(i), "gun", min(i, 3), split) for i, split in enumerate(given)]
    assert assign_splits(photos) == {0: "train", 1: "val", 2: "test", 3: "test"}
