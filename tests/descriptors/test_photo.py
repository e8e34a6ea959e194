import io

import numpy as np
import PIL.Image
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import ImageOps

from dshape.descriptors import photo_kernels
from dshape.descriptors.baselines import LBP, Fourier32, Fourier128, Gray
from dshape.descriptors.pixels import grid_means
from dshape.job.job import resolve
from tests.drawing import encoded
from tests.photographs import distances_of, features_of, photograph, picture
from tests.reference import photos as reference

seeds = st.integers(0, 999)
shapes = st.tuples(st.integers(3, 14), st.integers(3, 14))
NAMES = ["photo", "psf10", "fourier32", "fourier128", "lbp", "gray"]


def recipe(descriptor="photo"):
    return resolve({"descriptor": descriptor})[0].recipe


def dropped(images):
    photo = recipe()
    factors = photo.fit(features_of(photo, images))["factors"]
    return [term.name for term, factor in zip(photo.dense, factors, strict=True) if not factor]


def grey(seed):
    return ImageOps.autocontrast(PIL.Image.fromarray(photograph(seed)).convert("L"))


def through_jpeg(image):
    return PIL.Image.open(io.BytesIO(encoded(image, "JPEG")))


@given(seeds, shapes)
def test_binary_patterns_are_the_references(seed, shape):
    pixels = np.random.default_rng(seed).choice(np.uint8([0, 1, 128, 255]), shape)
    assert np.array_equal(photo_kernels.binary_patterns(pixels), reference.binary_patterns(pixels))


@given(seeds, shapes)
def test_direction_cells_are_the_references(seed, shape):
    dx, dy = np.random.default_rng(seed).normal(size=(2, *shape)).astype(np.float32)
    cells = photo_kernels.direction_cells(dx, dy)
    np.testing.assert_allclose(cells, reference.direction_cells(dx, dy), atol=1e-5)


@given(seeds, shapes, st.sampled_from([1, 51]))
def test_colour_counts_are_the_references(seed, shape, step):
    random = np.random.default_rng(seed)
    rgb = random.integers(0, 256, (*shape, 3), np.uint8) // step * step
    given = rgb, random.integers(0, 3, shape, np.uint8), random.random(shape, np.float32)
    np.testing.assert_allclose(photo_kernels.colour_counts(*given), reference.colour_counts(*given))


@given(seeds)
def test_log_covariances_are_as_far_apart_as_their_matrices(seed):
    a, b = np.random.default_rng(seed).normal(3, size=(2, 5, 6, 7)).astype(np.float32)
    expected = reference.log_covariance(a, 0.01) - reference.log_covariance(b, 0.01)
    gap = photo_kernels.log_covariance(a, 0.01) - photo_kernels.log_covariance(b, 0.01)
    assert np.linalg.norm(gap) == pytest.approx(np.linalg.norm(expected), rel=1e-4)


def test_grid_means():
    assert grid_means(np.arange(10).reshape(2, 5), 1, 2).tolist() == [[3, 5.5]]
    assert grid_means(np.array([[1, 2]]), 2, 4).tolist() == 2 * [[1, 1, 2, 2]]


def test_gray_is_the_share_of_each_level():
    pixels = np.full((256, 256), 10, np.uint8)
    pixels[:64] = 200
    vector = Gray().vector(picture(pixels))
    assert (len(vector), vector[10], vector[200]) == (256, 0.75, 0.25)


def test_lbp_ignores_a_monotonic_change_of_grey():
    pixels = photograph(0, 256, 256)[..., 0] // 16
    assert distances_of(LBP(), [pixels, pixels**2])[0, 1] == 0


@pytest.mark.parametrize(
    ("view", "shape", "peak"), [(Fourier32(), (8, 4), (0, 1)), (Fourier128(), (16, 8), (1, 2))]
)
def test_fourier_finds_a_wave_wherever_it_starts(view, shape, peak):
    y, x = np.indices((256, 256)) * 2 * np.pi / 256
    waves = [(128 + 100 * np.sin(20 * y + 40 * x + phase)).astype(np.uint8) for phase in (0, 1)]
    first, second = features_of(view, waves)["vector"]
    assert np.unravel_index(first.argmax(), shape) == peak
    assert len(first) == np.prod(shape)
    np.testing.assert_allclose(first, second, atol=0.01 * first.max())


@pytest.mark.parametrize("name", NAMES)
def test_any_picture_can_be_described(name):
    sizes = [(1, 1), (1, 900), (900, 2), (5, 5), (96, 128)]
    flat = [np.full((40, 30, 3), level, np.uint8) for level in (0, 255)]
    distances = distances_of(recipe(name), [photograph(0, *size) for size in sizes] + flat)
    assert np.isfinite(distances).all()
    assert distances.any()


@pytest.mark.parametrize("name", NAMES)
def test_a_larger_recompressed_copy_is_nearest(name):
    originals = [PIL.Image.fromarray(photograph(seed, 256, 384)) for seed in range(0, 60, 10)]
    copy = PIL.Image.open(io.BytesIO(encoded(originals[2].resize((900, 600)), "JPEG", quality=98)))
    assert distances_of(recipe(name), [*originals, copy])[-1, :-1].argmin() == 2


SEPIA = (0.393, 0.769, 0.189, 0, 0.349, 0.686, 0.168, 0, 0.272, 0.534, 0.131, 0)
TINTS = {
    "grey": lambda image: image,
    "sepia": lambda image: image.convert("RGB").convert("RGB", SEPIA),
    "cyanotype": lambda image: ImageOps.colorize(image, "#001030", "white", "#2060b0"),
    "fluorescence": lambda image: ImageOps.colorize(image, "black", "#00ff00"),
}


@pytest.mark.parametrize("tint", TINTS)
def test_colour_drops_out_on_a_monochrome_collection(tint):
    images = [through_jpeg(TINTS[tint](grey(seed))) for seed in range(12)]
    assert dropped([*images, photograph(0)]) == ["colour", "covariance"]


def dot(colour, seed):
    pixels = np.full((96, 96, 3), 255, np.uint8)
    pixels[30 : 55 + seed, 30:60] = colour
    return pixels


COLOURFUL = {
    "photographs": lambda seed: photograph(seed),
    "a third of them": lambda seed: grey(seed) if seed % 3 else photograph(seed),
    "each its own tint": lambda seed: TINTS["sepia" if seed % 2 else "cyanotype"](grey(seed)),
    "small things on white": lambda seed: dot((255, 0, 0) if seed % 2 else (0, 0, 255), seed),
}


@pytest.mark.parametrize("kind", COLOURFUL)
def test_colour_stays_where_it_tells_photos_apart(kind):
    assert dropped([COLOURFUL[kind](seed) for seed in range(12)]) == []
