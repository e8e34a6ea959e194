import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import pdist

from dshape.arrays import take
from dshape.descriptors.recipe import SILENT, Recipe, Term
from dshape.descriptors.vector import Vectors


class Silent(Vectors):
    def fit(self, sample):
        return super().fit(sample) | {SILENT: np.array([True])}

    def block(self, a, b, statistics):
        raise AssertionError("a silent view was compared")

    pairs = block


class Unsigned(Vectors):
    def signature(self, features, statistics):
        return None


PAIR = Recipe((Term("a", Vectors()), Term("b", Vectors(metric="l1"), 0.5)))


def drawn(seed=0, count=60):
    a, b = np.random.default_rng(seed).normal(size=(2, count, 5)).astype(np.float32)
    return {"a.vector": a, "b.vector": b}


def matrix(recipe, features):
    return recipe.block(features, features, recipe.fit(features))


def alone(term, features):
    return matrix(Recipe((term,)), features)


def test_a_single_view_keeps_its_own_units():
    features = drawn()
    upper = alone(Term("a", Vectors(), 3.0), features)[np.triu_indices(60, 1)]
    np.testing.assert_allclose(upper, pdist(features["a.vector"]), rtol=1e-5)


def test_each_view_counts_by_its_weight_at_its_median():
    features = drawn()
    a, b = (alone(term, features) for term in PAIR.dense)
    expected = a / np.median(a[a > 0]) + 0.5 * b / np.median(b[b > 0])
    np.testing.assert_allclose(matrix(PAIR, features), expected, rtol=1e-6)


def test_units_outliers_and_copies_leave_the_balance_alone():
    features = drawn()
    factors = PAIR.fit(features)["factors"]
    rescaled = features | {"b.vector": 1000 * features["b.vector"]}
    np.testing.assert_allclose(matrix(PAIR, rescaled), matrix(PAIR, features), rtol=1e-5)

    copies = take(features, np.arange(180) % 60)
    copies["a.vector"][0] = 1e9
    np.testing.assert_allclose(PAIR.fit(copies)["factors"], factors, rtol=0.02)


@given(seed=st.integers(0, 999))
def test_tiles_and_pairs_agree_to_the_bit(seed):
    features = drawn(seed)
    statistics = PAIR.fit(features)
    whole = PAIR.block(features, features, statistics)
    i, j = np.indices(whole.shape).reshape(2, -1)
    assert whole.dtype == np.float32
    assert np.array_equal(whole, whole.T)
    assert np.array_equal(PAIR.pairs(features, features, i, j, statistics), whole.ravel())


def test_a_silent_view_is_never_compared():
    recipe, features = Recipe((Term("b", Silent()), Term("a", Vectors()))), drawn()
    statistics = recipe.fit(features)
    expected = statistics["factors"][1] * alone(recipe.dense[1], features)
    assert np.array_equal(recipe.block(features, features, statistics), expected)
    assert (
        recipe.pairs(features, features, np.array([2]), np.array([7]), statistics) == expected[2, 7]
    )
    assert recipe.signature(features, statistics).shape == (60, 5)


def test_a_view_that_finds_all_alike_drops_out():
    features = drawn() | {"b.vector": np.ones((60, 5), np.float32)}
    assert (PAIR.fit(features)["factors"] > 0).tolist() == [True, False]


def test_the_statistics_of_one_item_still_rank_others():
    features = drawn()
    distances = PAIR.block(features, features, PAIR.fit(take(features, slice(1))))
    assert np.count_nonzero(distances) == 60 * 59


def test_signatures_join_on_one_scale():
    features = drawn(count=256)
    features["b.vector"] *= 1000
    signatures = PAIR.signature(features, PAIR.fit(features))
    assert signatures.dtype == np.float32
    assert signatures[:, 5:].var() / signatures[:, :5].var() == pytest.approx(0.5, rel=0.2)


def test_views_without_a_signature_are_left_out():
    features = drawn()
    some = Recipe((Term("a", Vectors()), Term("b", Unsigned())))
    none = Recipe((Term("a", Unsigned()), Term("b", Unsigned())))
    assert some.signature(features, some.fit(features)).shape == (60, 5)
    assert none.signature(features, none.fit(features)) is None


def test_costly_views_cost_images_but_not_tiles():
    recipe = Recipe(PAIR.dense, (Term("c", Vectors()),))
    assert recipe.pair_seconds == pytest.approx(2 * Vectors.pair_seconds)
    assert recipe.image_seconds == pytest.approx(3 * Vectors.image_seconds)
