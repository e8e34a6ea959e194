"""Which files of a folder or zip are items, and what they are called."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from fnmatch import fnmatchcase

from dshape.inputs.storage import ZARR_MARKERS

_CLUTTER = re.compile(
    r"(?:^|/)(?:\.|~\$|(?:(?:eh)?thumbs\.db|desktop\.ini|Icon\r)$"
    r"|(?:__MACOSX|__pycache__|@eaDir|\$RECYCLE\.BIN|System Volume Information|lost\+found"
    r"|[^/]*\.zarr)/)|:Zone\.Identifier$",
    re.IGNORECASE,
)
_COMPANION = re.compile(
    "csv|tsv|txt|md|rst|json|jsonl|geojson|xml|yaml|yml|toml|ini|cfg|log|html|htm|pdf|docx?|xlsx?"
    "|ods|parquet|npy|npz|mat|h5|db|py|ipynb|sh|m|r|xmp|md5|sha256|readme|licen[cs]e|makefile"
)
_IMAGE_START = re.compile(
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|BM.{4}\0{4}|II[*+]\0|MM\0[*+]|RIFF.{4}WEBP|P[1-6]\s+[#\d]",
    re.DOTALL,
)
COMPANIONS_OPENED = 100
"""An extension is believed once this many of its files prove not to be images."""


def item_name(path: str) -> str:
    """A path as valid, composed Unicode. Bytes that are not UTF-8 are spelled like `\\xe9`."""
    if path.isascii():
        return path
    raw = path.encode("utf-8", "surrogateescape")
    return unicodedata.normalize("NFC", raw.decode("utf-8", "backslashreplace"))


def typed_name(text: str) -> str:
    """The item that a user means, who may write this system's separator."""
    return item_name(text.replace(os.sep, "/"))


def is_zip(path: str) -> bool:
    return path[-4:].lower() == ".zip"


def is_clutter(path: str) -> bool:
    """Hidden, or kept by a file manager. The path of a folder ends in `/`."""
    return _CLUTTER.search(path) is not None


def starts_like_image(content: object) -> bool:
    return isinstance(content, bytes) and _IMAGE_START.match(content) is not None


def is_companion(path: str) -> bool:
    """Named like the notes and tables that people keep beside their images."""
    return _COMPANION.fullmatch(_ending(path)) is not None


def items_among(paths: Iterable[str], head: Callable[[str], object]) -> list[str]:
    """Leave out clutter, Zarr stores and companions. `head` gives a file's first bytes."""
    by_ending = defaultdict(list)
    stores = []
    for path in paths:
        folder, slash, name = path.rpartition("/")
        if name in ZARR_MARKERS:
            stores.append(folder + slash)
        by_ending[_ending(name)].append(path)

    outside = tuple(stores)
    items = []
    for ending, group in by_ending.items():
        kept = [path for path in group if not (path.startswith(outside) or is_clutter(path))]
        if not _COMPANION.fullmatch(ending):
            items += kept
        elif any(starts_like_image(head(path)) for path in sorted(kept)[:COMPANIONS_OPENED]):
            items += [path for path in kept if starts_like_image(head(path))]
    return items


def _ending(path: str) -> str:
    """The extension, or the whole name of a file that has none."""
    return path.rpartition("/")[2].rpartition(".")[2].lower()


def matches(glob: Sequence[str], parts: Sequence[str], *, so_far: bool = False) -> bool:
    """Whether the glob selects this path, or a folder above it.

    With `so_far`, whether it may select something below the path.
    """
    if not glob:
        return True
    if not parts:
        return so_far
    if glob[0] == "**":
        return so_far or matches(glob[1:], parts) or matches(glob, parts[1:])
    return _fits(parts[0], glob[0]) and matches(glob[1:], parts[1:], so_far=so_far)


def _fits(name: str, pattern: str) -> bool:
    """Case counts, except in an extension: cameras write `.JPG` where people type `.jpg`."""
    as_spelled = name == pattern or fnmatchcase(name, pattern)
    return as_spelled or fnmatchcase(_lower_extension(name), _lower_extension(pattern))


def _lower_extension(name: str) -> str:
    stem, dot, extension = name.rpartition(".")
    return stem + dot + extension.lower() if dot else name
