import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dshape.descriptors.contour import as_complex, as_points, resample
from dshape.results.alignment import align, gaps
from tests.drawing import blob, turned
from tests.reference.alignment import gap, least_misfit


def sketch(outline):
    points = as_points(resample(as_complex(outline), 128))
    return points - points.mean(axis=0)


@given(st.integers(0, 99), st.integers(0, 127), st.floats(-170, 170), st.booleans())
def test_a_pose_is_undone(seed, start, degrees, mirrored):
    fixed = sketch(blob(seed))
    moved = 3 * turned(np.roll(fixed, start, axis=0), -degrees)
    found = align(fixed[None], (moved[::-1] * [-1, 1] if mirrored else moved)[None])
    assert found.outlines[0] == pytest.approx(fixed, abs=1e-4)
    assert (found.mirrored[0], found.degrees[0]) == (mirrored, pytest.approx(degrees, abs=0.01))


def test_against_the_reference():
    fixed, others = sketch(blob(0)), np.array([sketch(blob(seed)) for seed in range(1, 6)])
    for found, other in zip(align(fixed[None], others).outlines, others, strict=True):
        # The rotation is that of a start between two points, which costs a little at whole ones.
        assert ((found - fixed) ** 2).sum() == pytest.approx(least_misfit(fixed, other), abs=0.06)
    near = align(fixed[None], sketch(np.roll(blob(0), 77, axis=0) * [1.08, 1])[None]).outlines
    assert gaps(fixed[None], near)[0] == pytest.approx(gap(fixed, near[0]), rel=1e-3)
