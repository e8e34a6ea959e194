import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from dshape.transposing import transpose

places, sides = st.integers(0, 9), st.integers(0, 50)


@given(part=st.tuples(places, places, sides, sides), corner=st.tuples(places, places))
def test_a_part_is_transposed_and_nothing_else_is_written(part, corner):
    (top, left, height, width), (down, across) = part, corner
    source = np.arange(60 * 61, dtype=np.float32).reshape(60, 61)
    target, expected = np.full((2, 63, 62), -1, np.float32)
    expected[down:, across:][:width, :height] = source[top:, left:][:height, :width].T
    transpose(source, part, target, corner)
    assert np.array_equal(target, expected)
