"""Numbers as people write them: with a decimal point or comma, and perhaps in groups of three."""

import math
import re
from collections.abc import Iterable, Sequence

from dshape.errors import InputError
from dshape.inputs import text

# Python would read the name 12_3 as 123.
_PLAIN = str.maketrans(",\N{MINUS SIGN}_", ".-?")
_LEADING_GROUP = r"[-+\N{MINUS SIGN}]?[1-9]\d{0,2}"
_DOUBTFUL = re.compile(_LEADING_GROUP + r"([.,])\d{3}")
_GROUPED = re.compile(_LEADING_GROUP + r"([.,'\u2019\xa0\u202f])\d{3}(\1\d{3})*((?!\1)[.,]\d+)?")


def _ungrouped(cell: str) -> str:
    grouped = _GROUPED.fullmatch(cell)
    return cell.replace(grouped[1], "") if grouped and not _DOUBTFUL.fullmatch(cell) else cell


def value_of(cell: str) -> float:
    """NaN for what is no number. A lone mark is a decimal one: see `check_marks`."""
    try:
        return float(_ungrouped(cell).translate(_PLAIN))
    except ValueError:
        return math.nan


def is_number(cell: str) -> bool:
    """NaN and its spellings count, to be refused in their place."""
    return not math.isnan(value_of(cell)) or cell in text.MISSING or cell.lower() in ("nan", "-nan")


def check_marks(cells: Iterable[tuple[int, str]], location: str) -> None:
    """Refuse 1,234 unless the other numbers have decimal commas, and 1.234 if they have."""
    doubtful: dict[str, tuple[int, str]] = {}
    has_decimal_commas = False
    for line, cell in cells:
        if mark := _DOUBTFUL.fullmatch(cell):
            doubtful.setdefault(mark[1], (line, cell))
        elif not has_decimal_commas:
            has_decimal_commas = "," in _ungrouped(cell)
    if found := doubtful.get("." if has_decimal_commas else ","):
        line, cell = found
        raise InputError(
            f"{location}, line {line}: the mark in {cell!r} could be for decimals or thousands; "
            "save the numbers with a decimal point and no grouping"
        )


def not_finite(place: str, cell: str) -> InputError:
    found = repr(cell) if cell else "a missing number"
    return InputError(f"{place} has {found}: write a finite number there, like 1234.5")


def separator_of(lines: Sequence[str]) -> str:
    """The separator that frees the most and the longest numbers, with the fewest other cells."""

    def merit(separator: str) -> tuple[int, int, int]:
        cells = [cell for _, row in text.split(lines, separator) for cell in row if cell]
        numbers = list(filter(is_number, cells))
        return len(numbers), sum(map(len, numbers)), -len(cells)

    return max((*text.SEPARATORS, " "), key=merit)
