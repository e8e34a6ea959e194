"""Writes the sample stores of the current format: `python -m tests.store.released.make`.

Run it once, when a format is fixed. The archive is never made again: it stands for users' stores.
"""

import json
import shutil
import tempfile
from pathlib import Path

import numpy as np

import dshape
from dshape.store.manifest import FORMAT
from tests.collections import lists_of, shape, write_shapes

EVERY_OTHER_VIEW = "photo+psf10+fourier32+fourier128+lbp+gray+size+brightness"
JOBS = {
    "defaults": {},
    "paper": {"descriptor": "cfd", "rerank": "distopt", "class_size": 3, "plan": "streamed"},
    "views": {"descriptor": EVERY_OTHER_VIEW, "rerank": "none"},
}
PRUNED = {"descriptor": "vectors", "rerank": "none", "plan": "pruned", "neighbors": 11}


def make(folder):
    sources, kept = folder / "sources", folder / "kept"
    first, more = write_shapes(sources / "first", 10), write_shapes(sources / "more", 3, first=10)
    (first / "broken.png").write_bytes(b"not an image")
    kept.mkdir()
    shape(100).save(kept / "query.png")
    shutil.copy(first / "kind1/0001.png", kept / "member.png")
    for name, job in JOBS.items():
        dshape.run(first, kept / f"{name}.zarr", progress=False, chunk=8, **job)
        dshape.add(kept / f"{name}.zarr", more, progress=False)
        dshape.remove(kept / f"{name}.zarr", "kind0/0004.png", progress=False)

    # Pruning needs about a thousand items, whose images' features would take megabytes.
    bends = dshape.describe(list(map(shape, range(1001))), "bends").arrays["bends.vector"][:, ::8]
    np.save(sources / "bends.npy", bends[:1000])
    np.save(kept / "query.npy", bends[1000:])
    np.save(kept / "member.npy", bends[1:2])
    dshape.run(sources / "bends.npy", kept / "pruned.zarr", progress=False, **PRUNED)

    for store in kept.glob("*.zarr"):
        collection = dshape.open(store)
        found = collection.query(kept / f"query.{'npy' if store.stem == 'pruned' else 'png'}", k=5)
        labels = {item: place % 3 for place, item in enumerate(collection.names)}
        expected = {
            "map": collection.evaluate(labels)["reranked"]["map"],
            "lists": dict(list(lists_of(collection).items())[:20]),
            "names": collection.names,
            "query": dict(zip(found.name, found.distance, strict=True)),
        }
        store.with_suffix(".json").write_text(json.dumps(expected))
        for path in (store / "zarr.json", store / "dshape-writer/zarr.json"):
            path.write_text(path.read_text().replace(json.dumps(str(folder))[1:-1], ""))
    shutil.make_archive(str(Path(__file__).with_name(f"format-{FORMAT}")), "xztar", kept)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        make(Path(scratch).resolve())
