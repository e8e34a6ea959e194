"""Finding the item that a name in a user's file means."""

import functools
import re
import unicodedata
from collections.abc import Callable, Sequence
from typing import NamedTuple

from dshape.errors import InputError

_EXTENSION = re.compile(r"\.[A-Za-z][A-Za-z0-9]{1,4}(?=#\w+$|$)")
_WHOLE_NUMBER = re.compile(r"(?<![^/])0*(\d+?)(?:[.,]0+)?$")


class Match(NamedTuple):
    looseness: int
    """0 for the item's exact name; a closer match overrules a looser one."""
    item: int


def _without_extension(name: str) -> str:
    return _EXTENSION.sub("", name)


def _folded(name: str) -> str:
    """Without case, no-break spaces and full-width letters."""
    return unicodedata.normalize("NFKC", name).casefold()


def _loosest(name: str) -> str:
    """Also folded, and a number without the zeros that spreadsheets drop or add."""
    name = _folded(_without_extension(name))
    return _WHOLE_NUMBER.sub(r"\1", name) if name.rpartition("/")[2][:1].isdigit() else name


_FORMS: tuple[Callable[[str], str], ...] = (str, _without_extension, _loosest)


class NameIndex:
    """Matches names that have more or fewer folders, another or no extension, or another case.

    A look-up takes constant time: each form of each depth is indexed when first needed.
    """

    def __init__(self, names: Sequence[str]) -> None:
        self.names = names
        self._exact = {name: item for item, name in enumerate(names)}
        self._indexes: dict[tuple[int, int], tuple[dict[str, int], dict[str, int]]] = {}

    @functools.cached_property
    def _bases(self) -> set[str]:
        return {_loosest(name.rpartition("/")[2]) for name in self.names}

    def knows(self, text: str) -> bool:
        """Whether some item is called so, whatever its folder."""
        if text in self._exact:
            return True
        base = _tidy(text).rpartition("/")[2]
        return _loosest(base) in self._bases or _folded(base) in self._bases

    def find(self, text: str) -> Match | None:
        """Raises `InputError` when the name fits several items equally well."""
        if text in self._exact:
            return Match(0, self._exact[text])
        if not self.knows(text):
            return None
        name = _tidy(text)
        parts = name.split("/")
        looseness = 0
        # Folders count before spelling. First the whole name, as an item or as the end of one;
        # then the name without its leading folders, as a whole item.
        attempts = [(name, 0), (name, len(parts))]
        attempts += [("/".join(parts[start:]), 0) for start in range(1, len(parts))]
        for ending, depth in attempts:
            for number, form in enumerate(_FORMS):
                looseness += 1
                items, rivals = self._index(number, depth)
                # What looks like an extension may be part of a name that has none.
                for key in (_folded(ending) if form is _loosest else ending, form(ending)):
                    if key in rivals:
                        raise InputError(
                            f"{text!r} could be {self.names[rivals[key]]!r} or "
                            f"{self.names[items[key]]!r}: write its folder and extension too"
                        )
                    if key in items:
                        return Match(looseness, items[key])
        return None

    def _index(self, number: int, depth: int) -> tuple[dict[str, int], dict[str, int]]:
        """By one form of the last `depth` parts (0: all): an item, and another that fits too."""
        if (number, depth) not in self._indexes:
            items: dict[str, int] = {}
            rivals: dict[str, int] = {}
            for item, name in enumerate(self.names):
                if name.count("/") >= depth:
                    key = _FORMS[number]("/".join(name.split("/")[-depth:]) if depth else name)
                    if key in items:
                        rivals.setdefault(key, items[key])
                    items[key] = item
            self._indexes[number, depth] = items, rivals
        return self._indexes[number, depth]


def _tidy(text: str) -> str:
    if text[:1] == "'" and text[1:2] in "=+-@":  # the guard against spreadsheet formulas
        text = text[1:]
    return unicodedata.normalize("NFC", text).replace("\\", "/").removeprefix("./")
