"""The class of each item, from a labels file or from folders. Only scores and votes use it."""

import functools
import os
import re
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from dshape.errors import InputError
from dshape.inputs.label_sheets import Sheet, read_sheet
from dshape.inputs.names import NameIndex
from dshape.inputs.storage import existing_file
from dshape.inputs.text import MISSING, read_lines
from dshape.locations import absolute

_NUMBER = re.compile(r"\d+([.,]0+)?")


@dataclass(frozen=True)
class Labels:
    classes: list[str | None]
    """For each item. None marks a distractor."""
    unmatched: list[str]
    """The names in the file that belong to no item."""

    @functools.cached_property
    def name_a_class(self) -> bool:
        return any(self.classes)


def read_labels(path: str | os.PathLike[str], names: Sequence[str]) -> Labels:
    location = absolute(path)
    index = _index_of(names)
    lines = read_lines(existing_file(location))
    if not _are_row_numbers(names):
        sheet = read_sheet(lines, index.knows, location, needs_names=True)
        return _assigned(sheet, names, index, location)

    # Only a bare number names a row: 7.jpg need not be the seventh.
    def knows(cell: str) -> bool:
        return _NUMBER.fullmatch(cell) is not None and index.knows(cell)

    sheet = read_sheet(lines, knows, location, needs_names=False)
    return _assigned(_number_rows(sheet, len(names), location), names, index, location)


def mapped_labels(classes: Mapping[str, object], names: Sequence[str]) -> Labels:
    """From a dict or a pandas Series, whose empty cells are None, NaN or NA."""
    rows = [(str(name), str(label)) for name, label in classes.items()]
    strays = []
    if _are_row_numbers(names):
        strays = [name for name, _ in rows if not _NUMBER.fullmatch(name)]
        rows = [(name, label) for name, label in rows if _NUMBER.fullmatch(name)]
    sheet = Sheet(
        list(range(1, len(rows) + 1)),
        [name for name, _ in rows],
        ["" if label in ("None", "<NA>") else label for _, label in rows],
    )
    labels = _assigned(sheet, names, _index_of(names), "the table of labels")
    return Labels(labels.classes, labels.unmatched + strays)


def _are_row_numbers(names: Sequence[str]) -> bool:
    return all(name == str(row) for row, name in enumerate(names))


def folder_labels(names: Sequence[str]) -> Labels:
    """The nearest folder that tells items apart: `cat` in `test/cat/1.png` and `cat/masks/1.png`.

    No item has a class when all are in one folder.
    """
    folders = [name.rpartition("/")[0] for name in names]
    parts = {folder: folder.split("/") for folder in set(folders) if folder}
    for depth in range(1, 1 + min(map(len, parts.values()), default=0)):
        classes = {folder: path[-depth] for folder, path in parts.items()}
        if len(set(classes.values())) > 1:
            return Labels([classes.get(folder) for folder in folders], [])
    return Labels([None] * len(names), [])


def _file_of(name: str) -> str:
    file, _, part = name.rpartition("#")
    return file if file and part.isalnum() else name


def _index_of(names: Sequence[str]) -> NameIndex:
    return NameIndex(list(dict.fromkeys([*names, *map(_file_of, names)])))


def _assigned(sheet: Sheet, names: Sequence[str], index: NameIndex, location: str) -> Labels:
    """A label for `file` also holds for each `file#id` that has none of its own."""
    classes, unmatched = _match(sheet, index, location)
    if not classes:
        raise InputError(
            f"no name in {location} is an item's: they look like {names[0]!r}; "
            "write a name and a class on each line"
        )
    _refuse_slips(Counter(filter(None, classes.values())), location)
    return Labels([classes.get(name) or classes.get(_file_of(name)) for name in names], unmatched)


def _refuse_slips(sizes: Counter[str], location: str) -> None:
    """`Cat` and `cat` may be two classes, as letters are. But one used just once is a slip."""
    usual: dict[str, str] = {}
    for label, size in sizes.most_common():
        other = usual.setdefault(unicodedata.normalize("NFKC", label).casefold().rstrip("."), label)
        if size == 1 < sizes[other]:
            raise InputError(
                f"{location} has the class {label!r} once, and also {other!r}: "
                "spell them alike, or make them differ by more"
            )


def _number_rows(sheet: Sheet, count: int, location: str) -> Sheet:
    """For items that are row numbers: labels in row order, or numbered from 1."""
    if sheet.names is None:
        if len(sheet.classes) != count:
            raise InputError(
                f"{location} has {len(sheet.classes)} labels for {count} rows: "
                "give one for each row, or a column of row numbers from 0"
            )
        return sheet._replace(names=list(map(str, range(count))))
    if all(name.isdecimal() for name in sheet.names):
        numbers = list(map(int, sheet.names))
        if min(numbers) > 0 and max(numbers) == count:
            return sheet._replace(names=[str(number - 1) for number in numbers])
    return sheet


def _match(
    sheet: Sheet, index: NameIndex, location: str
) -> tuple[dict[str, str | None], list[str]]:
    """The class of each target that a row names, and the names that were of no use."""
    if sheet.names is None:
        return {}, []
    classes = {
        text: None if not text or text in MISSING else unicodedata.normalize("NFC", text)
        for text in set(sheet.classes)
    }
    matches = []
    for line, name in zip(sheet.lines, sheet.names, strict=True):
        try:
            matches.append(index.find(name))
        except InputError as error:
            raise InputError(f"{location}, line {line}: {error}") from None

    closest = [float("inf")] * len(index.names)
    for looseness, item in filter(None, matches):
        closest[item] = min(closest[item], looseness)
    found: dict[str, str | None] = {}
    unmatched = []
    rows = zip(sheet.lines, sheet.names, sheet.classes, matches, strict=True)
    for line, name, text, match in rows:
        if match is None or match.looseness > closest[match.item]:
            unmatched += [name] if name else []
            continue
        target, label = index.names[match.item], classes[text]
        earlier = found.get(target)
        if earlier and label and earlier != label:
            raise InputError(
                f"{location}, line {line}: {target!r} is given the class {label!r}, "
                f"but already has {earlier!r}; keep one"
            )
        found[target] = label or earlier
    return found, unmatched
