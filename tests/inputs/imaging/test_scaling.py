import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from dshape.inputs.imaging.scaling import scaled

shapes = st.tuples(st.integers(1, 90), st.integers(1, 90))


@given(shapes, shapes, st.sampled_from([(), (3,)]))
def test_scaling_is_pillows_but_for_rounding(shape, size, channels):
    pixels = np.random.default_rng(0).integers(0, 256, shape + channels, np.uint8)
    expected = Image.fromarray(pixels).resize(size[::-1], Image.Resampling.BILINEAR)
    np.testing.assert_allclose(scaled(pixels, *size), np.asarray(expected, int), atol=1)


@pytest.mark.parametrize("shape", [(1, 1), (7, 300), (1, 3_000_000), (3_000_000, 1)])
@pytest.mark.parametrize("level", [1, 255])
def test_an_even_level_stays_exactly(shape, level):
    assert (scaled(np.full(shape, level, np.uint8), 3, 11) == level).all()
