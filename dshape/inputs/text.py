"""Text files as lines and cells."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain

from dshape.errors import InputError
from dshape.inputs.storage import File, storage_of

MAX_TEXT_BYTES = 2**30
SEPARATORS = ("\t", ";", ",", "|")
"""Of two that fit equally, the earlier wins: a file with semicolons may have decimal commas."""
MISSING = frozenset({"NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null"})

Row = tuple[int, list[str]]
"""A line number and the cells there."""

# Among more code pages, the few accents in a list of names are too little to go by.
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
_END = "\uffff"
"""No character, put after the last line: an open quote would swallow the rest in silence."""
_EXCEL_HINT = re.compile(r'\A"?sep=."?$', re.MULTILINE)


def read_text(file: File) -> str:
    """The file's content, with `\\n` at the end of lines."""
    import chardet

    if file.size > MAX_TEXT_BYTES:
        raise InputError(
            f"{file.location} has {file.size:,} bytes, but text is read only up to "
            f"{MAX_TEXT_BYTES // 2**30} GiB: split it, or save numbers as .npy or Zarr"
        )
    with storage_of(file.location).open(file) as stream:
        content = stream.read()
    found = chardet.detect(content, max_bytes=file.size + 1, include_encodings=_ENCODINGS)
    if found["encoding"] is None:
        raise InputError(f"{file.location} is not plain text: save it as CSV in UTF-8")
    text = io.TextIOWrapper(io.BytesIO(content), found["encoding"], "backslashreplace").read()
    return _EXCEL_HINT.sub("", text) if "sep=" in text[:5] else text


def read_lines(file: File) -> list[str]:
    return read_text(file).split("\n")


def split(lines: Iterable[str], separator: str, location: str | None = None) -> Iterator[Row]:
    """The rows that are not blank. A space as the separator stands for any run of them.

    Without a location the lines are a sample, and what cannot be split is left out.
    """
    if separator == " ":
        lines = (line.strip().replace("\t", " ") for line in lines)
    ended = (line + "\n" for line in chain(lines, [_END]))
    reader = csv.reader(ended, delimiter=separator, skipinitialspace=True)
    line = 0
    with suppress(csv.Error):
        for row in reader:
            if row == [_END]:
                return
            if row and row[-1].endswith(_END + "\n"):
                break
            line = reader.line_num
            if any(cells := list(map(str.strip, row))):
                yield line, cells
    if location:
        raise InputError(
            f"{location} cannot be split into cells from line {line + 1} on: "
            "look for a quote that is never closed"
        )


def title_words(title: str) -> str:
    """`ClassID` and `class_id` as `class id`."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", title).casefold().strip()
