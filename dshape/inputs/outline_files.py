"""Outlines as a CSV of points: a row for each, with its outline's id, x and y."""

import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import PurePath
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import xxhash

from dshape.arrays import Array
from dshape.errors import InputError, UnusableImage
from dshape.inputs import numerals, text
from dshape.inputs.caching import once_per_process
from dshape.inputs.listing import item_name
from dshape.inputs.numerals import is_number
from dshape.inputs.source import Entry
from dshape.inputs.storage import File

if TYPE_CHECKING:
    import pandas as pd

LEADING_LINES = 40
_COORDINATE = r"((pos|position|coord|point) )?{}( (px|pixels?|mm|um|μm|pos|position|coord\w*))?"
_X = (_COORDINATE.format("x"), "axis 1|col|column")  # napari and scikit-image
_Y = (_COORDINATE.format("y"), "axis 0|row")
_FILE = ("(file|image)( ?(name|id|path))?|path",)
_ID = ("(outline|contour|shape|object|polygon|roi|cell)( (id|name))?", "id|name", "label|index")
_ORDER = ("(point|vertex)( (id|index|number))?|order",)


@dataclass(frozen=True)
class OutlineSource:
    file: File

    @property
    def location(self) -> str:
        return self.file.location

    root = location

    def entries(self) -> list[Entry]:
        outlines = _outlines(self.file)
        stamp = xxhash.xxh3_64_hexdigest
        return [Entry(name, stamp(outlines[name].tobytes())) for name in sorted(outlines)]

    def read(self, names: Sequence[str]) -> Iterator[Array | UnusableImage]:
        outlines = _outlines(self.file)
        for name in names:
            if name not in outlines:
                raise FileNotFoundError(f"{self.location} has no outline {name!r}")
            points = outlines[name]
            yield points.copy() if len(points) > 2 else UnusableImage("has fewer than 3 points")


class _Layout(NamedTuple):
    separator: str
    first_line: int
    width: int
    x: int
    y: int
    ids: list[int]
    order: int | None
    ignored: tuple[tuple[int, str], ...] = ()
    """The other columns, and their titles."""


@once_per_process(keep=2)
def _outlines(file: File) -> dict[str, Array]:
    """float64 (points, 2) by name."""
    location = file.location
    table, layout = _table(file)
    points = np.column_stack([_numbers(table[axis], location) for axis in (layout.x, layout.y)])
    names, outline = _names(table, layout.ids, location)
    sizes = np.bincount(outline)
    if sizes.max() < 3:
        raise _not_outlines(location)
    for column, title in layout.ignored:
        if (shared := _shared_outline(outline, table[column].factorize()[0])) is not None:
            raise InputError(
                f"{location} has the outline {names[shared]} under several values of `{title}`: "
                "call that column `file` if they are different outlines, or else delete it"
            )
    keys = [] if layout.order is None else [_numbers(table[layout.order], location)]
    ordered = points[np.lexsort([*keys, outline])]
    return dict(zip(names, np.split(ordered, np.cumsum(sizes)[:-1]), strict=True))


def _table(file: File) -> tuple["pd.DataFrame", _Layout]:
    """Indexed by line."""
    import pandas as pd

    stream = io.BytesIO(text.read_text(file).encode())
    leading = [line.decode().rstrip("\n") for line in islice(stream, LEADING_LINES)]
    layout = _layout(leading, file.location)
    stream.seek(0)
    try:
        table = pd.read_csv(
            stream,
            sep=r"\s+" if layout.separator == " " else layout.separator,
            skiprows=layout.first_line - 1,
            names=list(range(layout.width)),
            dtype=dict.fromkeys(layout.ids, str),
            keep_default_na=False,
            na_values=[""],
            skipinitialspace=True,
            skip_blank_lines=False,  # so that the index counts lines
            low_memory=False,
        )
    except pd.errors.ParserError as error:
        cause = str(error).rpartition("error: ")[2].strip()
        raise InputError(f"{file.location} has a broken row ({cause}): mend or delete it") from None
    table.index += layout.first_line
    return table.dropna(how="all"), layout


