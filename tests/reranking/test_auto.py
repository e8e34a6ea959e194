import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dshape.reranking import auto, graph, structure
from dshape.reranking.auto import Auto
from tests.reference import auto as reference
from tests.reference.reranking import (
    blobs,
    bullseye,
    euclidean,
    full_ranks,
    lists_of,
    mean_average_precision,
    public_matrix,
    recall_as_member_and_outsider,
    rerank,
    right_at_first,
)


def plain_ranks(matrix):
    return lists_of(matrix, len(matrix))["neighbors"]


def assert_no_harm(matrix, labels):
    before, after = plain_ranks(matrix), full_ranks(Auto(), matrix)
    assert mean_average_precision(after, labels) > mean_average_precision(before, labels) - 0.005
    allowed = max(2, 0.005 * len(labels))
    assert right_at_first(after, labels) >= right_at_first(before, labels) - allowed


def test_each_update_equals_the_dense_reference(monkeypatch):
    monkeypatch.setattr(graph, "NEGLIGIBLE_MASS", 0.0)
    monkeypatch.setattr(auto, "FIRST_KEEPS_TO", 1)
    matrix = euclidean(blobs([10, 20, 30, 40], spread=1)[0])
    lists, reranker, items = lists_of(matrix), Auto(), np.arange(len(matrix))
    state = reranker.begin(lists)
    assert structure.scale_of(len(state["strengths"]) - 1) > graph.LARGEST_WHOLE_SCALE
    current = originals = matrix * state["scaling"] * state["scaling"][:, None]
    for update, strength in enumerate(state["strengths"]):
        scale, contrast = structure.scale_of(update), state["contrast"][0]
        expected = reference.updated(current, originals, scale, contrast, strength)
        state = reranker.combine(lists, state, reranker.step(lists, state, slice(0, 100), None))
        current = reranker.rescale(state, items, items, matrix)
        np.testing.assert_allclose(current, expected, rtol=1e-4)


def test_walks_bring_in_the_unlisted_items_that_are_alike():
    matrix = euclidean(blobs([60], dimensions=2)[0])
    lists = lists_of(matrix, graph.reach(5))
    walks = graph.Graph.reciprocal(lists["neighbors"], lists["distances"], 5, 1.0, np.arange(60))
    candidates = np.full((60, 60), graph.NOBODY, np.int32)
    candidates[:, :3] = lists["neighbors"][:, :3]
    found = walks.cosines(np.arange(60), candidates, known=3)
    expected = reference.cosines(reference.reciprocal_graph(matrix, matrix, 5, 1.0))
    for item, row in enumerate(candidates):
        assert set(np.flatnonzero(expected[item] > 0.1)) <= set(row)
        somebody = row != graph.NOBODY
        assert found[item, somebody] == pytest.approx(expected[item, row[somebody]], abs=0.03)


def test_the_order_of_the_nodes_changes_nothing(monkeypatch):
    matrix, items = euclidean(blobs([30] * 6)[0]), np.arange(180)
    nearby, _ = rerank(Auto(), matrix, 100)
    monkeypatch.setattr(auto, "nearby_order", lambda _: np.random.default_rng(0).permutation(180))
    scattered, _ = rerank(Auto(), matrix, 100)
    for name in ("neighbors", "distances", "clusters"):
        np.testing.assert_array_equal(nearby[name], scattered[name])
    tiles = (Auto().rescale(state, items, items, matrix) for state in (nearby, scattered))
    np.testing.assert_array_equal(*tiles)


def test_the_nodes_of_a_class_lie_together():
    points, labels = blobs([30] * 20, spread=0.1)
    order = graph.nearby_order(lists_of(euclidean(points))["neighbors"])
    assert sorted(order) == list(range(600))
    assert np.count_nonzero(np.diff(labels[order])) < 40


