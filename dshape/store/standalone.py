"""A single Zarr array outside any store, for exports."""

from collections.abc import Iterable
from pathlib import Path

import zarr

from dshape.arrays import Array


def write_rows(path: Path, shape: tuple[int, int], dtype: type, bands: Iterable[Array]) -> None:
    chunks = (min(shape[0], 256), min(shape[1], 8192))
    array = zarr.create_array(
        path, shape=shape, chunks=chunks, dtype=dtype, config={"write_empty_chunks": True}
    )
    start = 0
    for band in bands:
        array[start : start + len(band)] = band
        start += len(band)
