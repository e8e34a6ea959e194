"""What `add` makes of its source: only what the collection lacks becomes a new origin."""

import contextlib
import os
from collections.abc import Iterator, Sequence
from typing import cast

from dshape.arrays import slices
from dshape.errors import InputError
from dshape.inputs.listing import item_name
from dshape.inputs.source import Source
from dshape.inputs.sources import open_source
from dshape.locations import is_remote
from dshape.stages.describe import Reader
from dshape.stages.listing import Origins, wholes
from dshape.stages.pieces import Piece, are_numbered_rows, load_pieces, save_pieces
from dshape.store.group import Group
from dshape.store.manifest import Generation, Origin
from dshape.store.store import Store

HASHED_BYTES = 2**25


def after_add(store: Store, last: Generation, reader: Reader, pieces: Sequence[Piece]) -> Origins:
    source = reader.source.location
    if not reader.job.reads_table:
        source, pieces = _new_files(store, last, cast(Source, reader.source), pieces)
    elif are_numbered_rows(pieces):
        pieces = _numbered_on(store, last, reader, pieces)
    own = (origin for origin in last.origins if origin.source == source)
    held = {piece for origin in own for piece in _held(store, origin)}
    new = [piece for piece in pieces if piece not in held]
    return (*last.origins, Origin(source, save_pieces(store, new))) if new else last.origins


def _held(store: Store, origin: Origin) -> Iterator[Piece]:
    files = {whole for name in origin.removed for whole in wholes(name)}
    return (piece for piece in load_pieces(store, origin.listing) if piece.name not in files)


def _new_files(
    store: Store, last: Generation, source: Source, pieces: Sequence[Piece]
) -> tuple[str, Sequence[Piece]]:
    """A file is one item, by whichever of its folders it is reached.

    A part of a known source is added as that source names it.
    """
    root = _spelled(source.root)
    is_known = any(origin.source == source.location for origin in last.origins)
    for known in _other_sources(last, source.location):
        known_root = _spelled(known.root)
        if root.startswith(known_root) and not is_known:
            paths = {root + piece.name for piece in pieces}
            with contextlib.suppress(InputError):
                named = [Piece(*e) for e in known.entries() if known_root + e.name in paths]
                if len(named) == len(pieces):
                    return known.location, named
        if root.startswith(known_root) or known_root.startswith(root):
            origins = (origin for origin in last.origins if origin.source == known.location)
            held = {(known_root + p.name, p.stamp) for o in origins for p in _held(store, o)}
            pieces = [piece for piece in pieces if (root + piece.name, piece.stamp) not in held]
    return source.location, pieces


def _other_sources(last: Generation, location: str) -> Iterator[Source]:
    """Those that are still there, and on the same kind of storage."""
    for other in dict.fromkeys(origin.source for origin in last.origins):
        if other != location and is_remote(other) == is_remote(location):
            with contextlib.suppress(InputError, OSError):
                yield open_source(other)


def _spelled(root: str) -> str:
    """So that an item's name can follow it."""
    return item_name(root if is_remote(root) else os.path.realpath(root).replace(os.sep, "/")) + "/"


def _numbered_on(
    store: Store, last: Generation, reader: Reader, rows: Sequence[Piece]
) -> Sequence[Piece]:
    """Rows that have no names of their own continue the collection's numbers."""
    listings = [load_pieces(store, origin.listing) for origin in last.origins]
    items = Group(store, last.groups["items"]).read(names=["name", "digest"])
    digest_of = dict(zip(items["name"].tolist(), items["digest"].tolist(), strict=True))
    known: set[str] = set()
    for origin, listing in zip(last.origins, listings, strict=True):
        if origin.source != reader.source.location:
            continue
        if listing[0].stamp == rows[0].stamp and len(listing) == len(rows):
            return listing
        # The file may have been touched or lengthened, or may now hold another batch.
        live = [piece for piece in listing if piece.name in digest_of]
        if _are_in_place(reader, live, [digest_of[piece.name] for piece in live], len(rows)):
            known.update(piece.part for piece in live)
    numbers = (int(p.name) + 1 for listing in listings for p in listing if p.name.isdecimal())
    first = max(sum(map(len, listings)), max(numbers, default=0))
    new = (row for row in rows if row.part not in known)
    return [Piece(str(number), row.stamp, row.part) for number, row in enumerate(new, first)]


def _are_in_place(reader: Reader, held: list[Piece], digests: list[int], rows: int) -> bool:
    return all(int(piece.part) < rows for piece in held) and all(
        reader.describe(held[part], {}).outcomes["digest"].tolist() == digests[part]
        for part in slices(len(held), max(1, HASHED_BYTES // reader.row_bytes))
    )
