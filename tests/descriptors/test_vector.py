import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist, pdist

import dshape
from dshape.arrays import take
from dshape.descriptors.vector import Precomputed, RelativeView, Vectors, VectorView
from dshape.errors import InputError
from dshape.in_memory.distances import TILE
from tests.photographs import distances_of, photograph, picture

SCIPY = {"euclidean": "euclidean", "cosine": "cosine", "l1": "cityblock"}
metrics = pytest.mark.parametrize("metric", SCIPY)


def drawn(count, dimensions, seed=0):
    """Half of the vectors lie close to another, so both ways of measuring are taken."""
    random = np.random.default_rng(seed)
    vectors = random.normal(size=(count, dimensions))
    vectors[1::2] = vectors[:-1:2] + 0.05 * vectors[1::2]
    return vectors.astype(np.float32)


def matrix(view, vectors):
    features = {"vector": vectors}
    return view.block(features, features, view.fit(features))


@metrics
@given(count=st.integers(1, 140), dimensions=st.integers(2, 200), offset=st.sampled_from([0, 50]))
def test_distances_are_scipys(metric, count, dimensions, offset):
    vectors = drawn(count, dimensions) + np.float32(offset)
    distances = matrix(Vectors(metric=metric), vectors)
    expected = cdist(vectors, vectors, SCIPY[metric])
    assert distances.dtype == np.float32
    np.testing.assert_allclose(distances, expected, rtol=1e-4, atol=1e-14)
    assert not distances.diagonal().any()


def test_the_directions_of_a_far_cloud_keep_their_digits():
    vectors = drawn(50, 16) + np.float32(1e5)
    units = vectors / np.linalg.norm(vectors.astype(float), axis=1, keepdims=True)
    expected = cdist(units, units, "sqeuclidean") / 2
    np.testing.assert_allclose(matrix(Vectors(metric="cosine"), vectors), expected, rtol=1e-4)


@pytest.mark.parametrize("kind", [Vectors, RelativeView])
@metrics
@given(seed=st.integers(0, 999), dimensions=st.integers(1, 70))
def test_a_pair_has_the_same_bits_wherever_it_is_measured(kind, metric, seed, dimensions):
    view, random = kind(metric=metric), np.random.default_rng(seed)
    features = {"vector": drawn(150, dimensions, seed)}
    statistics = view.fit(features)
    whole = view.block(features, features, statistics)
    assert np.array_equal(whole, whole.T)

    rows, columns = (random.permutation(150)[: random.integers(150)] for _ in range(2))
    tile = view.block(take(features, rows), take(features, columns), statistics)
    assert np.array_equal(tile, whole[np.ix_(rows, columns)])

    i = np.repeat(rows, random.choice([1, 3, 200], len(rows)))
    j = random.integers(150, size=len(i))
    assert np.array_equal(view.pairs(features, features, i, j, statistics), whole[i, j])


def test_pairwise_joins_its_tiles():
    vectors = drawn(2 * TILE + 7, 3)
    found = dshape.pairwise(dshape.describe(vectors, "vectors"))
    assert np.array_equal(found, found.T)
    np.testing.assert_allclose(found, cdist(vectors, vectors), rtol=1e-4)


@metrics
def test_near_duplicates_keep_their_order_far_from_the_centre(metric):
    vectors = 100 * drawn(200, 128)
    steps = np.random.default_rng(1).permutation(40) + 1
    vectors[:41] = vectors[0]
    vectors[1:41, 0] += steps * np.spacing(abs(vectors[0, 0]))
    assert np.array_equal(
        matrix(Vectors(metric=metric), vectors)[0, 1:41].argsort(), steps.argsort()
    )


@pytest.mark.parametrize("scale", [1e-30, 1e-20, 1e18, 1e30])
@metrics
def test_squares_that_leave_float32_do_no_harm(metric, scale):
    vectors = drawn(20, 16) * np.float32(scale)
    expected = cdist(vectors, vectors, SCIPY[metric])
    np.fill_diagonal(expected, 0)
    np.testing.assert_allclose(matrix(Vectors(metric=metric), vectors), expected, rtol=1e-4)


@metrics
def test_distances_stay_finite(metric):
    vectors = np.float32([[3e38] * 4, [-3e38] * 4, [0] * 4])
    assert np.isfinite(matrix(Vectors(metric=metric), vectors)).all()


