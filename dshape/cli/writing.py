"""The commands that change a store."""

import argparse
import os
import sys
from typing import Any

import msgspec

from dshape import runs
from dshape.cli.text import printable
from dshape.collection import Collection
from dshape.errors import InputError
from dshape.job.job import resolve
from dshape.job.layers import merge, parse_job, read_job_file
from dshape.job.options import Resources
from dshape.settings import names_of

JOB_VARIABLE = "DSHAPE_JOB"
"""TOML text, beneath any job file. It is how a submitted job's settings reach its pod."""
FEW_SKIPPED = 3
TOLERATED_SHARE = 0.05


def run(arguments: argparse.Namespace) -> None:
    places, job = (arguments.source, arguments.store), _job(arguments)
    if arguments.dry_run:
        print(runs.dry_run(*places, job=job, trust=arguments.trust, **arguments.settings))
        return
    collection = runs.run(
        *places, job=job, replace=arguments.replace, trust=arguments.trust, **arguments.settings
    )
    _conclude(collection, arguments.store, items_before=0, skipped_before=set())


def add(arguments: argparse.Namespace) -> None:
    before = Collection(arguments.store).status()
    collection = runs.add(arguments.store, arguments.source, **_where(arguments))
    skipped = {image["name"] for image in before["skipped"]}
    _conclude(collection, arguments.store, before["items"], skipped)


def remove(arguments: argparse.Namespace) -> None:
    collection = runs.remove(arguments.store, arguments.names, **_where(arguments))
    print(f"{arguments.store}: {len(collection):,} items")


def submit(arguments: argparse.Namespace) -> None:
    from dshape.cluster import kubernetes

    layers = [_job(arguments), arguments.settings]
    _, where = resolve(*layers)
    # Only what the user chose travels, so that the store's own settings still fill in the rest.
    chosen = {k: v for k, v in merge(layers).items() if k not in ("kubernetes", "cluster")}
    text = msgspec.toml.encode(chosen).decode()
    switches = [f"--{name}" for name in ("replace", "trust") if getattr(arguments, name)]
    command = [arguments.source, arguments.store, *switches]
    if arguments.dry_run:
        # As bytes: kubectl reads UTF-8, whatever the console's encoding.
        sys.stdout.buffer.write(kubernetes.preview(command, text, where.kubernetes))
    else:
        print(kubernetes.submit(command, text, where.kubernetes))


def _job(arguments: argparse.Namespace) -> dict[str, Any]:
    inherited = parse_job(os.environ.get(JOB_VARIABLE, ""), JOB_VARIABLE)
    return merge([inherited, read_job_file(arguments.job) if arguments.job else {}])


def _where(arguments: argparse.Namespace) -> dict[str, Any]:
    """Of a job file, `add` and `remove` take only where to compute."""
    resources = {k: v for k, v in _job(arguments).items() if k in names_of(Resources)}
    return merge([resources, arguments.settings, {"trust": arguments.trust}])


def _conclude(
    collection: Collection, store: str, items_before: int, skipped_before: set[str]
) -> None:
    status = collection.status()
    skipped = [image for image in status["skipped"] if image["name"] not in skipped_before]
    print(f"{store}: {status['items']:,} items, {len(skipped):,} skipped")
    for image in skipped[:FEW_SKIPPED]:
        print(printable(f"Skipped {image['name']}: {image['reason']}"), file=sys.stderr)
    tried = status["items"] - items_before + len(skipped)
    if len(skipped) > max(FEW_SKIPPED, TOLERATED_SHARE * tried):
        raise InputError(
            f"{len(skipped):,} of {tried:,} images were skipped, though the rest is ready; "
            f"`dshape status {store}` lists them with their reasons"
        )
