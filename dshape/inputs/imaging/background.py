"""Evening out a background that is unevenly lit."""

import numpy as np
import PIL.Image

from dshape.arrays import Array, read_only
from dshape.inputs.imaging.pixels import bands

GRID = 24
# A cell within this many levels of the fitted surface is background.
TOLERANCE = 5.0
# With a smaller share of background in its rim, an image is not evened out.
LEAST_SMOOTH = 0.4
# Levels left beyond the evened background, so that its noise is not clipped.
HEADROOM = 32

_Y, _X = np.meshgrid(*[np.linspace(-1, 1, GRID)] * 2, indexing="ij")
_RIM = (np.maximum(abs(_X), abs(_Y)) > 0.9).ravel()
_TERMS = np.stack(
    [(_X ** (degree - up) * _Y**up).ravel() for degree in range(7) for up in range(degree + 1)], 1
)
_QUADRATIC, _QUARTIC, _SEXTIC = 6, 15, 28
# A slight ridge keeps the surface tame where the object hides the background.
_RIDGE = np.diag([1e-9] + [1e-2] * (_SEXTIC - 1))


def flattened(levels: Array) -> tuple[Array, float] | None:
    """The image under even light, and the share of its rim that is smooth; None if little is."""
    image = PIL.Image.fromarray(levels)
    cells = np.asarray(image.resize((GRID, GRID), PIL.Image.Resampling.BOX), float).ravel()
    surface = np.full_like(cells, np.median(cells[_RIM]))
    for _ in range(5):
        misfit = abs(cells - surface)
        surface = _fit(cells, _RIM & (misfit <= 2.5 * np.median(misfit[_RIM]) + 1), _QUADRATIC)
    # The background grows inwards from the rim, and bends more freely as it does.
    for terms in (_QUADRATIC, _QUADRATIC, _QUARTIC, _QUARTIC, _QUARTIC, _SEXTIC, _SEXTIC):
        surface += _fit(cells - surface, abs(cells - surface) <= TOLERANCE, terms)
    smooth = float(np.mean(abs(cells - surface)[_RIM] <= TOLERANCE))
    if smooth < LEAST_SMOOTH:
        return None
    absorbing = cells.mean() < surface.mean()
    return _relit(levels, surface.reshape(GRID, GRID), absorbing), smooth


def _relit(levels: Array, surface: Array, absorbing: bool) -> Array:
    """An object that absorbs light darkens the background by a factor; one that glows adds."""
    height, width = levels.shape
    # The slopes are carried on, since the outer cells' centres lie inside the image.
    extended = np.pad(surface, 1, "reflect", reflect_type="odd")
    coarse = PIL.Image.fromarray(extended.astype(np.float32))
    even = np.empty_like(levels)
    for rows in bands(levels):
        box = 1, 1 + GRID * rows.start / height, 1 + GRID, 1 + GRID * rows.stop / height
        size = width, rows.stop - rows.start
        light = np.asarray(coarse.resize(size, PIL.Image.Resampling.BILINEAR, box))
        if absorbing:
            band = levels[rows] * ((255 - HEADROOM) / np.maximum(light, 1))
        else:
            band = levels[rows] - light + HEADROOM
        even[rows] = (band + 0.5).clip(0, 255)
    return read_only(even)


def _fit(cells: Array, chosen: Array, count: int) -> Array:
    terms = _TERMS[chosen, :count]
    weights = np.linalg.solve(terms.T @ terms + _RIDGE[:count, :count], terms.T @ cells[chosen])
    surface: Array = _TERMS[:, :count] @ weights
    return surface