def test_a_zero_vector_is_at_right_angles_to_all_others():
    vectors = np.float32([[0, 0], [0, 0], [3, 4], [-6, -8]])
    expected = [[0, 0, 1, 1], [0, 0, 1, 1], [1, 1, 0, 2], [1, 1, 2, 0]]
    np.testing.assert_allclose(matrix(Vectors(metric="cosine"), vectors), expected, atol=1e-6)


def test_strided_read_only_maps_are_read(tmp_path):
    vectors, view = drawn(30, 9), Vectors()
    np.save(tmp_path / "wide.npy", np.repeat(vectors, 2, axis=1))
    mapped = np.load(tmp_path / "wide.npy", mmap_mode="r")[:, ::2]
    assert np.array_equal(matrix(view, mapped), matrix(view, vectors))


def test_vectors_of_another_length_are_refused():
    view, stored = Vectors(), {"vector": drawn(4, 8)}
    with pytest.raises(InputError, match=r"5 numbers .* of 8"):
        view.block({"vector": drawn(1, 5)}, stored, view.fit(stored))


@pytest.mark.slow
def test_narrow_registers_give_the_same_distances(tmp_path):
    np.save(tmp_path / "vectors.npy", vectors := drawn(70, 33))
    script = (
        "import numpy as np; from dshape.descriptors.vector import Vectors;"
        "from dshape.descriptors.vector_simd import WIDTH; assert WIDTH == 16;"
        "x = {'vector': np.load('vectors.npy')}; v = Vectors();"
        "np.save('distances.npy', v.block(x, x, v.fit(x)))"
    )
    generic = {"NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": str(tmp_path)}
    subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, env=os.environ | generic, check=True
    )
    distances = np.load(tmp_path / "distances.npy")
    assert np.array_equal(distances, distances.T)
    np.testing.assert_allclose(distances, cdist(vectors, vectors), rtol=1e-5)


@pytest.mark.parametrize(("dimensions", "tolerance"), [(100, 1e-5), (1000, 0.3)])
def test_signatures_keep_distances(dimensions, tolerance):
    view, features = Vectors(), {"vector": drawn(40, dimensions)}
    signatures = view.signature(features, view.fit(features))
    assert (signatures.dtype, signatures.shape) == (np.float32, (40, min(dimensions, 128)))
    np.testing.assert_allclose(pdist(signatures), pdist(features["vector"]), rtol=tolerance)


def test_a_relative_view_sees_through_what_all_items_share():
    vectors = drawn(2000, 32)
    features = {"vector": vectors + np.float32(20)}
    view, few = RelativeView(), take(features, slice(50))
    expected = cdist(vectors[:50], vectors[:50], "cosine")
    np.testing.assert_allclose(view.block(few, few, view.fit(features)), expected, atol=0.05)


def test_a_relative_view_fitted_to_one_item_still_tells_others_apart():
    view, features = RelativeView(), {"vector": drawn(4, 32)}
    distances = view.block(features, features, view.fit(take(features, slice(1))))
    assert 0 < distances[0, 1] < distances[0, 2]


def test_a_subclass_needs_one_method():
    class MeanColour(VectorView):
        def vector(self, image):
            return image.rgb(32).mean(axis=(0, 1))

    images = [np.full((8, 8, 3), colour, np.uint8) for colour in ((10, 20, 90), (13, 24, 90))]
    assert distances_of(MeanColour(), images)[0, 1] == pytest.approx(5)


def test_a_subclass_that_returns_nan_is_told_so():
    class Broken(VectorView):
        def vector(self, image):
            return [1, np.nan]

    with pytest.raises(InputError, match=r"Broken\.vector"):
        Broken().describe(picture(photograph(0)))


@pytest.mark.parametrize("view", [Vectors(), Precomputed()])
def test_views_of_files_refuse_images(view):
    with pytest.raises(InputError, match="not images"):
        view.describe(picture(photograph(0)))


def test_precomputed_distances_follow_their_items():
    given = np.arange(36, dtype=np.float32).reshape(6, 6)
    features = {"row": given, "column": np.arange(6)}
    a, b = take(features, np.array([4, 1])), take(features, np.array([5, 0, 2]))
    assert Precomputed().block(a, b, {}).tolist() == [[29, 24, 26], [11, 6, 8]]
    assert Precomputed().pairs(a, b, np.array([0, 1]), np.array([2, 0]), {}).tolist() == [26, 11]
