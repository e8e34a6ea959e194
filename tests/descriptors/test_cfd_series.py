"""The kernels that pass along CFD's series, against numpy and SciPy."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from dshape.descriptors.cfd import series_kernels as kernels
from dshape.descriptors.cfd.matching import COARSE_LEVELS

seeds, lengths = st.integers(0, 999), st.integers(64, 300)


@given(seeds, lengths, st.integers(0, 16), st.floats(0, 240))
def test_relevance_follows_the_moving_average_unless_little_is_left(seed, points, reach, limit):
    opening = np.random.default_rng(seed).integers(0, 241, points, np.uint8)
    sums = ndimage.convolve1d(opening.astype(int), np.ones(2 * reach + 1), mode="wrap")
    relevant = sums / (2 * reach + 1) <= limit
    expected = relevant | (relevant.mean() < kernels.LEAST_KEPT)
    assert np.array_equal(kernels.relevant_points(opening, reach, limit), expected)


@given(seeds, lengths)
def test_rescaling_uses_the_power_mean_and_the_first_harmonic(seed, points):
    random = np.random.default_rng(seed)
    before, contour = random.random((8, points), np.float32), random.random((points, 2)) @ [1, 1j]
    values = before.copy()
    kernels.rescale(values, contour)
    soft_maximum = kernels.HEADROOM * np.mean(before[1] ** 8) ** (1 / 8)
    np.testing.assert_allclose(values[1], np.minimum(before[1] / soft_maximum, 1), atol=1e-5)
    bearings = np.angle(np.fft.fft(contour)[1]) / (2 * np.pi) + np.arange(points) / points
    np.testing.assert_allclose(values[6:], (before[6:] - bearings) % 1, atol=1e-5)
    assert np.array_equal(values[[0, 2, 3, 4, 5]], before[[0, 2, 3, 4, 5]])


@given(seeds, lengths, st.integers(1, 20))
def test_bytes_hold_the_series_their_means_and_their_histograms(seed, points, bins):
    values = np.random.default_rng(seed).random((8, points), np.float32)
    values[:, :2] = 0, 1
    series, coarse, histograms = kernels.in_bytes(values, bins)
    assert np.array_equal(series[:6], np.rint(values[:6] * 255))
    assert np.array_equal(series[6:], np.rint(values[6:] * 256) % 256)
    means = np.roll(values[:2].repeat(128, axis=1), points - 64, axis=1).reshape(2, 64, -1).mean(2)
    np.testing.assert_allclose(coarse, means * COARSE_LEVELS, atol=0.501)
    counts = np.concatenate([np.histogram(row, bins, (0, 1))[0] for row in values[:6]])
    np.testing.assert_allclose(histograms[: 6 * bins], counts * 255 / points, atol=0.501)
    assert not histograms[6 * bins :].any()
