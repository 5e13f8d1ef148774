import numpy as np

from gunspot.dataset.copies.neighbours import nearest


def packed(vectors):
    return np.rint(127 * vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.int8)


def test_nearly_all_pairs_of_the_full_matrix_are_found():
    rng = np.random.default_rng(0)
    vectors = packed(np.tile(rng.normal(size=(1500, 44)), (2, 1)) + rng.normal(0, 0.2, (3000, 44)))
    cosines = np.triu(vectors.astype(float) @ vectors.T / 127**2, 1)
    expected = set(zip(*np.nonzero(cosines > 0.85), strict=True))
    found = nearest(vectors, np.arange(3000), tables=4)
    assert len(expected & set(zip(found.lower, found.higher, strict=True))) > 0.97 * len(expected)
    np.testing.assert_allclose(found.cosines, cosines[found.lower, found.higher], atol=1e-4)


def test_equal_vectors_give_few_pairs_and_none_within_an_owner():
    owners = np.arange(5000) // 3
    found = nearest(packed(np.ones((5000, 44))), owners, tables=2)
    assert 0 < len(found.lower) <= 2 * 5000
    assert (owners[found.lower] != owners[found.higher]).all()
    assert np.median(found.crowds) > 100
