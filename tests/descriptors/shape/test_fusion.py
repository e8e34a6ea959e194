import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from dshape.arrays import concatenate, slices
from dshape.descriptors.shape.fusion import Fusion
from tests.reference import shape as reference


def views_of(items, seed=0, noise=(0.3, 0.1, 0.1), copies=1):
    """Noisy sights of the same points. The first, the dense one, is the worst."""
    random = np.random.default_rng(seed)
    points = random.normal(size=(items, 3))
    sights = [(points + random.normal(0, n, points.shape)).repeat(copies, axis=0) for n in noise]
    return np.array([cdist(sight, sight) for sight in sights], np.float32)


def measuring(views):
    return lambda i, j: views[:, i, j].T


def refine(views, length, fusion=None, chunk=10**6, measure=None):
    fusion, items = fusion or Fusion(), views.shape[1]
    order = np.argsort(views[0] - np.eye(items), axis=1, kind="stable")[:, :length]
    state = {
        "neighbors": order.astype(np.int32),
        "distances": np.take_along_axis(views[0], order, axis=1),
    }
    for number in range(fusion.sweeps):
        for array in state.values():
            array.flags.writeable = False
        parts = slices(items, chunk)
        state = concatenate(
            [fusion.sweep(number, state, rows, measure or measuring(views)) for rows in parts]
        )
    return state


@given(items=st.integers(2, 30), softness=st.floats(0.1, 10), dense_share=st.floats(0, 1))
def test_whole_lists_match_the_reference(items, softness, dense_share):
    views = views_of(items)
    state = refine(views, items, Fusion(softness=softness, dense_share=dense_share))
    expected = reference.fused(views, 32, softness, dense_share)
    listed = np.take_along_axis(expected, state["neighbors"], axis=1)
    np.testing.assert_allclose(state["distances"], listed, rtol=1e-5, atol=1e-6)


@given(
    items=st.integers(1, 60),
    copies=st.integers(1, 3),
    length=st.integers(1, 70),
    chunk=st.integers(7, 70),
)
def test_rows_are_sorted_by_one_symmetric_distance_whatever_the_chunks(
    items, copies, length, chunk
):
    views = views_of(items, copies=copies)
    state = refine(views, length)
    neighbors, distances = state["neighbors"], state["distances"]
    assert neighbors.shape == distances.shape == (items * copies, min(length, items * copies))
    assert (neighbors.dtype, distances.dtype) == (np.int32, np.float32)
    np.testing.assert_equal(refine(views, length, chunk=chunk), state)

    for item, (row, away) in enumerate(zip(neighbors, distances, strict=True)):
        assert row[0] == item
        assert len(set(row)) == len(row)
        others = list(zip(away[1:], row[1:], strict=True))
        assert others == sorted(others)
        assert not away[:copies].any()
        assert (away[copies:] > 0).all()
    i, j = np.arange(len(neighbors)).repeat(neighbors.shape[1]), neighbors.ravel()
    for pair in ((i, j), (j, i)):
        np.testing.assert_equal(
            Fusion().distance(state, *pair, measuring(views)), distances.ravel()
        )


def test_items_with_only_copies_around_them_keep_the_rest_in_order():
    views = views_of(3, noise=(0, 0), copies=50)
    state = refine(views, 150)
    assert np.isfinite(state["distances"]).all()
    assert (np.diff(np.take_along_axis(views[0], state["neighbors"], axis=1)) >= 0).all()


def test_growth_finds_what_the_dense_lists_lack():
    views = views_of(600, noise=(0.5, 0))
    truth = np.argsort(views[1], axis=1)[:, :10]

    def recall(rounds):
        found = refine(views, 48, Fusion(rounds=rounds))["neighbors"]
        return (found[:, :, None] == truth[:, None]).any(axis=1).mean()

    assert recall(0) < 0.75
    assert recall(2) > 0.9


@pytest.mark.parametrize("items", [300, 1200])
def test_the_work_for_an_item_is_bounded(items):
    views, counted = views_of(items), []

    def measure(i, j):
        counted.append(len(i))
        return views[:, i, j].T

    refine(views, 48, measure=measure)
    assert 48 < sum(counted) / items <= Fusion().pairs_per_item(48) + 1


def test_an_outside_query_gets_the_list_that_it_would_as_a_member():
    views = views_of(401)
    members, query = views[:, :400, :400], views[:, 400, :400]
    head = np.argsort(query[0])[:48].astype(np.int32)
    neighbors, distances = Fusion().place(
        refine(members, 48), head, query[0, head], lambda j: query[:, j].T
    )
    as_member = refine(views, 48)
    assert len(set(neighbors)) == 48
    assert len(set(neighbors[:20]) & set(as_member["neighbors"][400, 1:21])) >= 19
    np.testing.assert_allclose(distances[:20], as_member["distances"][400, 1:21], rtol=0.05)
