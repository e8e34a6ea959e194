"""Scans, translucent things, pieces, and the flags on doubtful silhouettes."""

import random
import zipfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw
from scipy import ndimage

from dshape.errors import UnusableImage
from dshape.inputs.images import decode, from_pixels
from dshape.inputs.segmentation_settings import Flag, Segmentation
from tests import drawing

COVERAGE = drawing.coverage(drawing.blob(1), radius=60, margin=70)
MASK = COVERAGE > 0.5
Y, X = np.mgrid[-1:1:260j, -1:1:260j]
LIGHTING = {
    "even": 235 + 0 * X,
    "slope": 190 + 50 * X + 10 * Y,
    "steep slope": 160 + 90 * X,
    "vignette": 245 - 60 * (X**2 + Y**2),
    "spot": 150 + 95 * np.exp(-((X - 0.5) ** 2 + (Y + 0.3) ** 2) / 0.8),
    "waves": 205 + 25 * np.sin(3 * X) * np.cos(2 * Y),
    "overexposed": 250 + 50 * X,
}


def find(pixels, **settings):
    """The object's pixels in their place in the image, and the flags."""
    picture = from_pixels(pixels, Segmentation(**settings)).image()
    mask, facts = picture.silhouette.mask, picture.facts()
    left, top, right, bottom = facts["box"]
    placed = np.zeros(pixels.shape[:2], bool)
    placed[top:bottom, left:right] = mask[1:-1, 1:-1]
    return placed, Flag(int(facts["flags"]))


def overlap(a, b):
    return (a & b).sum() / (a | b).sum()


def scanned(shade, lighting, noise=3):
    grain = np.random.default_rng(0).normal(0, noise, shade.shape)
    return (LIGHTING[lighting] * (1 - shade) + grain).clip(0, 255).astype(np.uint8)


def disc(x, y, radius):
    return np.hypot(X - x, Y - y) < radius


@pytest.mark.parametrize("lighting", LIGHTING)
@pytest.mark.parametrize(("density", "noise"), [(0.8, 0), (0.8, 8), (0.35, 3), (0.25, 8)])
@pytest.mark.parametrize("glowing", [False, True])
def test_an_object_on_an_uneven_background(lighting, density, noise, glowing):
    scan = scanned(density * COVERAGE, lighting, noise)
    found, flags = find(~scan if glowing else scan)
    assert overlap(found, MASK) > 0.94
    assert not flags


@pytest.mark.parametrize("lighting", ["even", "slope"])
@pytest.mark.parametrize("radius", [15, 60])
def test_a_scale_bar_and_a_caption_are_left_out(lighting, radius):
    coverage = drawing.coverage(drawing.blob(1), radius, 130 - radius)
    canvas = Image.fromarray((coverage * 200).astype(np.uint8))
    pen = ImageDraw.Draw(canvas)
    pen.rectangle((100, 228, 245, 235), 250)
    pen.text((150, 208), "200 um", 250, font_size=15)
    pen.text((10, 8), "Specimen 12, station B", 250, font_size=15)
    found, _ = find(scanned(np.asarray(canvas) / 255, lighting))
    assert overlap(found, coverage > 0.4) > 0.85


@pytest.mark.parametrize("lighting", ["even", "slope", "vignette"])
def test_a_tightly_cropped_scan_is_no_photograph(lighting):
    coverage = drawing.coverage(drawing.blob(1), radius=150, margin=0)[20:-20, 20:-20]
    found, flags = find(scanned(0.7 * coverage, lighting))
    assert overlap(found, coverage > 0.5) > 0.98
    assert Flag.PHOTOGRAPH not in flags


def test_a_dirty_edge_is_not_taken_for_noise():
    shade = np.maximum(MASK * (0.5 + 0.3 * X), 0.2 * (X < -0.99))
    assert overlap(find(scanned(shade, "even", noise=0))[0], MASK) > 0.97


def test_a_bar_alone_is_the_object():
    bar = (abs(X) < 0.7) & (abs(Y) < 0.05)
    assert np.array_equal(find(bar | disc(0.8, 0.8, 0.02))[0], bar)


@pytest.mark.parametrize("lighting", ["even", "vignette"])
def test_translucent_arms_stay_on_a_dark_body(lighting):
    arms, body = drawing.mask(drawing.star(inner=0.15), 100, 30), disc(0, 0, 0.3)
    found, _ = find(scanned(np.maximum(0.2 * arms, 0.9 * body), lighting, noise=2))
    assert overlap(found, arms | body) > 0.97


def test_blur_does_not_fatten_a_mask():
    assert overlap(find(ndimage.gaussian_filter(COVERAGE, 2))[0], MASK) > 0.99


def test_threshold_and_polarity_are_obeyed_in_the_images_own_units():
    core, halo = disc(0, 0, 0.2), disc(0, 0, 0.6)
    pixels = (1000 + 1000 * halo + 2000 * core).astype(np.uint16)
    assert np.array_equal(find(pixels)[0], halo)
    assert np.array_equal(find(pixels, threshold=3000)[0], core)
    assert np.array_equal(find(pixels, threshold=1500, polarity="dark")[0], ~halo)
    with pytest.raises(UnusableImage, match="nothing stands out"):
        find(pixels, threshold=5000, polarity="light")


