"""What `dshape export` can write."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from dshape.arrays import Array, Arrays
from dshape.errors import InputError
from dshape.job.layers import unknown
from dshape.locations import is_same
from dshape.output_files import format_of, output_path
from dshape.results import writing
from dshape.results.rankings import matrix_bands, ranked
from dshape.results.snapshot import Snapshot
from dshape.stages.plan import MATRIX_ITEMS

DEFAULT_NEIGHBORS = 10
ISOLATION_NEIGHBORS = 5
"""Several, so that an outlier with a copy of itself is still found."""


def export(
    snapshot: Snapshot,
    what: str,
    path: str | os.PathLike[str],
    k: int | None,
    raw: bool,
    threshold: float | None = None,
) -> None:
    if what not in EXPORTS:
        raise unknown("export", what, EXPORTS)
    if k is not None and k < 1:
        raise InputError(f"k is {k}, and must be at least 1")
    if threshold is not None and not (what == "duplicates" and threshold >= 0):
        raise InputError("a threshold is for duplicates, and is a distance of 0 or more")
    target = output_path(path)
    if any(is_same(target, origin.source) for origin in snapshot.generation.origins):
        raise InputError(f"{path} is a source of the collection; choose another name")
    if any(is_same(part, snapshot.store.location) for part in (target, *target.resolve().parents)):
        raise InputError(f"{path} is inside the store; choose a place outside it")
    settings = {} if threshold is None else {"threshold": threshold}
    EXPORTS[what](snapshot, target, k, raw, **settings)


def _names(snapshot: Snapshot, path: Path, _k: int | None, _raw: bool) -> None:
    if format_of(path, (".txt", *writing.TABLE_FORMATS)) != ".txt":
        writing.write_table(path, [{"name": name_column(snapshot), "id": snapshot.items["id"]}])
    else:
        writing.write_lines(path, snapshot.names)


def _ranks(snapshot: Snapshot, path: Path, k: int | None, raw: bool) -> None:
    depth = min(k or snapshot.generation.list_length, len(snapshot))
    bands = (lists["neighbors"] for _, lists in _every_list(snapshot, depth, raw))
    writing.write_array(path, (len(snapshot), depth), np.int32, bands)


def _neighbors(snapshot: Snapshot, path: Path, k: int | None, raw: bool) -> None:
    names = name_column(snapshot)

    def table(rows: Array, lists: Arrays) -> Arrays:
        others = lists["neighbors"].shape[1] - 1
        return {
            "name": names[rows].repeat(others),
            "rank": np.tile(np.arange(1, others + 1, dtype=np.int32), len(rows)),
            "neighbor": names[lists["neighbors"][:, 1:].ravel()],
            "distance": lists["distances"][:, 1:].ravel(),
        }

    batches = _every_list(snapshot, (k or DEFAULT_NEIGHBORS) + 1, raw)
    writing.write_table(path, (table(*batch) for batch in batches))


def _distances(snapshot: Snapshot, path: Path, _k: int | None, raw: bool) -> None:
    items = len(snapshot)
    if items > MATRIX_ITEMS:
        raise InputError(f"the matrix would take {4 * items**2 / 1e9:,.0f} GB; export neighbors")

    writing.write_array(path, (items, items), np.float32, matrix_bands(snapshot, raw))


def _clusters(snapshot: Snapshot, path: Path, _k: int | None, _raw: bool) -> None:
    clusters, sizes = snapshot.clusters, np.bincount(snapshot.clusters)
    table = {"name": name_column(snapshot), "cluster": clusters, "size": sizes[clusters]}
    writing.write_table(path, [table])


def _duplicates(
    snapshot: Snapshot, path: Path, _k: int | None, _raw: bool, threshold: float | None = None
) -> None:
    from dshape.results.duplicates import duplicates

    format_of(path, writing.TABLE_FORMATS)
    names, found = name_column(snapshot), duplicates(snapshot, threshold)
    table = {
        "group": found["group"],
        "size": found["size"],
        "name": names[found["item"]],
        "nearest": names[found["other"]],
        "distance": found["distance"],
    }
    writing.write_table(path, [table])


def _outliers(snapshot: Snapshot, path: Path, k: int | None, _raw: bool) -> None:
    """By the first pass's distances: refining and re-ranking even out how crowded a place is."""
    if len(snapshot) < 2:
        raise InputError("one item cannot be an outlier; add more")
    lists = snapshot.group("nearest").read(slice(None), slice(1, 1 + ISOLATION_NEIGHBORS))
    means = lists["distances"].mean(axis=1)
    usual = np.median(means[means > 0]) if means.any() else 1
    names, order = name_column(snapshot), np.lexsort((snapshot.numbering.numbers, -means))[:k]
    table = {
        "rank": np.arange(1, len(order) + 1, dtype=np.int32),
        "name": names[order],
        "isolation": means[order] / usual,
        "nearest": names[lists["neighbors"][order, 0]],
        "distance": lists["distances"][order, 0],
    }
    writing.write_table(path, [table])


def _every_list(snapshot: Snapshot, depth: int, raw: bool) -> Iterator[tuple[Array, Arrays]]:
    for rows, (lists,) in ranked(snapshot, np.arange(len(snapshot)), depth, [raw]):
        yield rows, lists


def name_column(snapshot: Snapshot) -> Array:
    return np.array(snapshot.names, object)


EXPORTS: dict[str, Callable[..., None]] = {
    "ranks": _ranks,
    "names": _names,
    "neighbors": _neighbors,
    "distances": _distances,
    "clusters": _clusters,
    "duplicates": _duplicates,
    "outliers": _outliers,
}
