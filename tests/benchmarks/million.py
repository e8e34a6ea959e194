"""A million generated shapes. About 90 minutes, and 25 GB of disk."""

import shutil

from tests.benchmarks.large import PAPER, generated, measured_run, report_query
from tests.public import labelled_files


def measure(folder):
    source, store = generated(1_000_000, folder), folder / "store"
    outside = [content for content, _ in labelled_files("kimia216")[::4]]
    for title, flags in {"cfd + distopt": PAPER, "defaults": ()}.items():
        measured_run(title, source, store, *flags)
        report_query(store, outside)
        shutil.rmtree(store)
