from pathlib import Path

from gunspot.curate.review.cases import MAX_PHOTOS_PER_CASE, Listed, make_cases


def listed(number, group, doubt):
    return Listed(Path(), f"a/{number}.jpg", "a", f"{number:064}", (9, 9), 9, group, doubt)


def test_a_large_group_becomes_cases_in_a_row_at_the_rank_of_its_most_doubtful():
    frames = [listed(number, "video", 0.1) for number in range(MAX_PHOTOS_PER_CASE + 1)]
    worst = listed(97, "video", 0.8)
    cases = make_cases([*frames, worst, listed(98, "x", 0.5), listed(99, "y", 0.9)])
    assert [(len(case.items), case.group_size) for case in cases] == [
        (1, 1),
        (MAX_PHOTOS_PER_CASE, MAX_PHOTOS_PER_CASE + 2),
        (2, MAX_PHOTOS_PER_CASE + 2),
        (1, 1),
    ]
    assert worst.digest in {item.digest for item in cases[1].items}
    assert cases[0].items[0].doubt == 0.9
