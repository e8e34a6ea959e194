"""Many objects in one image: the ids of a label image, or the pieces of any other."""

import numpy as np

from dshape.arrays import Array
from dshape.inputs.imaging import run_kernels
from dshape.inputs.imaging.foreground import Foreground, find_foreground
from dshape.inputs.imaging.pixels import Pixels, border
from dshape.inputs.imaging.silhouettes import FEWEST_PIXELS
from dshape.inputs.segmentation_settings import Segmentation

# The values that mean "object" in a binary mask, rather than an id.
_WHITES = (1, 255, 65535)


def find_objects(pixels: Pixels, settings: Segmentation) -> tuple[dict[str, Foreground], bool]:
    """Each object by its id, and whether the ids are the image's own."""
    labelled = _labelled_runs(pixels.ids) if settings.threshold is None else None
    if labelled is not None and _has_own_ids(pixels, *labelled):
        runs, ids = labelled
        height, width = pixels.grey.shape
        return _grouped(Foreground(runs, (0, 0, width, height)), ids), True
    foreground = find_foreground(pixels, settings)
    owners, pieces = run_kernels.connect(foreground.runs, True)
    kept = pieces[:, 4] >= FEWEST_PIXELS
    runs, ids = foreground.runs[kept[owners]], kept.cumsum()[owners[kept[owners]]]
    return _grouped(foreground._replace(runs=runs), ids), False


def is_plainly_labelled(pixels: Pixels) -> bool:
    """Unlike a mask with a second tone, or with soft edges, it has several ids of some size."""
    plane = pixels.ids if pixels.ids.ndim == 2 else pixels.grey
    sample = plane[:: len(plane) // 32 + 1]
    # Nearly every image ends here: it has no zeros, or little but zeros and one more value.
    filled = np.count_nonzero(sample)
    if filled > 0.98 * sample.size or np.count_nonzero(sample == sample.max()) > 0.8 * filled:
        return False
    labelled = _labelled_runs(pixels.ids)
    if labelled is None:
        return False
    ids = np.unique(labelled[1])
    return len(ids) > 2 or ids.tolist() == [1, 2]


def _labelled_runs(values: Array) -> tuple[Array, Array] | None:
    """The runs of each value but the background, and their values, if most cover an area."""
    values = _packed(values)
    width, flat = values.shape[1], values.ravel()
    changes = np.ones(flat.size, bool)
    np.not_equal(flat[1:], flat[:-1], out=changes[1:])
    changes[::width] = True
    if np.count_nonzero(changes) > flat.size / 2:
        return None
    starts = np.flatnonzero(changes)
    lengths, ids = np.diff(starts, append=flat.size), flat[starts]
    if ids.dtype.kind == "f" and not (np.isfinite(ids).all() and (ids == ids.round()).all()):
        return None
    # ilastik's background is 1, and that of a coloured rendering may be white.
    edge, counts = np.unique(border(values), return_counts=True)
    enclosing = counts.max() > (0.5 if ids.all() else 0.9) * counts.sum()
    filled = (ids >= 0) & (ids != (edge[counts.argmax()] if enclosing else 0))
    starts, lengths, ids = starts[filled], lengths[filled], ids[filled].astype(np.int64)
    _, owners, counts = np.unique(ids, return_inverse=True, return_counts=True)
    if not len(ids) or np.median(np.bincount(owners, lengths) / counts) < 2:
        return None
    rows, columns = np.divmod(starts, width)
    return np.stack([rows, columns, columns + lengths], axis=1).astype(np.int32), ids


def _packed(values: Array) -> Array:
    """One number for each pixel: a colour counts as 65536 red + 256 green + blue."""
    if values.ndim == 2:
        return values
    first = values[..., 0]
    if values.shape[2] < 3 or values.dtype != np.uint8:
        return first
    green, blue = values[..., 1], values[..., 2]
    if np.array_equal(first, green) and np.array_equal(first, blue):
        return first
    packed: Array = (first.astype(np.int32) << 8 | green) << 8 | blue
    return packed


def _has_own_ids(pixels: Pixels, runs: Array, ids: Array) -> bool:
    """Not so if the image is binary, except that a lone object on zeros keeps its id."""
    distinct = np.unique(ids)
    if len(distinct) > 1:
        has_background = (runs[:, 2] - runs[:, 1]).sum() < pixels.grey.size
        return bool(len(distinct) > 2 or has_background)
    on_zeros = pixels.ids.ndim == 2 and np.median(border(pixels.ids)) == 0
    return bool(on_zeros and ids[0] not in _WHITES and len(run_kernels.connect(runs, True)[1]) == 1)


def _grouped(foreground: Foreground, ids: Array) -> dict[str, Foreground]:
    order = np.argsort(ids, kind="stable")
    names, starts = np.unique(ids[order], return_index=True)
    groups = np.split(foreground.runs[order], starts)[1:]
    return {
        str(name): foreground._replace(runs=runs) for name, runs in zip(names, groups, strict=True)
    }
