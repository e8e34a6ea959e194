"""Each kernel against numpy, SciPy or scikit-image."""

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from PIL import Image
from scipy import ndimage
from scipy.spatial import distance
from skimage import filters, measure

from dshape.arrays import read_only
from dshape.inputs.imaging import outline_kernels, pixel_kernels, run_kernels
from dshape.inputs.imaging.foreground import NO_SHADING
from dshape.inputs.imaging.pieces import NO_BRIDGES
from dshape.inputs.imaging.pixels import border
from tests import drawing

EIGHT = np.ones((3, 3))


@st.composite
def images(draw):
    """Noise in cells of any width, so that both even and uneven blocks occur."""
    random = np.random.default_rng(draw(st.integers(0, 10**6)))
    cells = random.integers(0, 256, (draw(st.integers(1, 30)), draw(st.integers(1, 30))), np.uint8)
    return read_only(cells.repeat(draw(st.sampled_from([1, 1, 3, 47])), axis=1))


def painted(shape, runs, bridges=NO_BRIDGES):
    canvas = np.zeros(shape, np.uint8)
    run_kernels.paint(canvas, runs, bridges, 0, 0)
    return canvas


@given(images())
def test_histograms_count_every_pixel(levels):
    whole, edge = pixel_kernels.histograms(levels)
    assert np.array_equal(whole, np.bincount(levels.ravel(), minlength=256))
    assert np.array_equal(edge, np.bincount(border(levels), minlength=256))


@given(images())
def test_look_up_is_indexing(indices):
    table = read_only(np.random.default_rng(0).permutation(256).astype(np.uint8))
    assert np.array_equal(pixel_kernels.look_up(indices, table), table[indices])


@given(images())
def test_otsu_splits_as_scikit_image_does(levels):
    assume(levels.min() < levels.max())
    split, mean = pixel_kernels.otsu(pixel_kernels.histograms(levels)[0])
    assert np.array_equal(levels > split, levels > filters.threshold_otsu(levels))
    assert mean == pytest.approx(levels.mean())


@given(images())
def test_luma_is_pillows_and_leaves_grey_alone(levels):
    colours = read_only(np.stack([levels, levels[::-1], ~levels], axis=2))
    grey, _ = pixel_kernels.luma(colours)
    assert np.abs(grey - np.asarray(Image.fromarray(colours).convert("L"), int)).max() <= 1
    grey, coloured = pixel_kernels.luma(read_only(np.stack([levels] * 3, axis=2)))
    assert np.array_equal(grey, levels)
    assert not coloured


@pytest.mark.parametrize("channels", [1, 3])
def test_a_thumbnail_is_the_reduced_image_between_bars(channels):
    image = np.random.default_rng(0).integers(0, 256, (16, 64, channels), np.uint8)
    small = pixel_kernels.thumbnail(read_only(image.repeat(5, axis=0).repeat(5, axis=1)), 64)
    assert (small[24:40] == image).all()
    assert (small[:24] == image[0, 0]).all()
    assert (small[40:] == image[0, 0]).all()


@given(images(), st.integers(0, 255), st.booleans(), st.booleans())
def test_runs_connect_into_scipys_pieces(levels, threshold, light, diagonal):
    mask = (levels > threshold) == light
    runs = run_kernels.find_runs(levels, threshold, light)
    assert np.array_equal(painted(mask.shape, runs), mask)
    labels, _ = ndimage.label(mask, EIGHT if diagonal else None)
    owners, pieces = run_kernels.connect(runs, diagonal)
    assert np.array_equal(owners + 1, labels[runs[:, 0], runs[:, 1]])
    assert pieces.tolist() == [
        [x.start, y.start, x.stop, y.stop, (labels == piece + 1).sum()]
        for piece, (y, x) in enumerate(ndimage.find_objects(labels))
    ]
    if mask.any():
        *_, area, level = run_kernels.measure(runs, levels)
        assert (area, level) == pytest.approx((mask.sum(), levels[mask].mean()))


@given(images(), st.floats(0.5, 6))
def test_join_takes_exactly_what_is_within_reach(levels, reach):
    mask = levels[:, :60] > 235
    assume(mask.any())
    labels, count = ndimage.label(mask, EIGHT)
    reached = labels == 1
    for _ in range(count):
        near = ndimage.distance_transform_edt(~reached) - 1 <= reach
        reached = np.isin(labels, labels[near & mask])
    runs = run_kernels.find_runs(read_only(levels[:, :60]), 235, True)
    owners, _ = run_kernels.connect(runs, True)
    joined, bridges = run_kernels.join(runs, owners, np.full(count, reach), 0)
    assert np.array_equal(painted(mask.shape, runs[joined[owners]]), reached)
    assert ndimage.label(painted(mask.shape, runs[joined[owners]], bridges), EIGHT)[1] == 1


@given(images(), st.booleans())
def test_trace_is_marching_squares_smoothed(levels, graded):
    labels, count = ndimage.label(levels > 100, EIGHT)
    assume(count)
    mask = np.pad(labels == 1, 1)[ndimage.find_objects(labels)[0][0].start :].astype(np.uint8)
    filled = ndimage.binary_fill_holes(mask)
    shades = np.pad(levels, 1)[-len(mask) :]
    shades = read_only(np.where(filled, np.maximum(shades, 101), np.minimum(shades, 100)))
    outline, enclosed = outline_kernels.trace(
        mask, *((shades, 100) if graded else NO_SHADING), 0, 0
    )
    (contour,) = measure.find_contours(*((shades, 100.5) if graded else (filled, 0.5)), "high")
    expected = ndimage.convolve1d(contour[:-1, ::-1], [1, 4, 6, 4, 1], axis=0, mode="wrap") / 16
    assert enclosed == filled.sum()
    assert len(outline) == len(expected)
    assert distance.cdist(outline, expected).min(axis=0).max() < 1e-3


@given(st.integers(0, 1000), st.integers(3, 2000))
def test_longest_chord_is_the_largest_distance(seed, points):
    outline = np.ascontiguousarray(drawing.blob(seed, points), np.float32)
    expected = distance.pdist(outline).max()
    assert outline_kernels.longest_chord(outline) == pytest.approx(expected, rel=2e-3)


def test_a_sketch_is_evenly_spaced_centred_and_of_unit_radius():
    square = np.array([[5, 5], [9, 5], [9, 9], [5, 9]], np.float32)
    expected = [[-1, -1], [0, -1], [1, -1], [1, 0], [1, 1], [0, 1], [-1, 1], [-1, 0]]
    assert np.allclose(outline_kernels.sketch(square, 8) * np.sqrt(2), expected, atol=1e-6)
