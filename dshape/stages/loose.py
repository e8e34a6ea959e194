"""Describes images that are not a store's: queries, and the input of `dshape.describe`."""

import itertools
import os
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from dshape.arrays import Array, Arrays
from dshape.errors import InputError, UnusableImage
from dshape.inputs.image_files import OneImageSource
from dshape.inputs.images import ImageFile, Picture, decode, from_pixels
from dshape.inputs.numbers import without_negatives
from dshape.inputs.sources import open_source
from dshape.inputs.tables import open_table
from dshape.job.job import Job
from dshape.stages.describing import describe_image, finish, table_features
from dshape.stages.given import Input


def describe_loose(
    job: Job, inputs: list[Input] | Array, first: int = 0
) -> tuple[list[str], Arrays]:
    """Names and features. An input without a name of its own is numbered, from `first`.

    Nothing is skipped, as that would shift the rows: an unusable image is an error.
    """
    if job.reads_table:
        return _describe_vectors(job, inputs, first)
    names: list[str] = []

    def described() -> Iterator[Arrays]:
        for name, image in pictures(job, numbered(inputs, first)):
            names.append(name)
            try:
                yield describe_image(job.recipe, image)
            except UnusableImage as reason:
                raise _unusable(name, reason) from None

    if not (features := finish(job.recipe, described())):
        raise InputError("no image was given")
    return names, features


def numbered(inputs: Iterable[Input], first: int) -> Iterator[tuple[str, Input]]:
    return zip(map(str, itertools.count(first)), inputs, strict=False)


def pictures(job: Job, inputs: Iterable[tuple[str, Input]]) -> Iterator[tuple[str, Picture]]:
    for label, given in inputs:
        for name, content in _contents(label, given):
            try:
                file = _decoded(job, content)
                images = [(f"{name}#{part}", file.image(part)) for part in file.parts]
                yield from images or [(name, file.image())]
            except UnusableImage as reason:
                raise _unusable(name, reason) from None


def _decoded(job: Job, content: Any) -> ImageFile:
    if isinstance(content, UnusableImage):
        raise content
    if isinstance(content, bytes) or getattr(content, "shape", ())[1:] == (2,):
        return decode(content, job.segmentation)
    return from_pixels(content, job.segmentation)


def _contents(label: str, given: Input) -> Iterable[tuple[str, Any]]:
    if not isinstance(given, str | os.PathLike):
        return [(label, given)]
    source = open_source(given)
    is_one = isinstance(source, OneImageSource)
    names = [os.fspath(given)] if is_one else [entry.name for entry in source.entries()]
    return zip(names, source.read(names), strict=True)


def _describe_vectors(
    job: Job, inputs: list[Input] | Array, first: int
) -> tuple[list[str], Arrays]:
    if isinstance(inputs, np.ndarray):
        tables = [(list(map(str, range(first, first + len(inputs)))), inputs)]
    else:
        tables = [_vectors(job, *labelled) for labelled in numbered(inputs, first)]
    if (
        not len(inputs)
        or len({rows.shape[1:] for _, rows in tables}) != 1
        or tables[0][1].ndim != 2
    ):
        raise InputError("give one or more vectors, all of the same length")
    names = list(itertools.chain.from_iterable(some for some, _ in tables))
    vectors = np.concatenate([rows for _, rows in tables])
    if vectors.dtype.kind not in "biuf":
        raise InputError(f"a vector holds real numbers, not {vectors.dtype} values")
    if job.reads_matrix:
        vectors = without_negatives(vectors)
    return names, table_features(job, vectors, np.arange(len(names)))


def _vectors(job: Job, label: str, given: Input) -> tuple[list[str], Array]:
    if not isinstance(given, str | os.PathLike):
        return [label], np.asarray(given)[None]
    table = open_table(given, "vectors", columns=job.options.columns)
    names = [f"{os.fspath(given)}#{name}" for name in table.names()]
    return names, table.rows(slice(0, table.shape[0]))


def _unusable(name: str, reason: UnusableImage) -> InputError:
    return InputError(f"cannot use {name}: {reason}")
