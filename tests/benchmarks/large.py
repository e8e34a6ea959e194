"""What the long benchmarks share."""

import os
import subprocess
import sys
import time
from pathlib import Path
from urllib.parse import quote
from urllib.request import Request, urlopen

import numpy as np
import psutil

import dshape
from dshape.inputs.sources import open_source
from tests.benchmarks.harness import CORES, Timing, best_seconds, command, memory_of, report, status
from tests.benchmarks.traffic import Traffic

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
    with Traffic(store) as traffic:
        ran = command("run", source, store, "--memory", "8GB", *flags)
    found = status(store)
    stages = ", ".join(f"{name} {seconds:.1f}" for name, seconds in found["seconds"].items())
    recall = f"; recall at 10 {found['recall']:.3f}" if found["recall"] else ""
    size = sum(path.stat().st_size for path in store.rglob("*") if path.is_file())
    projected = next(line for line in ran.err.splitlines() if line.startswith("Projected"))
    report(title, f"{ran} ({stages}){recall}; store {size / 1e9:.2f} GB", projected)
    report("  GB read, and written", traffic)
    return ran, found["seconds"]


def report_streaming(source, store, seconds):
    """Beside `pairwise` on a sample of the same images, as a pair's cost depends on them."""
    names = dshape.open(store).names
    items, sample = len(names), names[:: len(names) // 2000]
    features = dshape.describe(list(open_source(source).read(sample)), "cfd")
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


def viewer_actions(store, image):
    """Over HTTP: the start, and then the median of ten requests of each kind, for other items."""
    names = dshape.open(store).names
    names = list(map(quote, names[:: len(names) // 11][:11]))
    requests = {
        "the summary": ["api/summary"] * 11,
        "searching names": [f"api/items?text={name}" for name in names],
        "clusters": ["api/clusters"] * 11,
        "neighbours": [f"api/neighbors?name={name}" for name in names],
        "a thumbnail": [f"thumbnail?name={name}" for name in names],
        "a dropped image": ["api/dropped"] * 11,
    }
    words, began = [sys.executable, "-m", "dshape", "view", store], time.perf_counter()
    with psutil.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as viewer:
        url = viewer.stdout.readline().decode().strip().rstrip("/")
        try:
            urlopen(f"{url}/api/items").read()
            yield (
                "`view`, to its first page",
                Timing(time.perf_counter() - began, memory_of(viewer)),
            )
            for action, paths in requests.items():
                body = image.read_bytes() if "dropped" in action else None
                asked = (Request(f"{url}/{path}", body, {"Origin": url}) for path in paths)
                _, *times = (best_seconds(lambda r=r: urlopen(r).read(), 1) for r in asked)
                yield f"Viewer: {action}", Timing(np.median(times), memory_of(viewer))
        finally:
            viewer.terminate()
