"""The layout of a labels file: its separator, its header, and its name and class columns.

The collection's own names are the evidence: the right layout is the one in which they appear.
"""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

from dshape.errors import InputError
from dshape.inputs import text

SEPARATORS = (*text.SEPARATORS, ":", " ")
SAMPLE_ROWS = 500

_NAME_WORDS = re.compile(r"\b(file(name|path)?|name|image|img|path|item|mask)s?\b")
_CLASS_WORDS = (  # the surer words first
    re.compile(r"\b(class(es|name)?|labels?)\b"),
    re.compile(r"\b(category|species|taxon|target|group|type|kind|truth)\b"),
)

Rows = list[text.Row]
Knows = Callable[[str], bool]


class Sheet(NamedTuple):
    lines: list[int]
    names: list[str] | None
    """None when no column names any item."""
    classes: list[str]


def read_sheet(lines: list[str], knows: Knows, location: str, *, needs_names: bool) -> Sheet:
    rows = _split(lines, _separator(lines, knows), location)
    if not rows:
        raise InputError(f"{location} is empty: write a name and a class on each line")
    header, rows = _take_header(rows, knows)
    width = max([len(header), *(len(cells) for _, cells in rows)])
    columns = [[cells[i] if i < len(cells) else "" for _, cells in rows] for i in range(width)]
    titles = [text.title_words(title) for title in header] + [""] * (width - len(header))

    named = _name_column(columns, titles, knows)
    if named is None and needs_names and rows:
        return Sheet([], None, [])
    others = [index for index in range(width) if index != named and any(columns[index])]
    if not others:
        raise InputError(f"{location} has no classes: write a name and a class on each line")
    classes = _class_column(columns, titles, others, location)
    return Sheet([line for line, _ in rows], None if named is None else columns[named], classes)


def _sample(rows: Sequence[str]) -> Sequence[str]:
    return rows[:: 1 + len(rows) // SAMPLE_ROWS]


def _split(lines: Sequence[str], separator: str | None, location: str | None = None) -> Rows:
    if separator in text.SEPARATORS:
        return list(text.split(lines, separator, location))
    rows = [(number, line.strip()) for number, line in enumerate(lines, 1) if line.strip()]
    if separator is None:
        return [(number, [line.strip('"')]) for number, line in rows]
    # UDLF's `name:class` and `name class` quote nothing, and it is names that hold separators.
    return [
        (number, [cell.strip().strip('"') for cell in line.rsplit(separator, 1)])
        for number, line in rows
    ]


def _separator(lines: list[str], knows: Knows) -> str | None:
    """The one that frees most names, else the one that splits most lines. None: one column."""
    sample = [line for line in _sample(lines) if line.strip()]

    def merit(separator: str) -> tuple[int, int]:
        rows = [cells for line in sample for _, cells in _split([line], separator)]
        rows = [cells for cells in rows if len(cells) > 1]
        found = len({cell for cells in rows for cell in cells if knows(cell)})
        if separator == " " and len({cells[0] for cells in rows}) < len(rows):
            return 0, 0  # these are classes of several words, not names
        if 2 * len(rows) <= len(sample) and not found:
            return 0, 0
        return min(found, len(rows)), max(Counter(map(len, rows)).values(), default=0)

    merits = {separator: merit(separator) for separator in SEPARATORS}
    best = max(merits, key=merits.__getitem__)
    return best if merits[best] > (0, 0) else None


def _take_header(rows: Rows, knows: Knows) -> tuple[list[str], Rows]:
    """The header, if any, and the rows below it. Whatever is above it is a title."""
    widths = Counter(sum(map(bool, cells)) for _, cells in rows[-SAMPLE_ROWS:])
    full = min(2, max(widths))
    found = None
    for index, (_, cells) in enumerate(rows[:20]):
        if any(cell and knows(cell) for cell in cells):
            break
        if sum(map(bool, cells)) < full and not (cells[0] == "" and len(cells) > 1):
            continue
        # A header's words are not met again in their columns, as a class would be.
        if any(re.search(r"\.\w{3,4}$", cell) for cell in cells) or any(
            cell and cell == other
            for _, below in rows[index + 1 :]
            for cell, other in zip(cells, below, strict=False)
            if below != cells or full == 1
        ):
            break
        titles = " ".join(map(text.title_words, cells))
        if any(words.search(titles) for words in _CLASS_WORDS):
            return cells, rows[index + 1 :]
        if not any(cell[-1:].isdigit() for cell in cells):
            found = index
    return ([], rows) if found is None else (rows[found][1], rows[found + 1 :])


def _name_column(columns: list[list[str]], titles: list[str], knows: Knows) -> int | None:
    def merit(index: int, cells: Sequence[str]) -> tuple[bool, bool, bool, int] | None:
        found = [cell for cell in cells if cell and knows(cell)]
        is_titled = _NAME_WORDS.search(titles[index]) is not None
        # Numbered classes and running numbers can look like the names of rows, or of 7.jpg.
        is_text = not all(cell.isdigit() for cell in found)
        # ImageJ calls its column of names `Label`.
        names_by_imagej = titles[index] == "label" and is_text and "class" in titles
        is_class = titles[index] in ("class", "label") and not names_by_imagej
        if not found or len(columns) == 1 or is_class:
            return None
        if not is_text and not is_titled and 2 * len(set(columns[index])) <= len(columns[index]):
            return None
        return is_text, is_titled, bool(titles[index]), len(set(found))

    for choose in (_sample, list):
        merits = {
            index: score
            for index, column in enumerate(columns)
            if (score := merit(index, choose(column)))
        }
        if merits:
            return max(merits, key=merits.__getitem__)
    return None


def _class_column(
    columns: list[list[str]], titles: list[str], others: list[int], location: str
) -> list[str]:
    """By its title, or else as the only column that puts the rows in groups."""
    titled = ([index for index in others if words.search(titles[index])] for words in _CLASS_WORDS)
    choices = next(filter(None, titled), others)
    if len(choices) > 1:
        grouping = [i for i in choices if 1 < len(set(columns[i])) < len(columns[i])]
        # A class's number and its name are one choice. The name reads better.
        grouping.sort(key=lambda index: not columns[index][0].isdigit())
        choices = list({_groups(columns[index]): index for index in grouping}.values()) or choices
    if len(choices) > 1:
        listed = " or ".join(repr(titles[i]) if titles[i] else f"column {i + 1}" for i in choices)
        raise InputError(
            f"the class in {location} could be {listed}: give only that column the title `class`"
        )
    return columns[choices[0]]


def _groups(column: list[str]) -> tuple[int, ...]:
    numbers: dict[str, int] = {}
    return tuple(numbers.setdefault(cell, len(numbers)) for cell in column)
