import csv
import pkgutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import dshape
from dshape.arrays import stack, take
from dshape.descriptors.catalogue import VIEWS
from dshape.inputs.images import decode
from tests import drawing

ELASTIC = ["affine", "closed", "inner", "region"]
NAMES = ["bends", "harmonics", *ELASTIC]
BLOBS = [drawing.blob(seed) for seed in range(12)]


def view_named(name):
    return pkgutil.resolve_name(VIEWS[name])()


def features_of(view, pictures):
    return stack([view.describe(decode(drawing.encoded(p)).image()) for p in pictures])


def matrix(name, pictures):
    view = view_named(name)
    features = features_of(view, pictures)
    return view.block(features, features, view.fit(features))


def degenerate_masks():
    masks = np.zeros((6, 40, 40), bool)
    masks[0, 20, 20] = True
    masks[1, 20, 3:37] = True
    masks[2, range(3, 37), range(3, 37)] = True
    masks[3, 20:22, 20:22] = True
    masks[4, 20, 3:37] = masks[4, 3:37, 20] = True
    masks[5, 5:15, 5:15] = masks[5, 25:35, 25:35] = True
    return list(masks)


@pytest.mark.parametrize("name", [*NAMES, "cfd256", "size", "brightness"])
def test_a_pair_has_one_distance_also_between_lines_and_dots(name):
    view = view_named(name)
    with np.errstate(divide="raise", invalid="raise"):
        features = features_of(view, [*degenerate_masks(), *map(drawing.mask, BLOBS[:3])])
    for array in features.values():
        array.flags.writeable = False
    statistics = view.fit(features)
    square = view.block(features, features, statistics)
    assert square.dtype == np.float32
    assert np.isfinite(square).all()
    assert not square.diagonal().any()
    np.testing.assert_equal(square, square.T)
    strided = take(features, slice(None, None, 2))
    np.testing.assert_equal(view.block(strided, features, statistics), square[::2])
    i, j = np.random.default_rng(0).integers(0, 9, (2, 1500))
    np.testing.assert_equal(view.pairs(features, features, i, j, statistics), square[i, j])
    assert view.pairs(features, features, i[:0], j[:0], statistics).shape == (0,)


@pytest.mark.parametrize("name", NAMES)
def test_a_moved_scaled_turned_and_mirrored_copy_is_nearest(name):
    copies = [drawing.turned(blob * [1, -1], 31 * n) for n, blob in enumerate(BLOBS)]
    pictures = [*map(drawing.mask, BLOBS), *(drawing.mask(c, 95, 30)[20:] for c in copies)]
    view = view_named(name)
    signatures = view.signature(features := features_of(view, pictures), view.fit(features))
    by_signature = np.linalg.norm(signatures[12:, None] - signatures[:12], axis=2)
    assert matrix(name, pictures)[12:, :12].argmin(axis=1).tolist() == list(range(12))
    assert (by_signature.argmin(axis=1) == range(12)).sum() >= 10


def bar(bend):
    """A long bar with a head, bent in the middle."""
    along = np.linspace(-0.85, 0.85, 200)
    heading = np.exp(1j * bend * np.clip(along * 4, -1, 1) / 2)
    spine = heading.cumsum() * (along[1] - along[0])
    side = 1j * heading * np.where(along > 0.6, 0.12, 0.05)
    outline = np.concatenate((spine - side, (spine + side)[::-1])) - spine.mean()
    return np.column_stack((outline.real, outline.imag))


def cracked(mask):
    return mask & ~((np.abs(np.arange(144) - 72) < 2) & (np.arange(144)[:, None] < 85))


@pytest.mark.parametrize(
    ("name", "original", "changed"),
    [
        ("affine", drawing.mask(BLOBS[0]), drawing.mask(BLOBS[0] * [1, 0.55])),
        ("closed", drawing.mask(BLOBS[0]), cracked(drawing.mask(BLOBS[0]))),
        ("inner", drawing.mask(bar(0)), drawing.mask(bar(1.5))),
    ],
)
def test_each_view_forgives_its_own_kind_of_change_most(name, original, changed):
    def relative(view):
        distances = matrix(view, [original, changed, *map(drawing.mask, BLOBS[1:])])[0]
        return distances[1] / distances[2:].mean()

    assert min(ELASTIC, key=relative) == name


@pytest.mark.parametrize(
    ("name", "sees"), [("region", True), ("harmonics", True), ("inner", False)]
)
def test_the_views_of_the_mask_see_holes(name, sees):
    whole = drawing.mask(BLOBS[0])
    holed = whole & ~drawing.mask(drawing.circle() * 0.3)
    assert (matrix(name, [whole, holed])[0, 1] > 0.01) == sees


def test_size_is_a_ratio_of_areas_and_brightness_a_difference_of_greys():
    small, large = drawing.mask(BLOBS[0], 40), drawing.mask(BLOBS[0], 80)
    assert matrix("size", [small, large])[0, 1] == pytest.approx(np.log(4), abs=0.02)
    greys = [small * np.uint8(level) for level in (255, 153)]
    assert matrix("brightness", greys)[0, 1] == pytest.approx(0.4, abs=0.01)


@pytest.mark.parametrize(("base", "parted"), [("shape", 0.6), ("cfd", 0.95)])
def test_an_added_size_parts_like_outlines_and_does_not_overrule_them(base, parted):
    random, kinds, is_large = np.random.default_rng(0), np.arange(48) % 12, np.arange(48) >= 24
    radii = 40 + 20 * is_large + random.integers(-4, 5, 48)
    masks = [
        drawing.mask(drawing.turned(BLOBS[kind], random.uniform(0, 360)), radius)
        for kind, radius in zip(kinds, radii.tolist(), strict=True)
    ]

    order = dshape.pairwise(dshape.describe(masks, f"{base}+size")).argsort(axis=1)
    assert (kinds[order[:, :4]] == kinds[:, None]).all()
    assert (is_large[order[:, 1]] == is_large).mean() > parted


@given(chosen=st.lists(st.integers(0, 8), min_size=1, max_size=5))
def test_tiny_collections_with_copies_lines_and_dots(chosen):
    masks = [*degenerate_masks()[:3], *(drawing.mask(blob, 20) for blob in BLOBS[:6])]
    distances = dshape.pairwise(dshape.describe([masks[n] for n in chosen], descriptor="shape"))
    assert np.isfinite(distances).all()
    np.testing.assert_equal(distances, distances.T)
    np.testing.assert_equal(distances == 0, np.equal.outer(chosen, chosen))


@pytest.mark.slow
def test_bullseye_on_mpeg7_before_reranking(data):
    rows = list(csv.reader((data / "mpeg7.labels.csv").read_text().splitlines()))[1:]
    files, classes = np.random.default_rng(0).permutation(rows).T
    features = dshape.describe([data / "mpeg7" / file for file in files], descriptor="shape")
    first = np.argsort(dshape.pairwise(features), axis=1)[:, :40]
    assert (classes[first] == classes[:, None]).sum(axis=1).mean() / 20 > 0.95
