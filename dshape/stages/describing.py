"""Turns entries into features: the work inside one task, or one call of `dshape.describe`."""

import enum
import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import msgspec
import numpy as np
import xxhash

from dshape.arrays import Array, Arrays, concatenate, stack
from dshape.descriptors.image import Image
from dshape.descriptors.recipe import Recipe
from dshape.errors import InputError, UnusableImage
from dshape.fingerprint import row_hashes
from dshape.inputs.images import ImageFile, decode
from dshape.inputs.source import Source, Table
from dshape.job.job import Job
from dshape.stages.pieces import Piece

BATCH = 32
"""Images that a view finishes at once."""


class State(enum.IntEnum):
    DESCRIBED = 0
    SKIPPED = 1
    """The note says why."""
    CONTAINER = 2
    """The note lists the file's parts, which a later segment describes."""
    GONE = 3
    """The file had changed or vanished before it was described."""


Verdict = tuple[State, str]


@dataclass
class Described:
    """Outcomes have a row for each piece; so have features and facts, unless none was described."""

    outcomes: Arrays
    features: Arrays = field(default_factory=dict)
    facts: Arrays = field(default_factory=dict)


def describe_image(recipe: Recipe, image: Image) -> Arrays:
    features = recipe.describe(image)
    for name, array in features.items():
        if array.dtype.kind == "f" and not np.isfinite(array).all():
            raise UnusableImage(f"its feature {name} is not finite")
    return features


def finish(recipe: Recipe, described: Iterable[Arrays]) -> Arrays:
    """Join single images' features, which views finish a batch at a time."""
    waiting = iter(described)
    batches = []
    while batch := list(itertools.islice(waiting, BATCH)):
        batches.append(recipe.finish(stack(batch)))
    return concatenate(batches) if batches else {}


def describe_files(
    job: Job, source: Source, pieces: Sequence[Piece], settled: Mapping[int, Verdict]
) -> Described:
    """`settled` holds the rows that must not be opened."""
    digests = np.zeros(len(pieces), np.uint64)
    verdicts = dict(settled)
    facts: dict[int, Arrays] = {}

    def images() -> Iterator[Arrays]:
        rows = [row for row in range(len(pieces)) if row not in settled]
        for row, digest, file in _files(job, source, pieces, rows):
            digests[row] = digest
            try:
                if isinstance(file, UnusableImage):
                    raise file
                if not pieces[row].part and file.parts:
                    verdicts[row] = State.CONTAINER, msgspec.json.encode(file.parts).decode()
                    continue
                image = file.image(pieces[row].part)
                features = describe_image(job.recipe, image)
                facts[row] = image.facts()
            except UnusableImage as reason:
                verdicts[row] = State.SKIPPED, str(reason)
            else:
                yield features

    features = finish(job.recipe, images())
    outcomes = settled_outcomes(len(pieces), verdicts) | {"digest": digests}
    if not facts:
        return Described(outcomes)
    rows = np.array(list(facts))
    stacked = stack(list(facts.values()))
    outcomes["key"][rows] = row_hashes(features)
    outcomes["flags"][rows] = stacked.pop("flags", 0)
    return Described(
        outcomes, *(_spread(arrays, rows, len(pieces)) for arrays in (features, stacked))
    )


def _files(
    job: Job, source: Source, pieces: Sequence[Piece], rows: Sequence[int]
) -> Iterator[tuple[int, int, ImageFile | UnusableImage]]:
    """Each row's file and its digest. The parts of one file share one decoding."""
    by_file = [(name, list(run)) for name, run in itertools.groupby(rows, lambda r: pieces[r].name)]
    contents = source.read([name for name, _ in by_file])
    for (_, run), content in zip(by_file, contents, strict=True):
        opened = _opened(job, content)
        yield from ((row, *opened) for row in run)


def _opened(
    job: Job, content: bytes | Array | UnusableImage
) -> tuple[int, ImageFile | UnusableImage]:
    if isinstance(content, UnusableImage):
        return 0, content
    try:
        return xxhash.xxh3_64_intdigest(bytes(content)), decode(content, job.segmentation)
    except UnusableImage as reason:
        return 0, reason


def describe_rows(job: Job, table: Table, pieces: Sequence[Piece]) -> Described:
    outcomes = settled_outcomes(len(pieces), {})
    rows = np.array([int(piece.part) for piece in pieces])
    first = int(rows.min())
    features = table_features(
        job, table.rows(slice(first, int(rows.max()) + 1))[rows - first], rows
    )
    outcomes["key"] = outcomes["digest"] = row_hashes(features)
    return Described(outcomes, features)


def table_features(job: Job, values: Array, rows: Array) -> Arrays:
    """The features of vectors, or of the rows of a distance matrix."""
    values = np.ascontiguousarray(values, np.float32)
    if not np.isfinite(values).all():
        raise InputError("the numbers include NaN or infinity")
    (term,) = job.recipe.terms
    return term.tag({"row": values, "column": rows} if job.reads_matrix else {"vector": values})


def settled_outcomes(rows: int, verdicts: Mapping[int, Verdict]) -> Arrays:
    """Outcomes in which every row without a verdict counts as described."""
    outcomes: Arrays = {
        "state": np.zeros(rows, np.uint8),
        "note": np.zeros(rows, np.dtypes.StringDType()),
        "digest": np.zeros(rows, np.uint64),
        "key": np.zeros(rows, np.uint64),
        "flags": np.zeros(rows, np.uint8),
    }
    for row, (state, note) in verdicts.items():
        outcomes["state"][row], outcomes["note"][row] = state, note
    return outcomes


def _spread(arrays: Arrays, rows: Array, total: int) -> Arrays:
    if len(rows) == total:
        return arrays
    spread = {name: np.zeros((total, *a.shape[1:]), a.dtype) for name, a in arrays.items()}
    for name, array in arrays.items():
        spread[name][rows] = array
    return spread