def test_closure_equals_the_reference():
    lists = lists_of(euclidean(blobs([15] * 4)[0]))
    rows = lists["neighbors"][5:25]
    expected = [reference.closure(row[:8], row[1:8], lists["neighbors"], 10) for row in rows]
    assert structure.closure(rows, 7, lists, depth=10, members=7) == pytest.approx(expected)


@given(
    sizes=st.lists(st.integers(1, 40), min_size=1, max_size=6),
    seed=st.integers(0, 1000),
    chunk=st.integers(1, 70),
    grid=st.sampled_from([0, 1, 100]),
    unit=st.sampled_from([1e-8, 1, 1e12]),
)
@pytest.mark.filterwarnings("error")
def test_lists_are_sound_and_chunks_do_not_matter(sizes, seed, chunk, grid, unit):
    points, _ = blobs(sizes, seed)
    matrix = euclidean(np.round(points / grid) if grid else points) * np.float32(unit)
    whole, history = rerank(Auto(), matrix, 48)
    chunked, chunked_history = rerank(Auto(), matrix, 48, chunk)
    assert history == chunked_history
    for name, array in whole.items():
        np.testing.assert_array_equal(chunked[name], array)
    neighbors, distances, items = whole["neighbors"], whole["distances"], np.arange(len(matrix))
    np.testing.assert_array_equal(neighbors[:, 0], items)
    assert (np.diff(np.sort(neighbors)) > 0).all()
    assert neighbors.min() >= 0
    assert np.isfinite(distances).all()
    assert (np.diff(distances) >= 0).all()
    np.testing.assert_array_equal(distances == 0, np.take_along_axis(matrix, neighbors, 1) == 0)


@pytest.mark.parametrize("items", [1, 2, 5])
def test_tiny_collections_stay_as_they_are(items):
    matrix = euclidean(blobs([items])[0])
    np.testing.assert_array_equal(full_ranks(Auto(), matrix), plain_ranks(matrix))


def test_distances_without_structure_stay_as_they_are():
    upper = np.triu(np.random.default_rng(0).random((500, 500), np.float32), 1)
    np.testing.assert_array_equal(full_ranks(Auto(), upper + upper.T), plain_ranks(upper + upper.T))


def test_the_order_of_the_items_does_not_matter():
    points, _ = blobs([30] * 6)
    order = np.random.default_rng(1).permutation(len(points))
    ranks = full_ranks(Auto(), euclidean(points))
    shuffled = full_ranks(Auto(), euclidean(points[order]))
    assert np.mean(order[shuffled] == ranks[order]) > 0.99  # sums round differently


def test_squared_distances_are_reranked_nearly_alike():
    points, labels = blobs([20] * 15)
    plain, squared = (full_ranks(Auto(), euclidean(points) ** power) for power in (1, 2))
    expected = mean_average_precision(plain, labels)
    assert mean_average_precision(squared, labels) == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize("noise", [0, 0.05])
def test_copies_stay_first(noise):
    points, _ = blobs([25] * 8, spread=1)
    copies = points[:60] + noise * np.random.default_rng(1).normal(size=(60, 6))
    state, _ = rerank(Auto(), euclidean(np.vstack([points, copies])))
    np.testing.assert_array_equal(state["neighbors"][200:, 1], np.arange(60))
    np.testing.assert_array_equal(state["neighbors"][:60, 1], np.arange(200, 260))


@pytest.mark.parametrize(
    ("sizes", "spread", "expected"), [([2] * 100, 0.3, 1), ([20] * 10, 0.3, 0), ([2] * 100, 0, 0)]
)
def test_classes_of_two_are_told_from_larger_ones_and_from_copies(sizes, spread, expected):
    lists = lists_of(euclidean(blobs(sizes, spread=spread)[0]))
    measures = structure.contrast(lists["distances"]), structure.structure_by_scale(lists)
    assert structure.pairing(lists, *measures) == expected


