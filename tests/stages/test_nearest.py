import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dshape.arrays import slices
from dshape.candidates import unpack
from dshape.errors import InputError
from dshape.stages.nearest import Nearest, as_lists


@given(
    seed=st.integers(0, 999),
    columns=st.integers(1, 400),
    kept=st.integers(1, 40),
    width=st.integers(1, 200),
    levels=st.sampled_from([1, 3, 10**6]),
    by_column=st.booleans(),
)
def test_keeps_the_nearest_and_breaks_ties_by_number(seed, columns, kept, width, levels, by_column):
    random = np.random.default_rng(seed)
    matrix = random.integers(levels, size=(70, columns)).astype(np.float32)
    numbers = random.permutation(columns)
    kept = min(kept, columns)
    nearest = Nearest(len(matrix), kept)
    for some in slices(columns, width):
        tile = matrix[:, some].T if by_column else matrix[:, some]
        nearest.offer(slice(None), tile, numbers[some], by_column=by_column)

    distances, found = unpack(nearest.best())

    expected = np.array([np.lexsort((numbers, row))[:kept] for row in matrix])
    np.testing.assert_array_equal(found, numbers[expected])
    np.testing.assert_array_equal(distances, np.take_along_axis(matrix, expected, 1))


def test_a_nan_distance_is_an_error():
    nearest = Nearest(1, 2)
    nearest.offer(slice(None), np.array([[1, np.nan]]), np.arange(2))
    with pytest.raises(InputError, match="NaN"):
        as_lists(nearest.best(), np.arange(1), np.arange(2))
