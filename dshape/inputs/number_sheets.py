"""Vectors or a matrix as text: numbers, perhaps under a header and beside a column of names."""

import re
from collections import Counter
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from dshape.arrays import Array
from dshape.errors import InputError
from dshape.inputs import numerals, text
from dshape.inputs.numerals import is_number, value_of
from dshape.inputs.text import Row

LEADING_ROWS = 40
"""The layout is read from these; titles and the header have to be among them."""

_NAME_TITLE = re.compile(r"|unnamed 0|(\w+ )?(id|index|name|filename|path)|file|image|item|row")
_CLASS_TITLE = re.compile(r"(class|label|target|category)( id)?")
_DRESSED_NUMBER = re.compile(r"\W{0,2}\d[\d\s.,']*[^\s_]{0,2}|true|false", re.IGNORECASE)


class NumberSheet(NamedTuple):
    values: Array
    """float64, and finite."""
    names: list[str] | None
    titles: tuple[str, ...] = ()
    """Of the columns of vectors, if each has its own."""


def read_sheet(lines: list[str], location: str, *, square: bool) -> NumberSheet:
    filled = (line for line in reversed(lines) if any(map(str.isalnum, line)))
    separator = numerals.separator_of(list(islice(filled, 3)))
    rows = text.split(lines, separator, location)
    header, leading = _take_header(list(islice(rows, LEADING_ROWS)), square, location)
    named, columns = _columns(header, leading, location)

    values, names, are_plain = bytearray(), [], True
    for line, row in chain(leading, rows):
        cells = _cells(row, columns, len(leading[0][1]), location, line)
        try:
            # numpy would read 12_3 as 123.
            numbers = np.array("?" if "_" in "".join(cells) else cells, np.float64)
        except ValueError:
            numbers, are_plain = np.array(list(map(value_of, cells))), False
        if not np.isfinite(numbers).all():
            index = int(np.argmin(np.isfinite(numbers)))
            place = f"{location}, line {line}, column {columns[index] + 1}"
            raise numerals.not_finite(place, cells[index])
        values += numbers.data
        names += [] if named is None else [row[named] if named < len(row) else ""]
    if not are_plain:
        body = (row for row in text.split(lines, separator, location) if row[0] >= leading[0][0])
        numerals.check_marks(((line, row[i]) for line, row in body for i in columns), location)
    if names and text.title_words(names[-1]) in ("total", "totals", "sum", "mean", "average"):
        raise InputError(f"{location} ends with a row called {names[-1]!r}: delete that row")

    table = np.frombuffer(values).reshape(-1, len(columns))
    titles = [header[column] for column in columns if column < len(header)]
    if not square:
        are_telling = len(set(titles) - {""}) == len(columns)
        return NumberSheet(table, names or None, tuple(titles) if are_telling else ())
    if len(titles) == len(table) and all(titles):
        if not names:
            return NumberSheet(table, titles if len(set(titles)) == len(titles) else None)
        if sorted(titles) == sorted(names):  # the columns may be in another order than the rows
            position = {title: index for index, title in enumerate(titles)}
            table = table[:, [position[name] for name in names]]
    return NumberSheet(table, names or None)


def _take_header(rows: list[Row], square: bool, location: str) -> tuple[list[str], list[Row]]:
    """The header, if any, and the rows below it, titles left out."""
    counts = [sum(map(is_number, cells)) for _, cells in rows]
    if not any(counts):
        raise InputError(f"{location} has no numbers: write a row of them for each item")
    # Above the table there may be lines like `Exported,2026`, but only above a line of words.
    start = next(index for index, count in enumerate(counts) if 2 * count > max(counts))
    start = max((i + 1 for i in range(start) if not counts[i]), default=0)
    width = Counter(len(_trimmed(cells)) for _, cells in rows[start:]).most_common(1)[0][0]
    above = [_widened(cells, width) for _, cells in rows[:start]]
    if headers := [cells for cells in above if len(cells) == width]:
        header = max(reversed(headers), key=lambda cells: len(set(cells) - {""}))
        if width == 1 or sum(map(bool, header)) > 1 or not header[0]:
            return header, rows[start:]

    (line, first), below = rows[start], rows[start + 1 :]
    if below and _is_header_of_numbers(first, below, square):
        return _widened(first, width), below
    if below and not square and len(first) > 2 and first == list(map(str, range(len(first)))):
        raise InputError(
            f"line {line} of {location} could be a header or a vector: "
            "delete it if it is a header, or else put a header of words above it"
        )
    return [], rows[start:]


