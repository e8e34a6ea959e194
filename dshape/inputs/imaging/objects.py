"""Many objects in one image: the ids of a label image, or the pieces of any other."""

import numpy as np

from dshape.arrays import Array
from dshape.inputs.imaging import run_kernels
from dshape.inputs.imaging.foreground import Foreground, find_foreground
from dshape.inputs.imaging.pixels import Pixels
from dshape.inputs.imaging.silhouettes import FEWEST_PIXELS
from dshape.inputs.segmentation_settings import Flag, Segmentation

# The values that mean "object" in a binary mask, rather than an id.
_WHITES = (1, 255, 65535, 0xFFFFFF)


def find_objects(pixels: Pixels, settings: Segmentation) -> tuple[dict[str, Foreground], bool]:
    """Each object by its id, and whether the ids are the image's own."""
    labelled = _labelled_runs(pixels.ids) if settings.threshold is None else None
    if labelled is not None:
        runs, ids = labelled
        if ids.min() < ids.max() or (pixels.ids.ndim == 2 and _is_id(ids[0], pixels, runs)):
            height, width = pixels.grey.shape
            return _grouped(Foreground(runs, (0, 0, width, height), Flag(0)), ids), True
    foreground = find_foreground(pixels, settings)
    owners, pieces = run_kernels.connect(foreground.runs, True)
    kept = pieces[:, 4] >= FEWEST_PIXELS
    runs, ids = foreground.runs[kept[owners]], kept.cumsum()[owners[kept[owners]]]
    return _grouped(foreground._replace(runs=runs), ids), False


def is_plainly_labelled(pixels: Pixels) -> bool:
    """Unlike a mask with a second tone, or with soft edges, it has several ids of some size."""
    stride = max(pixels.grey.shape) // 32 + 1
    sample = pixels.ids[::stride]
    if sample.ndim == 3:
        sample = pixels.grey[::stride]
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
    """The runs of each value but 0, and their values, if most values cover an area."""
    if values.ndim == 3:
        if values.shape[2] < 3 or values.dtype != np.uint8:
            return _labelled_runs(values[..., 0])
        red, green, blue = (values[..., channel].astype(np.int32) for channel in range(3))
        grey = np.array_equal(red, green) and np.array_equal(red, blue)
        values = red if grey else red << 16 | green << 8 | blue
    width, flat = values.shape[1], values.ravel()
    changes = np.ones(flat.size, bool)
    np.not_equal(flat[1:], flat[:-1], out=changes[1:])
    changes[::width] = True
    if np.count_nonzero(changes) > flat.size / 2:
        return None
    starts = np.flatnonzero(changes)
    lengths, ids = np.diff(starts, append=flat.size), flat[starts]
    filled = ids != 0
    if filled.all() or not filled.any() or not np.array_equal(ids, np.floor(np.abs(ids))):
        return None
    starts, lengths, ids = starts[filled], lengths[filled], ids[filled].astype(np.int64)
    _, owners, counts = np.unique(ids, return_inverse=True, return_counts=True)
    if np.median(np.bincount(owners, lengths) / counts) < 2:
        return None
    rows, columns = np.divmod(starts, width)
    return np.stack([rows, columns, columns + lengths], axis=1).astype(np.int32), ids


def _is_id(value: int, pixels: Pixels, runs: Array) -> bool:
    """An image's only value is an id if it marks one piece that is not the background."""
    corners = pixels.ids[[0, 0, -1, -1], [0, -1, 0, -1]]
    single = len(run_kernels.connect(runs, True)[1]) == 1
    return value not in _WHITES and single and np.count_nonzero(corners) < 2


def _grouped(foreground: Foreground, ids: Array) -> dict[str, Foreground]:
    order = np.argsort(ids, kind="stable")
    names, starts = np.unique(ids[order], return_index=True)
    groups = np.split(foreground.runs[order], starts)[1:]
    return {
        str(name): foreground._replace(runs=runs) for name, runs in zip(names, groups, strict=True)
    }
