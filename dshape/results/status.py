"""What `dshape status` knows of a running, stopped or finished store."""

from typing import Any

import msgspec

from dshape.errors import DamagedStore
from dshape.inputs.segmentation_settings import Flag
from dshape.progress import Progress, Skipped
from dshape.results.snapshot import existing_manifest
from dshape.store.group import Group
from dshape.store.lock import is_locked
from dshape.store.manifest import Manifest, read_progress
from dshape.store.store import Store


def progress_of(store: Store) -> Progress:
    progress = read_progress(store)
    if progress.state == "running" and not is_locked(store.location):
        # The run may have ended between the two looks.
        progress = read_progress(store)
        progress.state = progress.state.replace("running", "stopped")
    progress.store = store.location
    return progress


def status_of(store: Store) -> dict[str, Any]:
    """The finished collection if there is one; `state` and `stages` are those of the last run."""
    while True:
        progress, manifest = progress_of(store), existing_manifest(store)
        try:
            return _status(store, progress, manifest)
        except DamagedStore:
            # A writer may have published, and deleted what was being read.
            if existing_manifest(store).generation == manifest.generation:
                raise


def _status(store: Store, progress: Progress, manifest: Manifest) -> dict[str, Any]:
    generation = manifest.generation
    job = generation.job if generation else manifest.job
    status: dict[str, Any] = {
        "store": store.location,
        "state": progress.state,
        "format": manifest.format,
        "descriptor": job.get("descriptor"),
        "rerank": job.get("rerank"),
        "items": progress.items,
        "skipped": progress.skipped,
        "plan": progress.plan,
        "cohesion": progress.cohesion,
        "cluster_sizes": progress.cluster_sizes,
        "seconds": {stage.name: stage.seconds for stage in progress.stages},
        "stages": progress.stages,
        "job": job,
    }
    if generation:
        groups = {role: Group(store, name) for role, name in generation.groups.items()}
        skipped = groups["skipped"].read(names=["name", "reason"])
        items = groups["items"].read(names=["name", "flags"])
        history = groups["history"].read(names=["cohesion"]) if "history" in groups else None
        status |= {
            "generation": generation.number,
            "sources": list(dict.fromkeys(origin.source for origin in generation.origins)),
            "items": generation.items,
            "skipped": list(map(Skipped, skipped["name"].tolist(), skipped["reason"].tolist())),
            "flagged": {
                flag.word: items["name"][items["flags"] & int(flag) > 0].tolist() for flag in Flag
            },
            "plan": generation.plan,
            "list_length": generation.list_length,
            "recall": generation.recall,
            "cohesion": history["cohesion"].tolist() if history else [],
            "seconds": generation.seconds,
            "groups": generation.groups,
        }
    return dict(msgspec.to_builtins(status))
