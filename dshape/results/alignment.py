"""Lays stored outlines over each other, to show them and to tell copies. Rankings do not use it."""

from typing import NamedTuple

import numpy as np

from dshape.arrays import Array, read_only

STEPS = 4
"""Starts that are tried between two points. Whole points alone leave up to 1.4° of rotation."""
MIRROR_MARGIN = 1e-5
"""A mirror image has to fit better by this share, so that a symmetric shape is left as it is."""
SLIP = 4
"""How many points, to either side, matching parts of two outlines may have drifted apart."""


class Alignment(NamedTuple):
    """A row for each pair."""

    outlines: Array
    """Point k of each meets point k of its fixed outline."""
    mirrored: Array
    degrees: Array
    """How far it was turned, after any mirroring; clockwise, as y points down."""


def align(fixed: Array, moved: Array) -> Alignment:
    """The start, direction and rotation of least squared distance, at the size of `fixed`.

    Both are (pairs, points, 2), evenly spaced and centred on their means. One fixed outline may
    stand for all pairs.
    """
    target, points = _complex(fixed), _complex(moved)
    pairs, length = np.arange(len(points)), points.shape[1]
    # Mirroring reverses the direction of travel, so the order is reversed with it.
    both = np.stack([points, -points[:, ::-1].conj()], axis=1)
    # With a norm, numpy transforms in single precision, and several rows at once.
    spectra = [np.fft.fft(outlines, norm="forward") for outlines in (target[:, None], both)]
    products, half = spectra[0] * spectra[1].conj(), length // 2
    padded = np.zeros((len(points), 2, STEPS * length), np.complex64)
    padded[..., :half], padded[..., -half:] = products[..., :half], products[..., half:]
    correlations = np.fft.ifft(padded, out=padded)
    fits = np.abs(correlations) * np.array([[1], [1 - MIRROR_MARGIN]], np.float32)
    mirrored, step = np.divmod(fits.reshape(len(points), -1).argmax(axis=1), STEPS * length)
    angles = np.angle(correlations[pairs, mirrored, step])
    order = (np.arange(length) - (step[:, None] + STEPS // 2) // STEPS) % length
    scales = np.linalg.norm(target, axis=1) / np.linalg.norm(points, axis=1)
    turned = np.take_along_axis(both[pairs, mirrored], order, 1)
    turned *= (scales * np.exp(1j * angles))[:, None]
    return Alignment(np.stack([turned.real, turned.imag], 2), mirrored > 0, np.degrees(angles))


def gaps(fixed: Array, aligned: Array) -> Array:
    """The root mean square distance of each outline from the other, as a share of the radius."""
    from dshape.results.alignment_kernels import squares_away  # The viewer starts without numba.

    a, b = (read_only(outlines.transpose(0, 2, 1), np.float32) for outlines in (fixed, aligned))
    squares = sum(
        squares_away(points, read_only(np.dstack([other[..., -SLIP:], other, other[..., :SLIP]])))
        for points, other in ((a, b), (b, a))
    )
    return np.asarray(np.sqrt(np.sum(squares, axis=1) / 2 / (a**2).sum(axis=(1, 2))))


def _complex(outlines: Array) -> Array:
    return np.ascontiguousarray(outlines, np.float32).view(np.complex64)[..., 0]
