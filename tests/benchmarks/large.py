"""What the long benchmarks share."""

import os
import subprocess
import sys
from pathlib import Path
from urllib.parse import quote
from urllib.request import urlopen

import numpy as np

import dshape
from tests.benchmarks.harness import CORES, best_seconds, command, report, status
from tests.public import DATA

PAPER = "--descriptor", "cfd", "--rerank", "distopt"


def generated(count, folder):
    """DSHAPE_GENERATED names a folder that keeps them from one benchmark to the next."""
    source = Path(os.environ.get("DSHAPE_GENERATED", folder)) / f"generated-{count}"
    subprocess.run(
        [sys.executable, "-m", "tests.benchmarks.generate", str(count), source],
        check=True,
        stdout=subprocess.DEVNULL,
    )
    return source


def measured_run(title, source, store, *flags):
    """Reports the run beside its own projection, and returns it with each stage's seconds."""
    ran = command("run", source, store, "--memory", "8GB", *flags)
    found = status(store)
    stages = ", ".join(f"{name} {seconds:.1f}" for name, seconds in found["seconds"].items())
    recall = f"; recall at 10 {found['recall']:.3f}" if found["recall"] else ""
    size = sum(path.stat().st_size for path in store.rglob("*") if path.is_file())
    projected = next(line for line in ran.err.splitlines() if line.startswith("Projected"))
    report(title, f"{ran} ({stages}){recall}; store {size / 1e9:.2f} GB", projected)
    return ran, found["seconds"]


def report_streaming(items, seconds):
    features = dshape.describe(DATA / "mpeg7", "cfd")
    pair = best_seconds(lambda: dshape.pairwise(features)) / (
        len(features) * (len(features) - 1) / 2
    )
    ideal = pair * items * (items - 1) / 2 / CORES
    report("  its compare and rank", f"{ideal / seconds['compare']:.0%} of pairwise's speed")


def report_query(store, images):
    """The median over different images, once the process has answered each of the first few."""
    collection = dshape.open(store)
    collection.query(images[: len(images) // 2])
    times = [
        best_seconds(lambda i=image: collection.query(i), 1) for image in images[len(images) // 2 :]
    ]
    report("  a query in a running process", f"{np.median(times) * 1e3:.0f} ms")


def report_viewer(store):
    """Over HTTP: the first request of each kind, and the median of ten for other items."""
    names = dshape.open(store).names[::997][:11]
    words = [sys.executable, "-m", "dshape", "view", store]
    with subprocess.Popen(
        words, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
    ) as viewer:
        url = viewer.stdout.readline().strip().rstrip("/")
        for route in ("api/items?text=", "api/neighbors?name=", "thumbnail?name="):
            addresses = (f"{url}/{route}{quote(name)}" for name in names)
            first, *rest = (best_seconds(lambda a=a: urlopen(a).read(), 1) for a in addresses)
            measured = f"{np.median(rest) * 1e3:.0f} ms"
            report(f"  viewer: {route.partition('?')[0]}", measured, f"first {first * 1e3:.0f} ms")
        viewer.terminate()
