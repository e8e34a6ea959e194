import tracemalloc

import numpy as np
import pytest

import dshape
from tests.collections import clustered_vectors, shape


@pytest.fixture(scope="module")
def masks():
    return [np.asarray(shape(number)) for number in range(12)]


def test_arrays_files_and_pillow_images_give_the_same_features(masks, shapes):
    paths = [shapes / f"kind{number % 4}/{number:04}.png" for number in range(12)]
    expected = dshape.pairwise(dshape.describe(paths, "cfd"))
    for images in (masks, np.array(masks), [shape(number) for number in range(12)]):
        np.testing.assert_array_equal(dshape.pairwise(dshape.describe(images, "cfd")), expected)


def test_two_sets_are_measured_with_one_ruler(masks):
    features = dshape.describe(masks, "cfd")
    expected = dshape.pairwise(features)[:5, 5:]
    np.testing.assert_array_equal(dshape.pairwise(features[:5], features[5:]), expected)
    apart = dshape.describe(masks[:5], "cfd"), dshape.describe(masks[5:], "cfd")
    np.testing.assert_array_equal(dshape.pairwise(*apart), expected)


def test_a_refining_descriptor_ranks_as_its_store_does(run, shapes, tmp_path):
    collection = run(shapes, tmp_path / "store", neighbors=20, rerank="none")
    features = dshape.describe(shapes, neighbors=20)
    matrix = dshape.pairwise(features)
    collection.export("distances", tmp_path / "matrix.npy")

    np.testing.assert_array_equal(matrix, np.load(tmp_path / "matrix.npy"))
    np.testing.assert_array_equal(matrix, matrix.T)
    assert dshape.pairwise(features[:3], features).argmin(axis=1).tolist() == [0, 1, 2]


def test_unlike_features_are_refused(masks):
    with pytest.raises(dshape.InputError, match="different descriptors"):
        dshape.pairwise(dshape.describe(masks, "cfd"), dshape.describe(masks, "cfd", points=256))


def test_an_unusable_image_is_named(masks):
    with pytest.raises(dshape.InputError, match="cannot use 1"):
        dshape.describe([masks[0], np.zeros((9, 9))])


def test_vectors_over_several_tiles():
    vectors = clustered_vectors(1500)
    matrix = dshape.pairwise(dshape.describe(vectors, "vectors"))
    np.testing.assert_allclose(
        matrix, np.linalg.norm(vectors[:, None] - vectors, axis=2), rtol=1e-3
    )


@pytest.mark.parametrize("method", ["none", "distopt", "auto"])
def test_ranks_are_the_order_of_the_reranked_distances(method):
    matrix = dshape.pairwise(dshape.describe(clustered_vectors(500, size=20), "vectors"))
    result = dshape.rerank(matrix, method)
    assert (np.sort(result.ranks) == np.arange(500)).all()
    assert (result.ranks[:, 0] == np.arange(500)).all()
    assert (np.diff(np.take_along_axis(result.distances, result.ranks, 1)) >= 0).all()


@pytest.mark.parametrize("method", ["none", "distopt", "auto"])
def test_strips_change_nothing_and_the_given_matrix_is_left_alone(method, monkeypatch):
    matrix = dshape.pairwise(dshape.describe(clustered_vectors(150), "vectors"))
    given = matrix.copy()
    whole = dshape.rerank(matrix, method, neighbors=50)
    monkeypatch.setattr("dshape.results.matrices.STRIP_CELLS", 7 * 150)
    in_strips = dshape.rerank(matrix, method, neighbors=50)
    np.testing.assert_array_equal(in_strips.ranks, whole.ranks)
    np.testing.assert_array_equal(in_strips.distances, whole.distances)
    np.testing.assert_array_equal(matrix, given)


def test_rerank_needs_little_more_memory_than_it_returns():
    matrix = dshape.pairwise(dshape.describe(clustered_vectors(3000), "vectors"))
    dshape.rerank(matrix[:100, :100], neighbors=50)
    tracemalloc.start()
    dshape.rerank(matrix, neighbors=50)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2.5 * matrix.nbytes


def test_vectors_of_unequal_lengths_are_refused():
    a, b = (dshape.describe(np.eye(size), "vectors") for size in (3, 4))
    with pytest.raises(dshape.InputError, match="3 numbers cannot be compared with rows of 4"):
        dshape.pairwise(a, b)


def test_an_empty_selection_has_an_empty_matrix(masks):
    features = dshape.describe(masks[:3])
    assert dshape.pairwise(features[:0]).shape == (0, 0)
    assert dshape.pairwise(features, features[:0]).shape == (3, 0)


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"descriptor": "precomputed"}, "dshape.rerank"), ({"names": "a.txt"}, "dshape.run")],
)
def test_describe_refuses_what_it_would_ignore(settings, message):
    with pytest.raises(dshape.InputError, match=message):
        dshape.describe(np.ones((3, 2)), **{"descriptor": "vectors"} | settings)
