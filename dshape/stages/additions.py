"""What `add` makes of its source: only what the collection lacks becomes a new origin."""

import contextlib
import os
from collections.abc import Iterator, Sequence
from typing import cast

from dshape.errors import InputError
from dshape.inputs.listing import item_name
from dshape.inputs.source import Source
from dshape.inputs.sources import open_source
from dshape.locations import is_remote
from dshape.stages.describe import Reader
from dshape.stages.listing import Origins, wholes
from dshape.stages.numbered_rows import NumberedRows, are_numbered
from dshape.stages.pieces import Piece, load_pieces, save_pieces
from dshape.store.manifest import Generation, Origin
from dshape.store.store import Store


def after_add(store: Store, last: Generation, reader: Reader, pieces: Sequence[Piece]) -> Origins:
    shares = {reader.source.location: pieces}
    if not reader.job.reads_table:
        shares = dict(_by_first_source(last, cast(Source, reader.source), pieces))
    elif are_numbered(pieces):
        shares = {reader.source.location: NumberedRows(store, last, reader, pieces).for_add()}
    origins = last.origins
    for source, share in shares.items():
        own = (origin for origin in last.origins if origin.source == source)
        held = {piece for origin in own for piece in _held(store, origin)}
        if new := [piece for piece in share if piece not in held]:
            origins += (Origin(source, save_pieces(store, new)),)
    return origins


def _held(store: Store, origin: Origin) -> Iterator[Piece]:
    files = {whole for name in origin.removed for whole in wholes(name)}
    return (piece for piece in load_pieces(store, origin.listing) if piece.name not in files)


def _by_first_source(
    last: Generation, source: Source, pieces: Sequence[Piece]
) -> Iterator[tuple[str, Sequence[Piece]]]:
    """A file belongs to the collection's first source that lists it, and has its name there."""
    root = _spelled(source.root)
    left = {root + piece.name: piece for piece in pieces}
    for location in dict.fromkeys(origin.source for origin in last.origins):
        if location == source.location or not left:
            break
        if is_remote(location) == is_remote(source.location):
            with contextlib.suppress(InputError, OSError):  # It may be gone.
                known = open_source(location)
                start = _spelled(known.root)
                if root.startswith(start) or start.startswith(root):
                    entries = known.entries()
                    yield location, [Piece(*e) for e in entries if left.pop(start + e.name, None)]
    yield source.location, list(left.values())


def _spelled(root: str) -> str:
    """So that an item's name can follow it."""
    return item_name(root if is_remote(root) else os.path.realpath(root).replace(os.sep, "/")) + "/"
