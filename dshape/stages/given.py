"""Sorts what a Python caller passes as images or vectors into single inputs."""

import contextlib
import io
import numbers
import os
from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np

from dshape.arrays import Array
from dshape.errors import InputError
from dshape.inputs.tables import column_order
from dshape.job.job import Job

Input: TypeAlias = str | os.PathLike[str] | bytes | Array
"""A file, or a folder, glob or zip of them; a file's content; pixels; an outline; or a vector."""


def as_many(inputs: Input | Iterable[Input], job: Job) -> list[Any] | Array:
    """One input or many. An array is a stack unless it has the shape of one image or vector."""
    inputs = _plain(inputs, job)
    if isinstance(inputs, str | os.PathLike | bytes) or hasattr(inputs, "getbands"):
        return [inputs]
    if isinstance(inputs, np.ndarray):
        if inputs.ndim <= 1 if job.reads_table else _is_one_image(inputs):
            return [inputs]
        return inputs if job.reads_table else [_plain(image, job) for image in inputs]
    if not isinstance(inputs, Iterable):
        raise InputError(f"{inputs!r} is no image or vector; give a row's name as text")
    listed: list[Any] = list(inputs)
    if listed and isinstance(listed[0], numbers.Real):
        listed = [listed]
    return [_plain(_as_array(one) if isinstance(one, list | tuple) else one, job) for one in listed]


def _plain(given: Any, job: Job) -> Any:
    """An open file becomes its content, and other libraries' arrays become numpy's, or lists."""
    if isinstance(given, io.TextIOBase):
        raise InputError('an image file must be opened with "rb"; or give its path')
    if isinstance(given, io.IOBase):
        return given.getvalue() if isinstance(given, io.BytesIO) else given.read()
    if not hasattr(given, "__array__") or isinstance(given, np.generic):
        return given
    array = np.asarray(given)
    if array.dtype.kind in "OSTU":
        listed = array.tolist()
        if not array.size or not isinstance(array.flat[0], numbers.Real):
            return listed
        array = _as_array(listed)  # Such as the columns of a frame that differ in type.
    if not job.reads_table:
        return array[:, 0] if array.shape[1:] == (1, 2) else array  # OpenCV's contours
    titles = [str(title) for title in given.keys()] if hasattr(given, "keys") else []  # noqa: SIM118
    order = column_order(titles, job.options.columns, "the query")
    return array[..., order] if order else array


def _as_array(nested: Any) -> Array:
    with contextlib.suppress(ValueError):
        if (array := np.asarray(nested)).dtype.kind in "biuf":
            return array
    raise InputError("an image or vector holds only numbers, in rows of one length")


def _is_one_image(array: Array) -> bool:
    """With two values last, bytes are grey and alpha, and signed numbers are x and y."""
    if array.ndim == 3 and array.shape[2] == 2:
        if array.dtype.kind == "u" and array.itemsize > 1:
            raise InputError(f"{array.shape} may be one image or many outlines; give it as a list")
        return array.dtype.kind in "bu"
    return array.ndim <= 2 or (array.ndim == 3 and array.shape[2] <= 4)