def _trimmed(cells: list[str]) -> list[str]:
    """Without the empty cells that separators at the end of a line leave."""
    return cells[: max(index for index, cell in enumerate(cells) if cell) + 1]


def _widened(header: list[str], width: int) -> list[str]:
    """numpy begins a header with `#`, and R leaves out the title of the names."""
    header = _trimmed(header)
    first = header[0].removeprefix("#").strip()
    cells = header[1:] if header[0] == "#" and len(header) > width else [first, *header[1:]]
    return ["", *cells] if len(cells) == width - 1 > 1 else cells


def _is_header_of_numbers(first: list[str], below: list[Row], square: bool) -> bool:
    """As pandas writes them: `name,400,410`, `,0,1,2` or `0,1,2`."""
    starts = [cells[0] for _, cells in below]
    if not first[0]:
        return all(starts) and all(
            cell.isdecimal() for cell in first[1:] + starts if _is_value(cell)
        )
    if not is_number(first[0]):
        return _NAME_TITLE.fullmatch(text.title_words(first[0])) is not None
    if first != list(map(str, range(len(first)))):
        return False
    if square:  # under a header comes the diagonal; under a row like this, a 1
        return _is_value(starts[0]) and abs(value_of(starts[0])) < 0.5
    return not any(cell.lstrip("-").isdecimal() for _, cells in below for cell in cells)


def _is_value(cell: str) -> bool:
    return is_number(cell) and cell not in text.MISSING


def _columns(header: list[str], rows: list[Row], location: str) -> tuple[int | None, list[int]]:
    """The column of names, if any, and the columns of numbers. Other text is left out."""
    named, numeric = [], []
    for index in range(len(rows[0][1])):
        cells = [row[index] for _, row in rows if index < len(row) and row[index]]
        title = text.title_words(header[index]) if index < len(header) else None
        if (not cells and not title) or (title and _CLASS_TITLE.fullmatch(title)):
            continue
        is_text = bool(cells) and not any(map(is_number, cells))
        has_fractions = any(_is_value(cell) and not cell.isdecimal() for cell in cells)
        has_name_title = title is not None and bool(_NAME_TITLE.fullmatch(title))
        if has_fractions and " " in (title or "") and all(map(is_number, cells)):
            has_name_title = False  # a measurement, such as `shape index`
        if is_text and all(map(_DRESSED_NUMBER.fullmatch, cells)) and index and not has_name_title:
            numeric.append(index)  # to be refused in its place, not dropped
        elif is_text or (has_name_title and (title or (index == 0 and not has_fractions))):
            if cells and (has_name_title or len(set(cells)) == len(cells)):
                named.append((not is_text, not has_name_title, index))
        elif index == 0 and 2 * sum(map(is_number, cells)) < len(cells):
            named.append((False, True, index))
        else:
            numeric.append(index)
    if not numeric:
        raise InputError(f"{location} has no column of numbers: write a row of them for each item")
    return min(named)[2] if named else None, numeric


def _cells(row: list[str], columns: list[int], width: int, location: str, line: int) -> list[str]:
    if len(row) <= columns[-1] or any(row[width:]):
        raise InputError(
            f"{location}, line {line} has {len(row)} cells, but the first row has {width}: "
            "check that the file is whole, and the rows of one length"
        )
    return [row[column] for column in columns]
