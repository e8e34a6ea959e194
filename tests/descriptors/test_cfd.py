import dataclasses
import io

import numpy as np
import PIL.Image
import PIL.ImageDraw
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dshape.arrays import concatenate, stack, take
from dshape.descriptors import contour
from dshape.descriptors.cfd import CFD, matching, rays
from dshape.descriptors.cfd.series import profile
from dshape.descriptors.cfd.series_kernels import HEADROOM
from dshape.errors import InputError
from dshape.inputs.images import decode, from_pixels
from tests.copies import RESAMPLINGS, drawing, grey, overlap, posed
from tests.public import labelled_files
from tests.reference import cfd as reference

SLIT = np.array([[0, 0], [9, 0], [9, 9], [4.55, 9], [4.55, 2], [4.45, 2], [4.45, 9], [0, 9]])


def blob(seed):
    rng = np.random.default_rng(seed)
    angles = np.linspace(0, 2 * np.pi, 300, endpoint=False)
    waves = sum(rng.uniform(0, 0.16) * np.cos(k * angles + rng.uniform(0, 7)) for k in range(2, 8))
    return contour.as_points((1 + waves) * np.exp(1j * angles))


def star(tips):
    corners = np.arange(2 * tips)
    return contour.as_points((1 + corners % 2) * np.exp(1j * np.pi * corners / tips))


def features_of(cfd, outlines):
    return stack([cfd.encode(profile(outline, cfd)) for outline in outlines])


def picture(image):
    file = io.BytesIO()
    image.save(file, "PNG", compress_level=0)
    return decode(file.getvalue()).image()


def drawn(outline, radius):
    image = PIL.Image.new("L", (round(4.4 * radius),) * 2)
    PIL.ImageDraw.Draw(image).polygon(((outline + 2.2) * radius).ravel().tolist(), fill=255)
    return image


def normalised(outline, points):
    return contour.as_points(contour.normalise(contour.as_complex(outline), points))


def normals_of(points):
    return np.angle(contour.as_complex(np.roll(points, -1, 0) - np.roll(points, 1, 0)) * -1j)


def ring_of(points):
    return np.vstack((points, points[:1])).T.astype(np.float32, order="C")


@pytest.fixture(scope="module", params=[CFD(), CFD(points=256), CFD(points=77, mirror=False)])
def collection(request):
    """Symmetric shapes make ties between offsets; the last item repeats the first."""
    cfd = request.param
    outlines = [*map(blob, range(12)), *map(star, (2, 3, 4, 8, 16)), SLIT, blob(0)]
    features = features_of(cfd, outlines)
    statistics = cfd.fit(features)
    return cfd, features, statistics, cfd.block(features, dict(features), statistics)


@pytest.mark.parametrize("outline", [blob(1), star(7), SLIT, SLIT * [1, 0.05]])
def test_line_counts_are_those_of_algorithm_1(outline):
    points, lines = normalised(outline, 256), 48
    nearest = np.rint(normals_of(points) * lines / (2 * np.pi)).astype(np.intp) % lines
    counts = rays.count_lines(*ring_of(points), nearest, 0.08, lines)
    chosen = np.arange(3, 256, 16)
    expected = [
        reference.algorithm_1(points, k, nearest[k] * 2 * np.pi / lines, 0.08, lines)
        for k in chosen
    ]
    # A line that grazes the contour may fall on either side of it.
    errors = np.abs(counts.T[chosen] - np.array(expected))
    assert errors.mean() < 0.4
    assert errors.max() <= 2


def test_opposite_distances_are_those_of_walking_across():
    points = normalised(blob(2), 200)
    normals = normals_of(points).astype(np.float32)
    distances = rays.opposite_distances(*ring_of(points), -np.cos(normals), -np.sin(normals))
    expected = [reference.opposite_distance(points, k, normals[k]) for k in range(0, 200, 5)]
    np.testing.assert_allclose(distances[::5], expected, atol=0.0011)


@given(st.integers(2, 16), st.integers(64, 300))
def test_no_edge_is_overlooked_for_opposite_distances(tips, count):
    points = normalised(star(tips), count)
    lines = np.exp(7j * np.random.default_rng(0).random(count))
    found = rays.opposite_distances(*ring_of(points), *np.float32([lines.real, lines.imag]))
    corners = contour.as_complex(points)
    starts = (corners[:, None] - corners) / lines
    ends = np.roll(starts, -1, axis=0)
    crossings = (starts.conj() * ends).imag / (ends - starts).imag
    leaving = (starts.imag <= 0) & (ends.imag > 0) & (crossings > 0)
    expected = crossings.min(axis=0, where=leaving, initial=np.inf)
    np.testing.assert_allclose(found, np.nan_to_num(expected, posinf=0), atol=1e-3)


