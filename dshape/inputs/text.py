"""Text files as lines, cells and numbers."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence

from dshape.errors import InputError
from dshape.inputs.storage import File, storage_of

MAX_TEXT_BYTES = 2**30
SEPARATORS = ("\t", ";", ",", "|")
"""Of two that fit equally, the earlier wins: a file with semicolons may have decimal commas."""
MISSING = frozenset({"NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null"})
PLAIN_NUMBER = str.maketrans(",\N{MINUS SIGN}", ".-")
THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")

Row = tuple[int, list[str]]
"""A line number and the cells there."""

# Among more code pages, the few accents in a list of names are too little to go by.
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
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


def split(lines: Iterable[str], separator: str, location: str) -> Iterator[Row]:
    """The rows that are not blank. A space as the separator stands for any run of them."""
    if separator == " ":
        lines = (line.strip().replace("\t", " ") for line in lines)
    reader = csv.reader((line + "\n" for line in lines), delimiter=separator, skipinitialspace=True)
    try:
        for row in reader:
            if any(cells := list(map(str.strip, row))):
                yield reader.line_num, cells
    except csv.Error as error:
        raise InputError(
            f"{location} cannot be split into cells at line {reader.line_num} ({error}): "
            "look for a quote that is never closed"
        ) from None


def is_number(cell: str) -> bool:
    """With a decimal point or comma. NaN and its spellings count, to be refused in their place."""
    try:
        float(cell.translate(PLAIN_NUMBER))
    except ValueError:
        return cell in MISSING
    return True


def doubtful_comma(location: str, line: int, cell: str) -> InputError:
    """For a file in which every number with a comma looks like `THOUSANDS`."""
    return InputError(
        f"{location}, line {line}: the comma in {cell!r} could mark decimals or thousands; "
        "save the numbers with a decimal point and no grouping"
    )


def separator_of_numbers(lines: Sequence[str]) -> str:
    """The separator that frees the most numbers in these lines, with the fewest other cells."""

    def merit(separator: str) -> tuple[int, int]:
        try:
            cells = [cell for _, row in split(lines, separator, "") for cell in row if cell]
        except InputError:
            return 0, 0
        return sum(map(is_number, cells)), -len(cells)

    return max((*SEPARATORS, " "), key=merit)


def title_words(title: str) -> str:
    """`ClassID` and `class_id` as `class id`."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", title).casefold().strip()
