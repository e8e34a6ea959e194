"""What a SOURCE is: a folder, glob, zip, image or file of outlines, on disk or in a bucket."""

import os
import re
from pathlib import PurePath

from numpy.lib.format import MAGIC_PREFIX

from dshape.errors import InputError
from dshape.inputs import listing
from dshape.inputs.image_files import FolderSource, OneImageSource, ZipSource
from dshape.inputs.outline_files import OutlineSource
from dshape.inputs.source import Source
from dshape.inputs.storage import File, Storage, head_of, is_zarr, storage_of
from dshape.locations import absolute, is_remote

_WILDCARD = re.compile(r"[*?[]")


def open_source(location: str | os.PathLike[str]) -> Source:
    """Nothing is listed yet: `entries` does that, and refuses a source without images."""
    location = absolute(location)
    storage = storage_of(location)
    try:
        if file := storage.file(location):
            return _file_source(file)
        if not storage.is_folder(location):
            return _glob_source(storage, location)
        if is_zarr(location):
            raise _is_table(location, "a Zarr store")
        return FolderSource(location, location)
    except PermissionError:
        raise InputError(f"{location} may not be read: check its permissions") from None


def _file_source(file: File) -> Source:
    location = file.location
    name = listing.item_name(PurePath(location).name)
    head = head_of(file)
    if listing.starts_like_image(head):
        return OneImageSource(location, name)
    if head.startswith(MAGIC_PREFIX):
        raise _is_table(location, "an array")
    if listing.is_zip(name) or (head.startswith(b"PK\3\4") and not listing.is_companion(name)):
        return ZipSource(location, location)
    if re.search(r"\.(tar|tgz|gz|bz2|xz|7z|rar)$", name, re.IGNORECASE):
        raise InputError(f"{location} cannot be read in place: unpack it, or make a zip of it")
    if name.lower().endswith((".csv", ".tsv", ".txt")):
        return OutlineSource(file)
    if listing.is_companion(name):
        raise _is_table(location, "a document or table")
    return OneImageSource(location, name)


def _glob_source(storage: Storage, location: str) -> Source:
    """Items are named from the last folder that is spelled out, even with brackets in its name."""
    parts = (location if is_remote(location) else PurePath(location).as_posix()).split("/")
    wild = [index for index, part in enumerate(parts) if _WILDCARD.search(part)]
    for index in reversed(wild):
        root = absolute("/".join(parts[:index]) + "/")  # `C:` alone is not the drive's root
        glob = tuple(listing.item_name(part) for part in parts[index:])
        if storage.is_folder(root):
            return FolderSource(location, root, glob)
        if listing.is_zip(root) and storage.file(root):
            return ZipSource(location, root, glob)
    raise InputError(f"{location} does not exist: give a folder, glob or zip of images")


def _is_table(location: str, what: str) -> InputError:
    return InputError(
        f"{location} is {what}, not images: for a row of numbers an item use "
        "`--descriptor vectors`, for a distance matrix `--descriptor precomputed`"
    )
