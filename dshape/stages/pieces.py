"""Pieces of a source, and the stored listings of them."""

import itertools
from collections.abc import Iterable, Sequence

import msgspec
import numpy as np

from dshape.fingerprint import fingerprint
from dshape.store.group import Group
from dshape.store.store import Store


class Piece(msgspec.Struct, frozen=True, gc=False):
    """What may become an item: a file, one of its pages or objects, or a table's row.

    There are millions, and the garbage collector would spend seconds on as many tuples.
    """

    name: str
    stamp: str
    part: str = ""

    def at(self, part: str) -> "Piece":
        return Piece(self.name, self.stamp, part)


def nested(names: Iterable[str]) -> list[str]:
    """From a file's name, its page and its object: the full name of each."""
    return list(itertools.accumulate(names, "{}#{}".format))


def columns_of(pieces: Sequence[Piece]) -> list[list[str]]:
    return [[p.name for p in pieces], [p.stamp for p in pieces], [p.part for p in pieces]]


def save_pieces(store: Store, pieces: Sequence[Piece]) -> str:
    columns = columns_of(pieces)
    group = Group(store, f"entries-{fingerprint(columns)}", len(pieces))
    if not group.intact():
        arrays = (np.array(column, np.dtypes.StringDType()) for column in columns)
        group.save(dict(zip(Piece.__struct_fields__, arrays, strict=True)))
    return group.name


def load_pieces(store: Store, name: str) -> list[Piece]:
    columns = Group(store, name).read(names=Piece.__struct_fields__)
    return list(map(Piece, *(column.tolist() for column in columns.values())))
