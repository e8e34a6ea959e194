"""Writes arrays and tables a chunk at a time, in the format that the file's extension names."""

import contextlib
from collections.abc import Iterable
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from dshape.arrays import Array, Arrays
from dshape.errors import InputError
from dshape.output_files import format_of, replacing, write_text

ARRAY_FORMATS = (".npy", ".zarr", ".txt", ".csv")
TABLE_FORMATS = (".csv", ".parquet")


def write_array(path: Path, shape: tuple[int, int], dtype: type, bands: Iterable[Array]) -> None:
    suffix = format_of(path, ARRAY_FORMATS)
    with replacing(path) as draft:
        if suffix == ".zarr":
            from dshape.store.standalone import write_rows

            write_rows(draft, shape, dtype, bands)
            return
        with draft.open("wb") as file:
            if suffix == ".npy":
                header = {"descr": np.dtype(dtype).str, "fortran_order": False, "shape": shape}
                np.lib.format.write_array_header_1_0(file, header)
            for band in bands:
                values: Array = np.ascontiguousarray(band, dtype)
                if suffix == ".npy":
                    file.write(values.data)
                else:
                    file.write(_as_text(values, "," if suffix == ".csv" else " "))


def _as_text(values: Array, separator: str) -> bytes:
    import pyarrow
    import pyarrow.compute

    numbers = _arrow(values.ravel()).cast(pyarrow.large_string())
    starts = _arrow(np.arange(len(values) + 1) * values.shape[1])
    rows = pyarrow.LargeListArray.from_arrays(starts, numbers)
    lines = pyarrow.compute.binary_join(rows, _arrow(np.array([separator], object))[0])
    return "".join(f"{line}\n" for line in lines.to_pylist()).encode()


def write_table(path: Path, parts: Iterable[Arrays]) -> None:
    """Text columns are arrays of Python strings. There is always a first part, if an empty one."""
    import pyarrow
    import pyarrow.csv
    import pyarrow.parquet

    is_csv = format_of(path, TABLE_FORMATS) == ".csv"
    with replacing(path) as draft, contextlib.ExitStack() as stack:
        writer = None
        for part in parts:
            table = pyarrow.table({name: _column(array, is_csv) for name, array in part.items()})
            if writer is None:
                kind = pyarrow.csv.CSVWriter if is_csv else pyarrow.parquet.ParquetWriter
                writer = stack.enter_context(kind(str(draft), table.schema))
            writer.write_table(table)


def _column(array: Array, for_spreadsheets: bool) -> Any:
    import pyarrow.compute

    if array.dtype != object:
        return _arrow(array)
    text = _arrow(array).cast(pyarrow.string())
    # A spreadsheet would run `=1+1.png` as a formula; after an apostrophe it is text.
    formula = r"^([=+\-@\t\r])"
    return (
        pyarrow.compute.replace_substring_regex(text, formula, r"'\1") if for_spreadsheets else text
    )


def _arrow(values: Array) -> Any:
    """As `pyarrow.array`, which imports pandas, and so takes longer than a small export."""
    import pyarrow

    if values.dtype == object:
        texts = [text.encode() for text in values.tolist()]
        starts = np.cumsum(np.fromiter(chain([0], map(len, texts)), np.int64))
        kind, buffers = pyarrow.large_string(), [starts, b"".join(texts)]
    else:
        assert values.dtype.kind in "iuf"  # Arrow lays these out as numpy does.
        kind, buffers = pyarrow.from_numpy_dtype(values.dtype), [np.ascontiguousarray(values)]
    return pyarrow.Array.from_buffers(kind, len(values), [None, *map(pyarrow.py_buffer, buffers)])


def write_lines(path: Path, lines: list[str]) -> None:
    for line in lines:
        if "\n" in line or "\r" in line:
            raise InputError(f"the name {line!r} has a line break; export names as .csv instead")
    write_text(path, "".join(f"{line}\n" for line in lines))
