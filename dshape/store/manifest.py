"""What the root of a store says: its format, its job and its current generation."""

import re
from pathlib import Path
from typing import Any

import msgspec

from dshape.errors import DamagedStore, InputError
from dshape.progress import Progress
from dshape.store.store import Store

FORMAT = 1
WRITER = "dshape-writer"
"""The group that holds the writer's lock and the progress of its run."""

_GROUP_NAME = re.compile(r"[a-z]+-[0-9a-f]{16}(-\d+)?")
_LEFTOVER = re.compile(
    rf"{WRITER}|zarr\.[0-9a-f]+\.partial|\.DS_Store|\._.*|Thumbs\.db|desktop\.ini"
)


class Origin(msgspec.Struct, frozen=True):
    """A source of items: that of `run`, or one of `add`."""

    source: str
    listing: str
    """The group of its entries, as they were when it was last listed."""
    removed: frozenset[str] = frozenset()


class Segment(msgspec.Struct, frozen=True):
    """Entries of one source, described one way. Row r of each of its groups is entry r."""

    source: str
    entries: str
    describer: str
    """A fingerprint of the settings that features depend on."""
    id: str
    rows: int
    chunk: int

    def group_name(self, kind: str) -> str:
        return f"{kind}-{self.id}"

    @property
    def group_names(self) -> set[str]:
        return {self.entries, *map(self.group_name, ("outcomes", "features", "facts"))}


class Generation(msgspec.Struct, frozen=True):
    """A finished collection."""

    job: dict[str, Any]
    origins: tuple[Origin, ...]
    segments: tuple[Segment, ...]
    items: int
    next_id: int
    ruler: str
    """A fingerprint of the settings that distances depend on."""
    fitted_on: int
    plan: str
    list_length: int
    groups: dict[str, str]
    """The group in each role: `items`, `statistics`, `nearest`, `reranked` and so on."""
    number: int = 0
    seconds: dict[str, float] = {}
    recall: float | None = None

    @property
    def group_names(self) -> set[str]:
        listings = {origin.listing for origin in self.origins}
        return listings.union(self.groups.values(), *(s.group_names for s in self.segments))


class Manifest(msgspec.Struct, frozen=True):
    format: int
    job: dict[str, Any]
    """That of the last run, which may be unfinished."""
    generation: Generation | None = None
    drafts: tuple[Segment, ...] = ()
    """Segments that an unfinished run began."""


def read_manifest(store: Store) -> Manifest | None:
    """None where a new store may be made. A folder with anything else in it is refused."""
    if Path(store.location).is_file():
        raise InputError(f"{store.location} is a file, not a dshape store; name a folder")
    found = (store.attributes() or {}).get("dshape")
    if found is None:
        children = store.children()
        if all(_LEFTOVER.fullmatch(name) for name in children):
            return None
        if WRITER in children:
            raise DamagedStore(f"{store.location} has lost its zarr.json; run into a new store")
        raise InputError(
            f"{store.location} holds other files and is not a dshape store; "
            "name a store, or a new folder for `dshape run` to make one in"
        )
    try:
        if found["format"] > FORMAT:
            raise InputError(f"{store.location} is from a later dshape; upgrade to open it")
        manifest = msgspec.convert(found, Manifest)
    except (KeyError, TypeError, msgspec.ValidationError) as error:
        raise DamagedStore(f"{store.location} has a damaged zarr.json: {error}") from None
    # Groups are rewritten and deleted by name, so a name must not lead out of the store.
    if not all(_GROUP_NAME.fullmatch(name) for name in _group_names(manifest)):
        raise DamagedStore(f"{store.location} names groups that are not its own")
    return manifest


def write_manifest(store: Store, manifest: Manifest) -> None:
    store.set_attributes("", {"dshape": msgspec.to_builtins(manifest, order="deterministic")})


def read_progress(store: Store) -> Progress:
    """As the last run left it, or as a live one last reported it."""
    try:
        return msgspec.convert(store.attributes(WRITER), Progress)
    except msgspec.ValidationError:
        return Progress(store.location, "stopped")


def write_progress(store: Store, progress: Progress) -> None:
    store.set_attributes(WRITER, msgspec.to_builtins(progress))


def delete_superseded(store: Store, manifest: Manifest) -> None:
    for name in set(store.children()) - _group_names(manifest):
        if _GROUP_NAME.fullmatch(name):
            store.delete(name)


def _group_names(manifest: Manifest) -> set[str]:
    current = manifest.generation.group_names if manifest.generation else set()
    return current.union(*(segment.group_names for segment in manifest.drafts))
