"""The files that users ask for: where they may go, and that each appears whole or not at all."""

import contextlib
import os
import shutil
import uuid
from collections.abc import Iterator
from pathlib import Path

from dshape.errors import InputError
from dshape.locations import absolute, is_remote


def output_path(path: str | os.PathLike[str]) -> Path:
    if is_remote(path):
        raise InputError("results are written to disk; give a path, and copy the file to S3")
    return Path(absolute(path))


def format_of(path: Path, allowed: tuple[str, ...]) -> str:
    if path.suffix.lower() not in allowed:
        raise InputError(f"cannot tell the format of {path.name}; end it in {', '.join(allowed)}")
    return path.suffix.lower()


def page_path(path: str | os.PathLike[str]) -> Path:
    target = output_path(path)
    format_of(target, (".html", ".htm"))
    return target


def write_text(path: Path, text: str) -> None:
    """The same bytes on every system."""
    with replacing(path) as draft:
        draft.write_text(text, "utf-8", newline="\n")


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a path to write to, which takes the place of `path` only when it is complete."""
    if path.is_dir() and not _is_exported_array(path):
        raise InputError(f"{path} is a folder with other things in it; choose another name")
    draft = path.with_name(f".{uuid.uuid4().hex[:8]}.{path.name}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield draft
        if path.is_dir():
            shutil.rmtree(path)
        draft.replace(path)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror or error}") from None
    finally:
        shutil.rmtree(draft, ignore_errors=True)
        with contextlib.suppress(OSError):
            draft.unlink()


def _is_exported_array(folder: Path) -> bool:
    """macOS leaves a file in any folder that has been looked at."""
    names = {child.name for child in folder.iterdir()} - {".DS_Store"}
    return names in ({"zarr.json", "c"}, set())
