"""The commands and the viewer, each from a cold start, on generated shapes."""

import os
import zipfile
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

from tests.benchmarks.harness import command
from tests.benchmarks.large import generated, viewer_actions
from tests.servers.s3 import Bucket, Seaweed

EXPORTS = {
    "ranks": "npy",
    "names": "txt",
    "neighbors": "csv",
    "distances": "npy",
    "clusters": "csv",
    "duplicates": "csv",
    "outliers": "csv",
}


def time_commands(count, folder):
    source, store, image = generated(count, folder), folder / "store", folder / "new" / "new.png"
    image.parent.mkdir(parents=True)
    with zipfile.ZipFile(next(source.glob("*.zip"))) as shard:
        image.write_bytes(shard.read(shard.namelist()[0]))
    commands = {
        "`run --dry-run`": ("run", source, store, "--dry-run"),
        "`run`": ("run", source, store),
        "`run`, with nothing to do": ("run", source, store),
        "`status`": ("status", store),
        "`query`": ("query", store, image),
        "`evaluate`": ("evaluate", store),
        **{f"`export {w}`": ("export", store, w, folder / f"{w}.{e}") for w, e in EXPORTS.items()},
        "`inspect`": ("inspect", source, folder / "sheet.png"),
        "`add`, one image": ("add", store, image.parent),
        "`remove`, one item": ("remove", store, image.name),
    }
    yield from ((title, command(*arguments)) for title, arguments in commands.items())
    yield from viewer_actions(store, image)


def time_sources(count, folder):
    """With a quick descriptor, so that reading and storing are most of the run."""
    (shard,) = generated(count, folder).glob("*.zip")
    with zipfile.ZipFile(shard) as archive:
        archive.extractall(files := folder / "files")
        contents = {f"images/{name}": archive.read(name) for name in archive.namelist()}
    flags = "--descriptor", "harmonics", "--rerank", "none", "--plan", "streamed"
    yield "`run` from a folder", command("run", files, folder / "of-folder", *flags)
    yield "`run` from a zip", command("run", shard, folder / "of-zip", *flags)

    (folder / "s3").mkdir()
    bucket = Bucket(Seaweed(folder / "s3"))
    try:
        bucket.start()
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(bucket.put, contents, contents.values()))
        others = {name: value for name, value in os.environ.items() if not name.startswith("AWS_")}
        with mock.patch.dict(os.environ, others | bucket.variables, clear=True):
            store = f"{bucket.url}/store"
            yield "`run` from S3 to S3", command("run", f"{bucket.url}/images", store, *flags)
            yield "`query` on S3", command("query", store, next(files.rglob("*.png")))
    finally:
        bucket.stop()


TIMERS = {
    ("Commands and the viewer; shapes", 100, 1000, 10_000): time_commands,
    ("Sources; shapes", 100, 1000, 10_000): time_sources,
}
