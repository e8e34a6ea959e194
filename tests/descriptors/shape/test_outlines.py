import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from skimage.measure import regionprops

from dshape.arrays import read_only
from dshape.descriptors import contour
from dshape.descriptors.shape import outline_kernels as kernels
from dshape.descriptors.shape import outlines
from tests import drawing
from tests.reference import shape as reference

SLIT = [(0, 0), (1, 0), (1, 1), (0.51, 1), (0.51, 0.2), (0.49, 0.2), (0.49, 1), (0, 1)]
BAY = [(0, 0), (1, 0), (1, 1), (0.8, 1), (0.8, 0.6), (0.2, 0.6), (0.2, 1), (0, 1)]


def outline_of(corners):
    return contour.resample(contour.as_complex(corners), outlines.POINTS)


def jagged(seed, corners):
    """A simple polygon with deep notches."""
    radii = np.random.default_rng(seed).uniform(0.3, 1, corners)
    return radii * np.exp(2j * np.pi * np.arange(corners) / corners)


def as_floats(polygon):
    return polygon.real.astype(np.float32), polygon.imag.astype(np.float32)


@given(seed=st.integers(0, 999), depth=st.floats(0.01, 1))
def test_bridging_finds_the_best_of_all_polygons(seed, depth):
    polygon = jagged(seed, 8)
    subsets = (np.array([True, *rest]) for rest in itertools.product([False, True], repeat=7))
    allowed = [s for s in subsets if np.diff([*np.flatnonzero(s), 8]).max() < 7]
    best = max(reference.bridged_worth(polygon[subset], depth) for subset in allowed)
    found = polygon[kernels.bridge_slits(*as_floats(polygon), depth)]
    assert reference.bridged_worth(found, depth) == pytest.approx(best, abs=1e-5)


def test_a_slit_is_closed_and_a_bay_stays_open():
    closed = outlines.close_slits(outline_of(SLIT), 2.0)
    assert contour.perimeter(closed) == pytest.approx(4, rel=0.02)
    assert contour.area(outlines.close_slits(outline_of(BAY), 2.0)) == pytest.approx(0.76, rel=0.01)


@pytest.mark.parametrize("strength", [0, 0.5, 1])
def test_whitening_takes_out_its_share_of_the_elongation(strength):
    ellipse = outline_of(drawing.turned(drawing.circle() * [9, 1], 25))
    whitened = outlines.whiten(ellipse, strength)
    radii = np.abs(whitened - whitened.mean())
    assert radii.max() / radii.min() == pytest.approx(9 ** (1 - strength), rel=0.03)
    assert contour.area(whitened) > 0


def test_spreading_takes_points_out_of_a_slit():
    def share_in_slit(outline):
        return np.mean((np.abs(outline.real - 0.5) < 0.02) & (outline.imag > 0.1))

    outline = outline_of(SLIT)
    np.testing.assert_allclose(outlines.spread(outline, 0), outline)
    assert share_in_slit(outlines.spread(outline, 2)) < share_in_slit(outline) / 2


def test_crowding_matches_its_formula():
    polygon = jagged(0, 100)
    near = np.maximum(1 - np.abs(polygon[:, None] - polygon) ** 2 / 0.4**2, 0)
    counts = kernels.crowding(*as_floats(polygon), 0.4)
    np.testing.assert_allclose(counts, (near**2).sum(axis=1), rtol=1e-4)


@pytest.mark.parametrize("seed", range(2))
def test_inner_paths_match_the_reference(seed):
    polygon = contour.smooth(jagged(seed, kernels.POINTS), 0.7)
    polygon = polygon * np.exp(1.5j * np.abs(polygon))  # Its arms curl, and hide each other.
    lengths, last = kernels.inner_paths(*as_floats(polygon))
    expected = reference.inner_distances(contour.as_points(polygon))
    assert (expected > 1.2 * np.abs(polygon[:, None] - polygon)).any()
    np.testing.assert_allclose(lengths, expected, atol=1e-3)
    by_last_corner = np.take_along_axis(lengths, last, axis=1) + np.abs(polygon[last] - polygon)
    np.testing.assert_allclose(by_last_corner, lengths, atol=1e-5)


@given(seed=st.integers(0, 999), samples=st.integers(1, 50))
def test_contexts_match_the_reference(seed, samples):
    random = np.random.default_rng(seed)
    offsets = (random.standard_normal((samples, kernels.POINTS, 2)) @ [1, 1j]).astype(np.complex64)
    frames = np.exp(7j * random.random(kernels.POINTS, np.float32))
    weights = random.random(samples, np.float32) / samples
    local = offsets * frames
    expected = reference.contexts(local.real, local.imag, weights, 0.3, 1.6, kernels.SECTORS)
    np.testing.assert_allclose(
        kernels.contexts(offsets, frames, weights, 0.3, 1.6), expected, atol=0.01
    )


@given(seed=st.integers(0, 999), count=st.integers(2, 50))
def test_ring_harmonics_match_the_reference(seed, count):
    random = np.random.default_rng(seed)
    cells, shares = random.standard_normal((count, 2)) @ [1, 1j], random.dirichlet(np.ones(count))
    arguments = cells, shares, 5, 0.5, 7
    expected = reference.ring_harmonics(*arguments)
    np.testing.assert_allclose(kernels.ring_harmonics(*arguments), expected, atol=1e-9)


@given(height=st.integers(1, 20), width=st.integers(1, 20), side=st.integers(1, 7))
def test_cells_keep_their_pixels_count_and_centre(height, width, side):
    mask = np.random.default_rng(0).integers(0, 2, (height, width), np.uint8)
    centres, pixels = kernels.mask_cells(read_only(mask), side)
    rows, columns = np.indices(mask.shape) // side
    cells = regionprops((1 + rows * width + columns) * mask)
    assert pixels.tolist() == [cell.area for cell in cells]
    assert centres == pytest.approx([complex(*cell.centroid[::-1]) for cell in cells])
