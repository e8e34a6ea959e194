import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dshape.descriptors.shape.warping import POINTS, warp
from tests.reference import shape as reference


def between(a, b, penalty=35):
    return warp(np.array([a]), np.zeros(1, np.int64), np.array([b]), penalty)[0]


def noise(seed, channels=8, top=256):
    return np.random.default_rng(seed).integers(0, top, (channels, POINTS), np.uint8)


@given(
    seed=st.integers(0, 999),
    channels=st.sampled_from([1, 8, 12, 24]),
    top=st.sampled_from([2, 40, 256]),
    penalty=st.integers(0, 255),
)
def test_matches_the_reference_from_either_side(seed, channels, top, penalty):
    a, b = noise(seed, channels, top), noise(seed + 1, channels, top)
    assert between(a, b, penalty) == pytest.approx(reference.warp(a, b, penalty))
    assert between(a, b, penalty) == between(b, a, penalty)


@given(shift=st.integers(0, POINTS - 1), mirrored=st.booleans())
def test_starting_point_and_mirroring_cost_nothing(shift, mirrored):
    a = noise(0)
    assert between(a, np.roll(a[::-1, ::-1] if mirrored else a, shift, axis=1)) == 0


def test_a_stretch_costs_its_penalties_and_the_point_that_it_drops():
    a = noise(0)
    stretched = a[:, [*range(10), *range(9, 40), *range(41, POINTS)]]
    assert 2 * 35 <= round(between(a, stretched) * POINTS * 255) <= 2 * 35 + 255


def test_opposite_series_are_at_the_bound_and_nothing_overflows():
    black, white = np.zeros((24, POINTS), np.uint8), np.full((24, POINTS), 255, np.uint8)
    assert between(black, white, penalty=255) == 1
