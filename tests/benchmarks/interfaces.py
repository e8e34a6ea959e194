"""Every command, with the defaults, on generated shapes: a small collection and ten times that."""

import zipfile

from tests.benchmarks.harness import command, report
from tests.benchmarks.large import generated

SIZES = (1_000, 10_000)


def measure(folder):
    small, large = (_commands(generated(size, folder), folder / str(size)) for size in SIZES)
    report("", *(f"{size:,} items" for size in SIZES))
    for title in small:
        report(title, small[title], large[title])


def _commands(source, folder):
    store, image = folder / "store", folder / "new" / "new.png"
    image.parent.mkdir(parents=True)
    with zipfile.ZipFile(next(source.glob("*.zip"))) as shard:
        image.write_bytes(shard.read(shard.namelist()[0]))
    exports = {
        "ranks": "npy",
        "neighbors": "csv",
        "distances": "npy",
        "clusters": "csv",
        "duplicates": "csv",
        "outliers": "csv",
    }
    commands = {
        "run --dry-run": ("run", source, store, "--dry-run"),
        "run": ("run", source, store),
        "run, again": ("run", source, store),
        "status": ("status", store),
        "query": ("query", store, image),
        "evaluate": ("evaluate", store),
        **{f"export {w}": ("export", store, w, folder / f"{w}.{e}") for w, e in exports.items()},
        "inspect": ("inspect", source, folder / "sheet.png"),
        "add, one image": ("add", store, image.parent),
        "remove, one item": ("remove", store, image.name),
    }
    return {title: command(*arguments) for title, arguments in commands.items()}