def _shared_outline(outline: Array, values: Array) -> int | None:
    """An id that starts again under another value, as in each frame of a film."""
    starts = np.flatnonzero(np.diff(outline, prepend=-1) | np.diff(values, prepend=-2))
    if np.diff(starts, append=len(outline)).min() < 3:
        return None  # The column belongs to the points.
    owners = np.unique(np.column_stack([outline[starts], values[starts]]), axis=0)[:, 0]
    repeated = owners[1:][np.diff(owners) == 0]
    return int(repeated[0]) if len(repeated) else None


def _layout(lines: list[str], location: str) -> _Layout:
    separator = numerals.separator_of(lines)
    rows = list(text.split(lines, separator))
    start = next((i for i, (_, row) in enumerate(rows) if sum(map(is_number, row)) > 1), None)
    if start is None:
        raise _not_outlines(location)
    for index, (_, header) in enumerate(rows[:start]):
        titles = list(map(text.title_words, header))
        x, y = _column(titles, _X), _column(titles, _Y)
        if x is None or y is None:
            continue
        order = _column(titles, _ORDER)
        ids = [one for words in (_FILE, _ID) if (one := _column(titles, words)) is not None]
        others = [i for i, title in enumerate(titles) if title and i not in (x, y, order)]
        if not ids and len(others) > 1:
            raise InputError(f"{location} has several columns beside x and y: call one `id`")
        # A row of units has no digits. A first point with a flaw has, and must not be passed over.
        line, first = next(row for row in rows[index + 1 :] if any(map(is_number, row[1])))
        ignored = tuple((i, header[i]) for i in others if ids and i not in ids)
        width = max(len(first), len(header))
        return _Layout(separator, line, width, x, y, ids or others, order, ignored)

    line, first = rows[start]
    if start or sum(map(bool, first)) != 3:
        raise _not_outlines(location)
    return _Layout(separator, line, len(first), x=1, y=2, ids=[0], order=None)


def _column(titles: list[str], patterns: Sequence[str]) -> int | None:
    """The first column whose title fits the earliest pattern."""
    fitting = (i for words in patterns for i, one in enumerate(titles) if re.fullmatch(words, one))
    return next(fitting, None)


def _numbers(cells: "pd.Series", location: str) -> Array:
    if cells.dtype.kind in "fiu":
        values = cells.to_numpy(np.float64)
    else:
        spelled = cells.fillna("").astype(str).str.strip()
        numerals.check_marks(zip(spelled.index, spelled, strict=True), location)
        values = spelled.map(numerals.value_of).to_numpy(np.float64)
    if not np.isfinite(values).all():
        line = cells.index[int(np.argmin(np.isfinite(values)))]
        raise numerals.not_finite(f"{location}, line {line}", str(cells.dropna().get(line, "")))
    return values


def _names(table: "pd.DataFrame", ids: list[int], location: str) -> tuple[list[str], Array]:
    """The outlines' names, and for each point the position of its own among them."""
    if not ids:
        return [item_name(PurePath(location).name)], np.zeros(len(table), np.intp)
    if (unnamed := table[ids].isna().any(axis=1)).any():
        raise InputError(f"{location}, line {unnamed.idxmax()} has no id: give one on every row")
    spelling = table.groupby(ids, sort=False).ngroup().to_numpy()
    firsts = table[ids].iloc[np.unique(spelling, return_index=True)[1]].to_numpy().tolist()
    positions: dict[str, int] = {}
    tidy = (item_name("#".join(part.strip() for part in parts)) for parts in firsts)
    outline = np.array([positions.setdefault(name, len(positions)) for name in tidy])
    return list(positions), outline[spelling]


def _not_outlines(location: str) -> InputError:
    return InputError(
        f"{location} is not outlines, which need the columns id, x and y: for a row of numbers an "
        "item use `--descriptor vectors`, for a distance matrix `--descriptor precomputed`"
    )
