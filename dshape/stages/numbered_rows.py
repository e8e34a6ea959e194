"""Tables whose rows have no names: what a row's number still means once the file has changed."""

import functools
import itertools
from collections.abc import Iterator, Sequence

from dshape.arrays import slices
from dshape.errors import InputError
from dshape.stages.describe import Reader
from dshape.stages.pieces import Piece, load_pieces
from dshape.store.group import Group
from dshape.store.manifest import Generation
from dshape.store.store import Store

HASHED_BYTES = 2**25


def are_numbered(pieces: Sequence[Piece]) -> bool:
    return all(piece.name == piece.part for piece in pieces)


class NumberedRows:
    """Today's `rows` of a table, beside what the last generation took from the same file."""

    def __init__(
        self, store: Store, last: Generation, reader: Reader, rows: Sequence[Piece]
    ) -> None:
        self._store, self._last, self._reader, self._rows = store, last, reader, rows
        self._listings = [load_pieces(store, origin.listing) for origin in last.origins]
        self._own = [
            listing
            for origin, listing in zip(last.origins, self._listings, strict=True)
            if origin.source == reader.source.location
        ]

    def for_run(self) -> list[Piece]:
        """Each row keeps its name, and new ones pass over the numbers that additions have taken."""
        if len(self._own) == len(self._listings):
            return list(self._rows)
        names = {piece.part: piece.name for listing in self._own for piece in listing}
        free = self._free_names()
        return [Piece(names.get(row.part) or next(free), row.stamp, row.part) for row in self._rows]

    def for_add(self) -> list[Piece]:
        """The file may be as it was, have grown, or hold another batch."""
        known: set[str] = set()
        for listing in self._own:
            if (listing[0].stamp, len(listing)) == (self._rows[0].stamp, len(self._rows)):
                return listing
            pinned, share = self._pinned(listing)
            if 1 / 2 < share < 1:
                raise InputError(
                    f"{self._reader.source.location} is in the collection, but some of its rows "
                    "have changed; add the new rows from a file of their own"
                )
            known.update(piece.part for piece in pinned)
        free = self._free_names()
        return [Piece(next(free), r.stamp, r.part) for r in self._rows if r.part not in known]

    def still_mean(self, names: frozenset[str]) -> bool:
        """Whether those of these names that were the file's are sure to stand for the same rows."""
        return all(
            listing[0].stamp == self._rows[0].stamp
            or names.isdisjoint(piece.name for piece in listing)
            or names.isdisjoint(piece.name for piece in listing[len(self._pinned(listing)[0]) :])
            for listing in self._own
        )

    def _pinned(self, listing: list[Piece]) -> tuple[list[Piece], float]:
        """The share of the live rows that are unchanged and, if all are, the rows up to their last.

        Removed rows have no digest, so only a live row after them can vouch for their place.
        """
        digest_of = self._digest_of
        live = [piece for piece in listing if piece.name in digest_of]
        there = [piece for piece in live if int(piece.part) < len(self._rows)]
        same = 0
        for part in slices(len(there), max(1, HASHED_BYTES // self._reader.row_bytes)):
            digests = self._reader.describe(there[part], {}).outcomes["digest"].tolist()
            same += sum(digest_of[p.name] == d for p, d in zip(there[part], digests, strict=True))
        share = same / max(1, len(live))
        return listing[: listing.index(live[-1]) + 1] if share == 1 else [], share

    @functools.cached_property
    def _digest_of(self) -> dict[str, int]:
        items = Group(self._store, self._last.groups["items"]).read(names=["name", "digest"])
        return dict(zip(items["name"].tolist(), items["digest"].tolist(), strict=True))

    def _free_names(self) -> Iterator[str]:
        names = (piece.name for listing in self._listings for piece in listing)
        first = max((int(name) + 1 for name in names if name.isdecimal()), default=0)
        return map(str, itertools.count(max(first, sum(map(len, self._listings)))))
