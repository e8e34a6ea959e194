"""A generation as lazy Dask arrays and one xarray dataset."""

import functools
import uuid

import dask.array
import numpy as np
import xarray

from dshape.arrays import Array, slices
from dshape.inputs.segmentation_settings import Flag
from dshape.results.snapshot import Snapshot
from dshape.stages.compare import lazy_matrix
from dshape.stages.runner import length
from dshape.store.group import axis_names
from dshape.store.segments import SegmentRows

TILE = 2048
ITEMS_PER_BLOCK = 2048


def distance_matrix(snapshot: Snapshot) -> dask.array.Array:
    return lazy_matrix(snapshot.dense_block, len(snapshot), TILE, "distances")


def dataset(snapshot: Snapshot) -> xarray.Dataset:
    """Only the small table of items is read now."""
    items, generation = snapshot.items, snapshot.generation
    ranks = {"rank": slice(generation.list_length)}
    raw = snapshot.lists_group(raw=True).dataset().isel(ranks)
    parts = [
        snapshot.lists_group(raw=False).dataset().isel(ranks),
        raw.rename({name: f"raw_{name}" for name in raw.data_vars}),
        *(_of_segments(snapshot, kind) for kind in ("facts", "features")),
    ]
    if snapshot.has("history"):
        parts.append(snapshot.group("history").dataset())
    if "outline" in parts[2]:
        flags = {f.word: ("item", items["flags"] & int(f) > 0) for f in Flag}
        parts.append(xarray.Dataset(flags))
    merged = xarray.merge(parts).rename_dims(item="name")
    return merged.assign_coords(
        name=np.array(snapshot.names, object), id=("name", items["id"])
    ).assign_attrs(descriptor=generation.job["descriptor"], rerank=generation.job["rerank"])


def _of_segments(snapshot: Snapshot, kind: str) -> xarray.Dataset:
    rows = SegmentRows(snapshot.store, snapshot.generation.segments, kind, snapshot.items)
    sizes = tuple(map(length, slices(len(snapshot), ITEMS_PER_BLOCK)))
    variables = {}
    for name, like in rows.read(np.arange(1)).items():
        lazy = dask.array.map_blocks(
            functools.partial(_block, rows, name),
            chunks=(sizes, *like.shape[1:]),
            meta=like[:0],
            name=f"{kind}-{uuid.uuid4().hex}",
        )
        variables[name] = ("item", *axis_names(name, like.ndim)[1:]), lazy
    return xarray.Dataset(variables)


def _block(rows: SegmentRows, name: str, block_id: tuple[int, ...] = ()) -> Array:
    positions = slices(len(rows.chunk_of), ITEMS_PER_BLOCK)[block_id[0]]
    return rows.read(np.arange(positions.start, positions.stop), [name])[name]
