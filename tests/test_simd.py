import numba
import numpy as np
from hypothesis import given
from hypothesis.extra.numpy import arrays

from dshape import simd

BYTES = arrays(np.uint8, simd.LANES + 7)


@numba.njit
def lane_by_lane(a, b, out):
    x, y = simd.load(a, 7), simd.load(b, 3)
    simd.store(out, 0, x + y)
    simd.store(out, 64, x * y)
    simd.store(out, 128, x & y)
    simd.store(out, 192, simd.minimum(x, y))
    simd.store(out, 256, simd.absolute(x - y))
    simd.store(out, 320, simd.reverse(x))
    simd.store(out, 384, simd.lane_numbers(np.uint8) + simd.full(9, np.uint8))
    differences = simd.widen(x, np.int32) - simd.widen(y, np.int32)
    return simd.total(simd.absolute(differences)), simd.largest(differences), simd.largest(x)


@given(BYTES, BYTES)
def test_vectors_do_what_numpy_does(a, b):
    out = np.empty((7, simd.LANES), np.uint8)
    reduced = lane_by_lane(a, b, out)
    x, y = a[7:], b[3:-4]
    round_the_circle = np.minimum(x - y, y - x)
    expected = [x + y, x * y, x & y, np.minimum(x, y), round_the_circle, x[::-1], np.arange(9, 73)]
    np.testing.assert_array_equal(out, expected)
    differences = x.astype(int) - y
    assert reduced == (np.abs(differences).sum(), differences.max(), x.max())
