import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from dshape.descriptors import contour

ELL = np.array([0, 3, 3 + 1j, 1 + 1j, 1 + 2j, 2j])


def test_measures_of_a_polygon():
    assert contour.area(ELL) == 4
    assert contour.area(ELL[::-1].copy()) == -4
    assert contour.perimeter(ELL) == 10
    assert contour.centre_of_mass(ELL) == pytest.approx(1.25 + 0.75j)


def test_resampling_takes_equal_steps_even_over_repeated_points():
    x, y = contour.as_points(contour.resample(ELL.repeat(2), 10)).T
    assert x == pytest.approx([0, 1, 2, 3, 3, 2, 1, 1, 0, 0])
    assert y == pytest.approx([0, 0, 0, 0, 1, 1, 1, 2, 2, 1])


@given(st.floats(0, 7), st.floats(0.01, 100), st.floats(-1000, 1000), st.integers(0, 5))
def test_normalising_undoes_pose_and_starting_point(angle, scale, shift, start):
    posed = np.roll(ELL, start) * scale * np.exp(1j * angle) + shift
    normalised = contour.normalise(posed, 50)
    np.testing.assert_allclose(normalised, contour.normalise(ELL, 50), atol=1e-6)
    assert normalised[0] == pytest.approx(1)


@pytest.mark.parametrize("points", [[[2, 2]], [[0, 0], [5, 0]]])
def test_contours_that_enclose_nothing_stay_finite(points):
    assert np.isfinite(contour.normalise(contour.as_complex(points), 8)).all()


@given(st.integers(1, 40), st.floats(0, 5))
def test_smoothing_is_a_circular_gaussian(points, sigma):
    values = np.random.default_rng(0).random((points, 2)) @ [1, 1j]
    expected = ndimage.gaussian_filter(values, sigma, mode="wrap", truncate=3)
    np.testing.assert_allclose(contour.smooth(values, sigma), expected)


@given(st.integers(0, 999), st.integers(1, 40), st.integers(1, 99))
def test_even_positions_are_interpolated(seed, corners, points):
    x, y, steps = np.random.default_rng(seed).random((3, corners))
    travelled = np.append(0, steps.cumsum())
    wanted = np.linspace(0, travelled[-1], points, endpoint=False)
    expected = np.interp(wanted, travelled, np.resize(x + 1j * y, corners + 1))
    np.testing.assert_allclose(contour.evenly_along(x + 1j * y, steps, points), expected)
