"""30,336 real shapes: each plan, one worker against two, adding, and accuracy. About 25 minutes."""

import zipfile

import numpy as np

import dshape
from tests.benchmarks.accuracy import report_scores
from tests.benchmarks.harness import command, report
from tests.benchmarks.large import PAPER, measured_run, report_query, report_streaming
from tests.public import DATA, labelled_files, shuffled_zip


def measure(folder):
    source = DATA / "plankton.zip"
    two, streamed = measured_run("cfd, streamed", source, folder / "two", *PAPER)
    report_streaming(source, folder / "two", streamed)
    one, _ = measured_run("the same on one core", source, folder / "cfd", *PAPER, "--workers", 1)
    report("  two workers", f"{one.seconds / two.seconds:.2f}x as fast as one")
    ran, pruned = measured_run("cfd, pruned", source, folder / "pruned", *PAPER, "--plan", "pruned")
    gain = (two.seconds - streamed["describe"]) / (ran.seconds - pruned["describe"])
    report("  all after describing", f"{gain:.1f}x as fast as streamed")
    defaults(folder)


def defaults(folder):
    labels = shuffled_zip(labelled_files("plankton.zip"), folder / "all.zip")
    with (
        zipfile.ZipFile(folder / "all.zip") as whole,
        zipfile.ZipFile(folder / "most.zip", "w") as most,
        zipfile.ZipFile(folder / "rest.zip", "w") as rest,
    ):
        for number, name in enumerate(whole.namelist()):
            (most if number % 100 else rest).writestr(name, whole.read(name))
        outside = [whole.read(name) for name in whole.namelist()[:4000:100]]
    store = folder / "defaults"
    fresh, _ = measured_run("defaults, on 99% of it", folder / "most.zip", store, "--workers", 2)
    one, _ = measured_run(
        "the same on one core", folder / "most.zip", folder / "one", "--workers", 1
    )
    report("  two workers", f"{one.seconds / fresh.seconds:.2f}x as fast as one")
    report_query(store, outside)
    added = command("add", store, folder / "rest.zip")
    report("  adding the last 1%", added, f"{added.seconds / fresh.seconds:.0%} of the run")
    report_scores("plankton", dshape.open(store), labels)
    added_views(folder / "all.zip", folder / "added", labels)


def added_views(source, store, labels):
    def precision(descriptor):
        collection = dshape.run(source, store, descriptor=descriptor, plan="pruned", progress=False)
        classes = np.array([labels[name] for name in collection.names])
        return 100 * (classes[collection.dataset.neighbors[:, 1:11]] == classes[:, None]).mean()

    for base in ("shape", "cfd"):
        alone = precision(base)
        for weight in (1, 1.5, 10):
            descriptor = f"{base}+{weight}*size+{weight}*brightness"
            report(descriptor, f"{precision(descriptor) - alone:+.1f} points on {alone:.1f}")
