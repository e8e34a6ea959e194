import itertools

import numpy as np
import PIL.Image
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import ImageDraw

from dshape.descriptors.edge_kernels import gradients, track
from dshape.descriptors.psf import PSF10, PSF90, TYPE_NAMES
from tests.photographs import distances_of, photograph, picture
from tests.reference import photos as reference

SIDE = 384
ARCS = ["lower left arc", "lower right arc", "upper left arc", "upper right arc"]


def figure(draw, side=SIDE):
    """White on black, with soft edges. `draw` works on a canvas three times `SIDE`."""
    canvas = PIL.Image.new("L", (3 * SIDE, 3 * SIDE))
    draw(ImageDraw.Draw(canvas))
    return np.asarray(canvas.resize((side, side), PIL.Image.Resampling.BOX))


def circle(radius=100, side=SIDE):
    return figure(lambda pen: pen.circle((576, 576), 3 * radius, 255), side)


def rectangle(degrees=0, side=SIDE):
    """200 by 120 pixels, turned clockwise."""
    corners = np.array([-5 - 3j, 5 - 3j, 5 + 3j, -5 + 3j]) * 60 * np.exp(1j * np.radians(degrees))
    return figure(
        lambda pen: pen.polygon([(576 + z.real, 576 + z.imag) for z in corners], 255), side
    )


def parse(pixels, **settings):
    return PSF90(**settings).parse(picture(pixels))


def names(parsed):
    return sorted(TYPE_NAMES[kind] for kind in parsed.types)


def lengths(parsed):
    return dict(zip(TYPE_NAMES[:8], parsed.short_vector()[2:], strict=True))


@given(
    seed=st.integers(0, 999), sigma=st.floats(0.2, 3), shape=st.tuples(*[st.integers(1, 40)] * 2)
)
def test_gradients_are_the_references(seed, sigma, shape):
    grey = np.random.default_rng(seed).integers(0, 256, shape, np.uint8)
    np.testing.assert_allclose(gradients(grey, sigma), reference.gradients(grey, sigma), atol=1e-3)


@given(seed=st.integers(0, 999), shape=st.tuples(*[st.integers(1, 48)] * 2))
def test_traces_are_the_references(seed, shape):
    dx, dy = gradients(photograph(seed, *shape)[..., 0], 0.7)
    x, y, angles, strengths, bounds = track(dx, dy, 2, 5)
    pixels = list(zip(x.tolist(), y.tolist(), strict=True))
    found = [pixels[start:end] for start, end in itertools.pairwise(bounds)]
    assert found == reference.traces(dx, dy, 2, 5)
    tangents = -dy[y, x] + 1j * dx[y, x]
    np.testing.assert_allclose(strengths * np.exp(1j * angles), tangents, rtol=0.005)


@given(seed=st.integers(0, 999), shortest=st.integers(1, 20))
def test_segments_are_unbroken_and_share_no_pixel(seed, shortest):
    parsed = parse(photograph(seed), side=128, noise_length=shortest)
    assert (parsed.bounds[0], parsed.bounds[-1]) == (0, len(parsed.x))
    assert np.diff(parsed.bounds).min() > 0
    assert len(set(zip(parsed.x, parsed.y, strict=True))) == len(parsed.x)
    steps = np.maximum(abs(np.diff(parsed.x)), abs(np.diff(parsed.y)))
    # Only where a closed trace was joined may a pixel be missing.
    assert np.delete(steps, parsed.bounds[1:-1] - 1).max() <= 2


@pytest.mark.parametrize("radius", [16, 25, 40, 70, 100, 180])
@pytest.mark.parametrize("inverted", [False, True])
def test_a_circle_is_one_arc_of_each_kind(radius, inverted):
    parsed = parse(255 - circle(radius) if inverted else circle(radius))
    assert names(parsed) == ARCS
    for name in ARCS:
        own = parsed.pixel_types == TYPE_NAMES.index(name)
        place = "upper" if parsed.y[own].mean() < 192 else "lower"
        side = "left" if parsed.x[own].mean() < 192 else "right"
        assert name == f"{place} {side} arc"
        assert lengths(parsed)[name] == own.sum() == pytest.approx(2**0.5 * radius, rel=0.15)


def test_an_upright_rectangle_is_two_vertical_and_two_horizontal_lines():
    parsed = parse(rectangle())
    assert names(parsed) == 2 * ["horizontal line"] + 2 * ["vertical line"]
    assert lengths(parsed)["horizontal line"] == pytest.approx(400, abs=6)
    assert lengths(parsed)["vertical line"] == pytest.approx(240, abs=6)


@pytest.mark.parametrize("degrees", [25, 35, 45, 60])
def test_a_tilted_rectangle_is_slanted_lines_measured_end_to_end(degrees):
    parsed = parse(rectangle(degrees))
    assert [name for name in names(parsed) if name != "noise"] == (
        2 * ["falling line"] + 2 * ["rising line"]
    )
    assert lengths(parsed)["falling line"] == pytest.approx(400, abs=10)
    assert lengths(parsed)["rising line"] == pytest.approx(240, abs=10)


def test_an_s_curve_is_cut_at_its_inflection():
    curve = [(x, 576 + 270 * np.cos(x / 1152 * np.pi)) for x in range(1153)]
    parsed = parse(figure(lambda pen: pen.polygon([*curve, (1152, 1152), (0, 1152)], 255)))
    assert names(parsed) == ["lower right arc", "upper left arc"]
    assert parsed.x[parsed.bounds[1]] == pytest.approx(192, abs=20)


def test_lines_and_arcs_part_where_they_join():
    parsed = parse(figure(lambda pen: pen.rounded_rectangle((120, 240, 1020, 900), 150, 255)))
    assert names(parsed) == sorted(ARCS + 2 * ["horizontal line", "vertical line"])


def test_random_pixels_are_noise():
    parsed = parse(np.random.default_rng(0).integers(0, 256, (SIDE, SIDE), np.uint8))
    count, length, *generic = parsed.short_vector()
    assert count > 5000
    assert length > 100 * sum(generic)


@pytest.mark.parametrize(
    "settings", [{"noise_length": 300}, {"noise_strength": 1e5}, {"noise_variation": 1e-3}]
)
def test_each_rule_makes_noise(settings):
    assert names(parse(circle(), **settings)) == 4 * ["noise"]


def test_the_maps_say_where_edges_and_noise_are():
    pixels = figure(lambda pen: pen.circle((864, 288), 200, 255)).copy()
    pixels[300:370, 10:80] = np.random.default_rng(0).integers(0, 2, (70, 70)) * 255
    parsed = parse(pixels, noise_length=80)
    edges, noise = parsed.maps(2, 4)
    assert edges.tolist() == [[0, parsed.short_vector()[2:].sum()], [0, 0]]
    assert np.argwhere(noise).tolist() == [[3, 0]]
    assert noise[3, 0] == pytest.approx(parsed.strengths[parsed.x < 192].sum(), rel=1e-5)


@pytest.mark.parametrize(
    ("view", "length"), [(PSF10(), 10), (PSF90(), 90), (PSF90(edge_grid=3, noise_grid=2), 23)]
)
def test_the_length_of_the_vector(view, length):
    assert view.describe(picture(photograph(0)))["vector"].shape == (length,)


@pytest.mark.parametrize("view", [PSF10(), PSF90()])
def test_sizes_compare_fairly(view):
    figures = [draw(side=side) for draw in (circle, rectangle) for side in (SIDE, 200, 1000)]
    distances = distances_of(view, figures)
    assert max(distances[:3, :3].max(), distances[3:, 3:].max()) < distances[:3, 3:].min() / 3
