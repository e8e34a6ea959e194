import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from dshape.descriptors import contour

ELL = np.array([[0, 0], [3, 0], [3, 1], [1, 1], [1, 2], [0, 2]], np.float32)


def test_measures_of_a_polygon():
    assert contour.area(ELL) == 4
    assert contour.area(ELL[::-1]) == -4
    assert contour.perimeter(ELL) == 10
    assert contour.centre_of_mass(ELL) == pytest.approx(1.25 + 0.75j)


def test_resampling_takes_equal_steps_even_over_repeated_points():
    x, y = contour.resample(ELL.repeat(2, axis=0), 10).T
    assert x == pytest.approx([0, 1, 2, 3, 3, 2, 1, 1, 0, 0])
    assert y == pytest.approx([0, 0, 0, 0, 1, 1, 1, 2, 2, 1])


@given(st.floats(0, 7), st.floats(0.01, 100), st.floats(-1000, 1000), st.integers(0, 5))
def test_normalising_undoes_pose_and_starting_point(angle, scale, shift, start):
    posed = np.roll(contour.as_complex(ELL), start) * scale * np.exp(1j * angle) + shift
    normalised = contour.normalise(contour.as_points(posed), 50)
    np.testing.assert_allclose(normalised, contour.normalise(ELL, 50), atol=1e-6)
    assert normalised[0] == pytest.approx([1, 0])


@pytest.mark.parametrize("points", [[[2, 2]], [[0, 0], [5, 0]]])
def test_contours_that_enclose_nothing_stay_finite(points):
    assert np.isfinite(contour.normalise(np.array(points), 8)).all()


@pytest.mark.parametrize("shape", [(40,), (40, 2), (3, 2)])
def test_smoothing_is_a_circular_gaussian(shape):
    values = np.random.default_rng(0).random(shape)
    expected = ndimage.gaussian_filter1d(values, 2, axis=0, mode="wrap", truncate=3)
    np.testing.assert_allclose(contour.smooth(values, 2), expected)
