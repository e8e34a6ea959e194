"""Text files as lines and cells."""

import csv
import io
from collections.abc import Iterable

from dshape.errors import InputError
from dshape.inputs.storage import File, storage_of

MAX_TEXT_BYTES = 2**30
"""A matrix of 10,000 items, or a million labels many times over."""


def read_lines(file: File) -> list[str]:
    """Every line, with its end, so that a position in the list is a line number."""
    import charset_normalizer

    if file.size > MAX_TEXT_BYTES:
        raise InputError(
            f"{file.location} has {file.size:,} bytes, but text is read only up to "
            f"{MAX_TEXT_BYTES // 2**30} GiB: save numbers as .npy or Zarr"
        )
    with storage_of(file.location).open(file) as stream:
        content = stream.read()
    if content.startswith((b"PK\3\4", b"\xd0\xcf\x11\xe0", b"PAR1", b"\x1f\x8b", b"\x93NUMPY")):
        raise InputError(f"{file.location} is a workbook or binary file: save it as CSV")
    text = charset_normalizer.from_bytes(content).best()
    if text is None:
        raise InputError(f"{file.location} is not readable text: save it as CSV in UTF-8")
    return io.StringIO(str(text), newline=None).readlines()


def split(lines: Iterable[str], separator: str, location: str) -> list[tuple[int, list[str]]]:
    """The line number and cells of each row that is not blank."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    try:
        rows = ((reader.line_num, [cell.strip() for cell in row]) for row in reader)
        return [row for row in rows if any(row[1])]
    except csv.Error as error:
        raise InputError(
            f"{location} cannot be split into cells at line {reader.line_num} ({error}): "
            "look for a quote that is never closed"
        ) from None
