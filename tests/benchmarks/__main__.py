"""`python -m tests.benchmarks [NAME...]`: run them on a quiet machine."""

import importlib
import sys
import tempfile
from pathlib import Path

from tests.benchmarks.harness import report
from tests.public import DATA

USUAL = ("accuracy", "copies", "shapes", "photos", "vectors", "interfaces", "scheduler")
LONG = ("plankton", "scale", "million")


def main(names):
    if unknown := set(names) - {*USUAL, *LONG}:
        sys.exit(f"no benchmark {min(unknown)}; choose from {', '.join(USUAL + LONG)}")
    if not DATA.is_dir():
        sys.exit(f"the public collections are not in {DATA}; DSHAPE_DATA names their folder")
    for name in names:
        benchmark = importlib.import_module(f"tests.benchmarks.{name}")
        columns = getattr(benchmark, "COLUMNS", ("Figure", "Measured", "Beside"))
        print(f"\n## {name}\n")
        report(*columns)
        report(*["---"] * len(columns))
        with tempfile.TemporaryDirectory() as folder:
            benchmark.measure(Path(folder))


main(sys.argv[1:] or USUAL)
