"""What a run needs of the place where its input lives."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Protocol

from dshape.arrays import Array
from dshape.errors import UnusableImage


class Entry(NamedTuple):
    name: str
    """The path relative to the source, with `/`."""
    stamp: str
    """Changes when the content does: size and time, a checksum or an ETag."""


class Source(Protocol):
    """Images. A source travels to workers, so it holds no open file and no secret."""

    @property
    def location(self) -> str:
        """Absolute: it opens the same source from any working directory."""

    @property
    def root(self) -> str:
        """The folder or file from which the names lead on."""

    def entries(self) -> list[Entry]:
        """Sorted by name."""

    def read(self, names: Sequence[str]) -> Iterator[bytes | Array | UnusableImage]:
        """For each name: the file's bytes, an outline's (points, 2), or why it is of no use.

        A failure to read raises `OSError`.
        """


class Table(Protocol):
    """Vectors or a square distance matrix: an item a row. It travels to workers like a source."""

    @property
    def location(self) -> str: ...

    @property
    def stamp(self) -> str: ...

    @property
    def shape(self) -> tuple[int, int]: ...

    @property
    def titles(self) -> tuple[str, ...]:
        """Those of the file's columns, in its own order, if it has any."""

    def names(self) -> list[str]:
        """The row numbers, unless the file names its rows."""

    def rows(self, rows: slice) -> Array:
        """Checked float32 rows; a matrix's are exactly symmetric, and zero on the diagonal."""
