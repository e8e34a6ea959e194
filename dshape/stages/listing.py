"""How `run`, `add` and `remove` change the origins of a collection."""

import itertools
from collections.abc import Callable, Sequence

import msgspec
import numpy as np

from dshape.errors import InputError
from dshape.job.layers import unknown
from dshape.stages.describing import Piece
from dshape.stages.inventory import load_pieces, save_pieces
from dshape.store.group import Group
from dshape.store.manifest import Generation, Origin
from dshape.store.store import Store

Origins = tuple[Origin, ...]
Change = Callable[[Store, Generation | None], Origins]


def after_run(
    store: Store, last: Generation | None, source: str, pieces: Sequence[Piece], replace: bool
) -> Origins:
    """The source is listed anew. Additions and removals survive, unless it is another source."""
    if last is None:
        return (Origin(source, save_pieces(store, pieces)),)
    main, *added = last.origins
    if main.source != source:
        if not replace:
            raise InputError(
                f"{store.location} was made from {main.source}; pass --replace to start it afresh "
                "from this source, or use `dshape add`"
            )
        return after_run(store, None, source, pieces, replace)
    listing = save_pieces(store, pieces)
    if listing != main.listing and not replace and (gone := _vanished(store, last, pieces)):
        raise InputError(
            f"{len(gone):,} of the collection's files, such as {gone[0]}, are no longer in "
            f"{source}; pass --replace to drop them"
        )
    return (msgspec.structs.replace(main, listing=listing), *added)


def _vanished(store: Store, last: Generation, pieces: Sequence[Piece]) -> list[str]:
    items = Group(store, last.groups["items"]).read(names=["name", "origin"])
    listed = {piece.name for piece in pieces}
    names = items["name"][items["origin"] == 0].tolist()
    return [name for name in names if name not in listed and listed.isdisjoint(_wholes(name))]


def _wholes(name: str) -> list[str]:
    """An item's name, and those of the file and the page that it may be a part of."""
    return list(itertools.accumulate(name.split("#"), "{}#{}".format))


def after_add(store: Store, last: Generation, source: str, pieces: Sequence[Piece]) -> Origins:
    """Only entries that no origin holds yet make a new one."""
    held: set[Piece] = set()
    for origin in last.origins:
        if origin.source == source:
            files = {whole for name in origin.removed for whole in _wholes(name)}
            held.update(p for p in load_pieces(store, origin.listing) if p.name not in files)
    new = [piece for piece in pieces if piece not in held]
    return (*last.origins, Origin(source, save_pieces(store, new))) if new else last.origins


def numbered_on(store: Store, last: Generation, source: str, rows: Sequence[Piece]) -> list[Piece]:
    """A table's rows have no names of their own: added ones continue the collection's numbers."""
    if any(piece.name != piece.part for piece in rows):
        return list(rows)
    listings = [(origin.source, load_pieces(store, origin.listing)) for origin in last.origins]
    for held_source, held in listings:
        if (held_source, held[0].stamp) == (source, rows[0].stamp):
            return held
    first = sum(len(held) for _, held in listings)
    return [piece._replace(name=str(first + row)) for row, piece in enumerate(rows)]


def after_remove(store: Store, last: Generation, names: Sequence[str]) -> Origins:
    """A file's name stands for all its pages or objects. Skipped files can be removed too."""
    groups = (Group(store, last.groups[role]) for role in ("items", "skipped"))
    held = np.concatenate([group.read(names=["name"])["name"] for group in groups]).tolist()
    asked = set(names)
    removed = {name for name in held if not asked.isdisjoint(_wholes(name))}
    for name in sorted(asked.difference(*map(_wholes, removed))):
        raise unknown("item", name, held)
    return tuple(msgspec.structs.replace(o, removed=o.removed | removed) for o in last.origins)
