"""How `run` and `remove` change the origins of a collection."""

from collections.abc import Callable, Iterable, Sequence

import msgspec
import numpy as np

from dshape.errors import DamagedStore, InputError
from dshape.inputs.listing import typed_name
from dshape.job.layers import unknown
from dshape.stages.describe import Reader
from dshape.stages.numbered_rows import NumberedRows, are_numbered
from dshape.stages.pieces import Piece, load_pieces, nested, save_pieces
from dshape.store.group import Group
from dshape.store.manifest import Generation, Origin
from dshape.store.store import Store

Origins = tuple[Origin, ...]
Change = Callable[[Store, Generation | None], Origins]


def continued(last: Generation | None, source: str) -> Generation | None:
    """The generation that a run on `source` builds on. Another source starts afresh."""
    return last if last and last.origins[0].source == source else None


def after_run(
    store: Store, last: Generation | None, reader: Reader, pieces: Sequence[Piece], replace: bool
) -> Origins:
    """The source is listed anew. Additions and removals survive, unless it is another source."""
    source = reader.source.location
    if last is None:
        return (Origin(source, save_pieces(store, pieces)),)
    main, *added = last.origins
    if main.source != source:
        if not replace:
            raise InputError(
                f"{store.location} was made from {main.source}; pass --replace to start it afresh "
                "from this source, or use `dshape add`"
            )
        return after_run(store, None, reader, pieces, replace)
    if (main.removed or added) and are_numbered(pieces):
        main, pieces = _renumbered(store, last, reader, pieces, replace)
    listing = save_pieces(store, pieces)
    others = [origin for origin in added if origin.source != source]
    if listing == main.listing and others == added:
        return last.origins
    try:
        held = _names_from(store, last, source)
    except DamagedStore:
        if listing != main.listing and not replace:
            raise DamagedStore(
                f"{store.location} is damaged and cannot tell whether files have vanished from "
                f"{source}; pass --replace to repair it and drop any that have"
            ) from None
        return (Origin(source, listing, main.removed), *added)
    listed = {piece.name for piece in pieces}
    gone = [name for name in held if name not in listed and listed.isdisjoint(wholes(name))]
    if gone and not replace:
        raise InputError(
            f"{len(gone):,} of the collection's items, such as {gone[0]}, are no longer in "
            f"{source}; pass --replace to drop them"
        )
    # What `add` took from this very source is in its new listing, and needs no origin of its own.
    back = (whole for name in held for whole in wholes(name))
    removed = main.removed if others == added else main.removed.difference(back)
    return (Origin(source, listing, removed), *others)


def _renumbered(
    store: Store, last: Generation, reader: Reader, pieces: Sequence[Piece], replace: bool
) -> tuple[Origin, Sequence[Piece]]:
    """The main origin, less removals that have lost their meaning, and its rows' names."""
    main = last.origins[0]
    try:
        rows = NumberedRows(store, last, reader, pieces)
        is_clear = rows.still_mean(main.removed)
    except DamagedStore:  # The caller tells whether it can be repaired.
        return main, pieces
    if not (is_clear or replace):
        raise InputError(
            f"{main.source} has changed, so the numbers of its removed rows may now mean others; "
            "pass --replace to take in all its rows"
        )
    return main if is_clear else Origin(main.source, main.listing), rows.for_run()


def _names_from(store: Store, last: Generation, source: str) -> list[str]:
    items = Group(store, last.groups["items"]).read(names=["name", "origin"])
    is_from_source = np.array([origin.source == source for origin in last.origins])
    return list(items["name"][is_from_source[items["origin"]]].tolist())


def wholes(name: str) -> list[str]:
    """An item's name, and those of the file and the page that it may be a part of."""
    return nested(name.split("#"))


def after_remove(store: Store, last: Generation, names: Sequence[str]) -> Origins:
    """A file's name stands for all its pages or objects. Skipped files can be removed too."""
    groups = (Group(store, last.groups[role]) for role in ("items", "skipped"))
    held = np.concatenate([group.read(names=["name"])["name"] for group in groups]).tolist()
    asked = set(map(typed_name, names))
    files = asked.difference(held)
    parts = {name for name in held if not files.isdisjoint(wholes(name))} if files else set()
    for name in sorted(files.difference(*map(wholes, parts))):
        raise unknown("item", name, held)
    removed = asked | parts
    main, *added = last.origins

    def without(origin: Origin, gone: Iterable[str]) -> Origin:
        return msgspec.structs.replace(origin, removed=origin.removed.union(gone))

    def listed_by(origin: Origin) -> Iterable[str]:
        """Only these, or the root would grow as removals times additions."""
        try:
            listed = {piece.name for piece in load_pieces(store, origin.listing)}
        except DamagedStore:  # The run that follows repairs it.
            return removed
        return (name for name in removed if not listed.isdisjoint(wholes(name)))

    return without(main, removed), *(without(origin, listed_by(origin)) for origin in added)
