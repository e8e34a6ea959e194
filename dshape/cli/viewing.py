"""The commands that show things."""

import argparse
import asyncio
import contextlib
import sys


def view(arguments: argparse.Namespace) -> None:
    from dshape.collection import Collection
    from dshape.viewer.server import Viewer

    collection = Collection(arguments.store, trust=arguments.trust)
    viewer = Viewer(collection, arguments.labels, arguments.port)
    with contextlib.suppress(KeyboardInterrupt):
        print(viewer.url, flush=True)
        print("Open that address in a browser. Ctrl-C stops the viewer.", file=sys.stderr)
        asyncio.run(viewer.serve())


def inspect(arguments: argparse.Namespace) -> None:
    from dshape.job.job import resolve
    from dshape.job.layers import read_job_file
    from dshape.results import drawing, inspection

    path = drawing.picture_path(arguments.out)
    job, _ = resolve(read_job_file(arguments.job) if arguments.job else {}, arguments.settings)
    drawing.save(inspection.inspect(job, arguments.source), path)
    print(arguments.out)