def test_pairs_that_are_often_mistaken_show_by_their_gap(data):
    """In some cuts no more items are their nearest's nearest than chance could make."""
    matrix = np.load(data / "mpeg7-cfd.npy")
    losses = []
    for seed in range(100, 200):
        rng = np.random.default_rng(seed)
        kept = rng.permutation(
            np.concatenate([20 * n + rng.permutation(20)[:2] for n in range(70)])
        )
        cut = matrix[np.ix_(kept, kept)]
        before, after = np.argsort(cut, kind="stable"), full_ranks(Auto(), cut)
        losses.append(
            np.subtract(*(mean_average_precision(r, kept // 20) for r in (before, after)))
        )
    assert max(losses) < 0.01


def test_more_identical_items_than_a_list_holds_form_one_cluster_and_keep_to_it():
    points, _ = blobs([20] * 5)
    state, _ = rerank(Auto(), euclidean(np.vstack([np.zeros((300, 6)), points])), 48)
    assert len(set(state["clusters"][:300])) == 1
    assert state["neighbors"][:300].max() < 300
    assert np.isfinite(state["distances"]).all()


def test_a_query_that_copies_an_item_gets_its_results():
    matrix = euclidean(blobs([25] * 8)[0])
    lists, (state, _) = lists_of(matrix, 48), rerank(Auto(), matrix, 48)
    neighbors, _ = Auto().place(lists, state, lists["neighbors"][7], lists["distances"][7])
    np.testing.assert_array_equal(neighbors[:40], state["neighbors"][7, :40])


def test_tiles_of_the_matrix_agree_with_the_lists():
    matrix = euclidean(blobs([40] * 5)[0])
    state, _ = rerank(Auto(), matrix, 48)
    items = np.arange(200)
    whole = Auto().rescale(state, items, items, matrix)
    np.testing.assert_array_equal(np.sort(whole)[:, :48], state["distances"])
    i, j = items[150:20:-3], items[90:]
    tile = Auto().rescale(state, i, j, matrix[np.ix_(i, j)])
    np.testing.assert_allclose(tile, whole[np.ix_(i, j)], rtol=1e-6)


@pytest.mark.parametrize("size", [6, 20, 90])
def test_separate_classes_become_the_clusters(size):
    points, labels = blobs([size] * 8, spread=0.1, dimensions=20)
    clusters = rerank(Auto(), euclidean(points))[0]["clusters"]
    assert len(set(clusters)) == len(set(zip(clusters, labels, strict=True))) == 8


@pytest.mark.parametrize("sizes", [[2] * 100, [2, 2, 3, 5, 10, 40, 200] * 2, [600] * 2])
def test_classes_of_any_size_take_no_harm(sizes):
    points, labels = blobs(sizes, spread=0.7, dimensions=12)
    assert_no_harm(euclidean(points), labels)


@pytest.mark.parametrize("sizes", [[2], [3], [5], [1, 2, 3, 5, 8, 12, 20]])
def test_parts_of_mpeg7_take_no_harm(data, sizes):
    matrix, labels = public_matrix(data, "mpeg7-cfd")
    kept = np.sort(
        np.hstack([np.flatnonzero(labels == c)[: sizes[c % len(sizes)]] for c in range(70)])
    )
    assert_no_harm(matrix[np.ix_(kept, kept)], labels[kept])


@pytest.mark.parametrize(("name", "depth", "least"), [("mpeg7-cfd", 40, 0.95), ("orl", 15, 0.78)])
def test_public_matrices(data, name, depth, least):
    matrix, labels = public_matrix(data, name)
    assert bullseye(rerank(Auto(), matrix)[0]["neighbors"], labels, depth) >= least


@pytest.mark.slow
def test_outside_queries_score_nearly_as_members_do(data):
    matrix, labels = public_matrix(data, "mpeg7-cfd")
    member, outsider = recall_as_member_and_outsider(Auto(), matrix, labels, folds=10)
    assert outsider > member - 0.015