def test_the_choice_of_pieces():
    large, near, far = disc(-0.4, 0, 0.3), disc(0.15, 0, 0.15), disc(0.7, 0.7, 0.22)
    pixels = large | near | far | disc(-0.8, -0.8, 0.015)
    for pieces, kept, flags in [
        ("largest", large, Flag.DOUBTFUL),
        ("near", large | near, Flag.DOUBTFUL),
        ("all", large | near | far, Flag(0)),
    ]:
        found = find(pixels, pieces=pieces)
        assert np.array_equal(found[0], kept)
        assert found[1] == flags
        silhouette = from_pixels(pixels, Segmentation(pieces=pieces)).image().silhouette
        extent = np.array(silhouette.mask.shape[::-1]) - 2
        assert np.allclose(np.ptp(silhouette.outline, axis=0), extent, atol=0.5)


def test_a_bar_that_nearly_touches_is_part_of_the_object():
    letter = ((abs(X) < 0.08) & (abs(Y - 0.2) < 0.5)) | disc(0, -0.5, 0.1)
    assert np.array_equal(find(letter)[0], letter)


def test_two_objects_of_a_size_are_doubtful_whether_near_or_far():
    for x in (0.25, 0.7):
        assert find(disc(-x, 0, 0.2) | disc(x, 0, 0.2))[1] == Flag.DOUBTFUL


def test_holes_are_open_in_the_mask_and_ignored_by_the_outline():
    whole = disc(0, 0, 0.8)
    ring = whole & ~disc(0.1, 0, 0.4)
    assert np.array_equal(find(ring)[0], ring)
    holed, solid = (from_pixels(pixels).image().silhouette for pixels in (ring, whole))
    assert np.array_equal(holed.outline, solid.outline)
    assert holed.area == ring.sum()


def test_a_stated_polarity_tells_a_plate_from_a_frame():
    hole = disc(0, 0, 0.4)
    pixels = np.pad(~hole, 3)
    assert np.array_equal(find(pixels)[0], np.pad(hole, 3))
    assert np.array_equal(find(pixels, polarity="light")[0], pixels)
    wide = np.pad(~hole, 40)
    assert np.array_equal(find(wide)[0], wide)
    assert find(wide)[1] == Flag.DOUBTFUL
    assert np.array_equal(find(~wide, polarity="dark")[0], wide)
    assert np.array_equal(find(~wide, polarity="light")[0], np.pad(hole, 40))


@pytest.mark.parametrize("degrees", [0, 20, 45, 90])
def test_a_line_of_one_pixel_is_outlined_on_both_sides(degrees):
    canvas = Image.new("L", (120, 120))
    ImageDraw.Draw(canvas).line(
        (drawing.turned([[-50, 0], [50, 0]], degrees) + 60).ravel().tolist(), 255
    )
    silhouette = from_pixels(np.asarray(canvas)).image().silhouette
    assert silhouette.length == pytest.approx(100, rel=0.02)
    assert silhouette.perimeter == pytest.approx(200, rel=0.02)


@given(st.integers(0, 1000), st.floats(0, 360), st.integers(25, 150))
def test_measures_do_not_depend_on_rotation_or_scale(seed, degrees, radius):
    outline = drawing.turned(drawing.blob(seed), degrees)
    exact = decode(outline * radius).image().silhouette
    traced = from_pixels(drawing.mask(outline, radius)).image().silhouette
    assert traced.area == pytest.approx(exact.area, rel=0.03)
    assert traced.perimeter == pytest.approx(exact.perimeter, rel=0.02)
    assert traced.length == pytest.approx(exact.length, rel=0.025)


def test_a_shape_cut_by_the_border_is_flagged():
    assert find(MASK)[1] == Flag(0)
    assert find(MASK[100:])[1] == Flag.BORDER


def test_an_image_that_is_half_dark_and_half_light_is_doubtful():
    assert Flag.DOUBTFUL in find(X > 0)[1]


@pytest.mark.parametrize("lighting", ["even", "slope"])
@pytest.mark.parametrize("noise", [1, 2, 6])
def test_an_empty_scan_is_refused(lighting, noise):
    with pytest.raises(UnusableImage, match="nothing stands out"):
        find(scanned(0 * X, lighting, noise))


def test_a_scene_is_flagged_as_a_photograph():
    scene = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=X.shape), 6)
    assert Flag.PHOTOGRAPH in find(scene)[1]


def test_label_images_are_flagged_but_masks_with_more_tones_are_not():
    cells = [disc(-0.5, 0, 0.2), disc(0, 0, 0.2), disc(0.5, 0.5, 0.2)]
    assert Flag.LABELS in find(np.select(cells, [1, 2, 300]).astype(np.uint16))[1]
    assert Flag.LABELS in find(np.select(cells[:2], [1, 2]).astype(np.uint8))[1]
    assert Flag.LABELS not in find(np.select(cells, [128, 255, 255]).astype(np.uint8))[1]
    assert Flag.LABELS not in find((ndimage.gaussian_filter(COVERAGE, 9) * 255).astype(np.uint8))[1]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("collection", "least", "most"),
    [("wang", 0.85, 1), ("scenes7.zip", 0.95, 1), ("plankton.zip", 0, 0.03), ("eth80.zip", 0, 0)],
)
def test_photographs_are_told_from_silhouettes(data, collection, least, most):
    root = zipfile.Path(data / collection) if collection.endswith(".zip") else data / collection
    labels = (data / collection).with_suffix(".labels.csv").read_text().splitlines()[1:]
    stopped = []
    for line in random.Random(0).sample(labels, 300):
        picture = decode((root / line.split(",")[0]).read_bytes()).image()
        assert picture.silhouette.area > 0
        stopped.append(bool(picture.facts()["flags"] & (Flag.PHOTOGRAPH | Flag.LABELS)))
    assert least <= np.mean(stopped) <= most
