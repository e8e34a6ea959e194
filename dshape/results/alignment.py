"""Lays stored outlines over each other, to show them and to tell copies. Rankings do not use it."""

from typing import NamedTuple

import numpy as np

from dshape.arrays import Array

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
    products = np.fft.fftshift(np.fft.fft(target)[:, None] * np.fft.fft(both).conj(), axes=2)
    padded = np.pad(products, [(0, 0), (0, 0), ((STEPS - 1) * length // 2,) * 2])
    correlations = np.fft.ifft(np.fft.ifftshift(padded, axes=2))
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
    a, b = _complex(fixed), _complex(aligned)
    squares = (_away(a, b) ** 2 + _away(b, a) ** 2).mean(axis=1) / 2
    return np.asarray(np.sqrt(squares / (np.abs(a) ** 2).mean(axis=1)))


def _away(points: Array, outline: Array) -> Array:
    edges = np.roll(outline, -1, axis=1) - outline
    inverses = edges.conj() / np.maximum(np.abs(edges) ** 2, 1e-12)
    nearest = np.full(points.shape, np.inf, np.float32)
    for slip in range(-SLIP, SLIP):
        offsets = points - np.roll(outline, -slip, axis=1)
        along = (offsets * np.roll(inverses, -slip, axis=1)).real.clip(0, 1)
        np.minimum(nearest, np.abs(offsets - along * np.roll(edges, -slip, axis=1)), out=nearest)
    return nearest


def _complex(outlines: Array) -> Array:
    return np.ascontiguousarray(outlines, np.float32).view(np.complex64)[..., 0]