def test_a_disc_has_the_series_that_geometry_gives():
    disc = contour.as_points(np.exp(2j * np.pi * np.arange(999) / 999))
    means = {name: values.mean() for name, values in profile(disc, CFD()).series.items()}
    assert means["distance to centre"] == pytest.approx(1, abs=0.01)
    assert means["opposite distance"] == pytest.approx(1 / HEADROOM, abs=0.01)
    assert means["angle difference"] == pytest.approx(1, abs=0.01)
    assert [means["concavity"], means["opening"]] == pytest.approx([0.5, 0.5], abs=0.03)
    assert means["opposite opening"] == 0


def test_a_slit_is_irrelevant_and_nothing_else():
    relevant = profile(SLIT, CFD()).relevant
    assert np.mean(~relevant) == pytest.approx(14 / 50, abs=0.05)
    assert profile(star(5), CFD()).relevant.all()
    assert profile(SLIT, CFD(opening_threshold=1)).relevant.all()


@pytest.mark.parametrize("cfd", [CFD(), CFD(points=256), CFD(mirror=False, bins=5, penalty=2)])
def test_distances_are_close_to_the_exhaustive_float_reference(cfd):
    profiles = [profile(outline, cfd) for outline in [*map(blob, range(20)), SLIT * [1, 0.3]]]
    features = stack([cfd.encode(shape) for shape in profiles])
    upper = np.triu_indices(len(profiles), 1)
    found = cfd.block(features, features, cfd.fit(features))[upper]
    errors = np.abs(found / reference.distances(profiles, cfd)[upper] - 1)
    assert np.median(errors) < 0.01
    assert np.mean(errors < 0.05) > 0.95


def test_distances_are_symmetric_and_zero_only_between_equals(collection):
    cfd, features, statistics, matrix = collection
    assert matrix.dtype == np.float32
    np.testing.assert_array_equal(matrix, matrix.T)
    np.testing.assert_array_equal(matrix, cfd.block(features, features, statistics))
    np.testing.assert_array_equal(matrix == 0, features["hash"][:, None] == features["hash"])
    assert matrix[0, -1] == 0


@pytest.mark.parametrize("points", [64, 256, 1000, 1023])
def test_ties_between_offsets_do_not_break_symmetry(points):
    cfd, rng = CFD(points=points), np.random.default_rng(points)
    features = features_of(cfd, [blob(0)] * 150)
    features["series"] = rng.integers(0, 256, features["series"].shape, np.uint8)
    features["series"][:, :2] = rng.random((150, 2, points)) < 0.005
    features["coarse"] = (rng.random(features["coarse"].shape) < 0.05).astype(np.uint8)
    features["hash"] = rng.permutation(150).astype(np.uint64)
    statistics = {"normalisation": np.ones(8, np.float32)}
    matrix = cfd.block(features, dict(features), statistics)
    np.testing.assert_array_equal(matrix, matrix.T)
    np.testing.assert_array_equal(matrix, cfd.block(features, features, statistics))


@given(st.slices(19), st.slices(19))
def test_any_tile_is_part_of_the_matrix(collection, rows, columns):
    cfd, features, statistics, matrix = collection
    tile = cfd.block(take(features, rows), take(features, columns), statistics)
    np.testing.assert_array_equal(tile, matrix[rows, columns])


@given(st.lists(st.tuples(st.integers(0, 18), st.integers(0, 9))))
def test_pairs_are_entries_of_the_matrix(collection, chosen):
    cfd, features, statistics, matrix = collection
    i, j = np.array(chosen, np.int32).reshape(-1, 2).T
    strided = take(features, slice(None, None, 2))
    np.testing.assert_array_equal(cfd.pairs(features, strided, i, j, statistics), matrix[i, 2 * j])
    assert len(matching.compare.signatures) == 1


def test_the_kernel_is_never_sent_outside_the_arrays(collection):
    cfd, features, statistics, _ = collection
    with pytest.raises(IndexError):
        cfd.pairs(features, features, np.array([0]), np.array([19]), statistics)
    with pytest.raises(InputError, match="same settings"):
        cfd.block(features, features_of(CFD(points=64), [SLIT]), statistics)


@pytest.mark.parametrize("mirrored", [False, True])
def test_the_offset_is_found_between_the_coarse_ones(mirrored):
    cfd = CFD()
    shape = profile(blob(3), cfd)
    meets = (437 + np.arange(1000) * (-1 if mirrored else 1)) % 1000
    values = shape.values[:, meets]
    values[6:] = (-values[6:] if mirrored else values[6:]) % 1
    a, b = cfd.encode(shape), cfd.encode(dataclasses.replace(shape, values=values))
    features = stack([a, b])
    assert cfd.block(features, features, cfd.fit(features))[0, 1] < 1


def test_mirror_matching_can_be_switched_off():
    features = features_of(CFD(), [blob(4), blob(4)[::-1] * [-1, 1]])
    statistics = CFD().fit(features)
    on, off = (CFD(mirror=m).block(features, features, statistics)[0, 1] for m in (True, False))
    assert on < 0.05 * off


def test_the_steps_of_large_pixels_hardly_count():
    small = drawn(blob(5), 30)
    blocky = small.resize((3 * small.width,) * 2, PIL.Image.Resampling.NEAREST)
    first, second = (CFD().describe(picture(image))["measures"] for image in (small, blocky))
    assert first == pytest.approx(second, rel=0.01)


def test_a_posed_copy_finds_its_original():
    cfd, rng = CFD(), np.random.default_rng(0)
    images = [drawn(blob(seed), 40) for seed in range(100)]
    originals = stack([cfd.describe(picture(image)) for image in images])
    copies = stack([cfd.describe(picture(posed(image, rng))) for image in images])
    statistics = cfd.fit(originals)
    assert (cfd.block(copies, originals, statistics).argmin(axis=1) == range(100)).sum() >= 99

    signatures = cfd.signature(concatenate([copies, originals]), statistics)
    assert signatures.shape == (200, 64)
    assert signatures.dtype == np.float32
    gaps = np.linalg.norm(signatures[:100, None] - signatures[100:], axis=2)
    assert (gaps.argmin(axis=1) == range(100)).sum() >= 90


@pytest.mark.slow
@pytest.mark.usefixtures("data")
@pytest.mark.parametrize("resampling", RESAMPLINGS)
def test_a_posed_copy_of_a_real_shape_finds_its_original_or_a_twin(resampling):
    cfd, rng = CFD(), np.random.default_rng(0)
    images = [grey(content) for content, _ in labelled_files("mpeg7")]
    images = [images[place] for place in rng.permutation(len(images))]
    made = (posed(image, rng, resampling=resampling) for image in images[:500])
    originals, copies = (
        stack([cfd.describe(from_pixels(np.asarray(image)).image()) for image in some])
        for some in (images, made)
    )
    firsts = cfd.block(copies, originals, cfd.fit(originals)).argmin(axis=1)
    overlaps = [overlap(images[i], images[j]) for i, j in enumerate(firsts) if i != j]
    assert sum(shared < 0.95 for shared in overlaps) <= 5


def test_a_drawing_is_its_pixels_in_any_place_or_mirroring():
    image, rng = drawn(blob(6), 100), np.random.default_rng(0)
    assert drawing(posed(image.rotate(90, expand=True), rng, ("moved",))) == drawing(image)
    assert drawing(posed(image, rng, ("mirrored",))) == drawing(image)
    assert drawing(posed(image, rng, ("rotated",))) != drawing(image)


def test_overlap_ignores_pose_and_nothing_else():
    image, rng = drawn(blob(6), 100), np.random.default_rng(0)
    assert overlap(image, image) == pytest.approx(1)
    assert overlap(image, posed(image, rng, ("moved", "rotated"))) > 0.98
    assert overlap(image, posed(image, rng, ("mirrored",))) > 0.999
    square, oblong = (drawn(SLIT[[0, 1, 2, 7]] * [0.2, side], 100) for side in (0.2, 0.05))
    along_the_diagonal = 1 - (1 - 0.5 / 2**0.5) ** 2
    expected = along_the_diagonal / (2 - along_the_diagonal)
    assert overlap(square, oblong) == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize("setting", CFD.compare_only)
def test_settings_for_comparing_leave_the_features_alone(setting):
    other = dataclasses.replace(CFD(), **{setting: False if setting == "mirror" else 2})
    assert features_of(other, [SLIT])["hash"] == features_of(CFD(), [SLIT])["hash"]


@pytest.mark.parametrize("cfd", [CFD(), CFD(points=64, smoothing=0, angular_step=1.5)])
def test_specks_and_thin_lines_have_finite_distances(cfd):
    masks = [np.ones((1, 1)), np.ones((2, 1)), np.ones((1, 3000)), np.eye(200), np.ones((3, 3))]
    images = [PIL.Image.fromarray(np.pad(255 * mask, 4).astype(np.uint8)) for mask in masks]
    described = stack([cfd.describe(picture(image)) for image in images])
    features = concatenate([described, features_of(cfd, [np.zeros((1, 2)), np.eye(2)])])
    for item in range(7):
        statistics = cfd.fit(take(features, [item]))
        matrix = cfd.block(features, features, statistics)
        assert np.isfinite(matrix).all()
        assert matrix[0, 2] > 0
        assert np.isfinite(cfd.signature(features, statistics)).all()
