"""Small collections on disk, and what a finished store holds."""

import numpy as np
from PIL import Image

from dshape.demo import KINDS, draw
from dshape.fingerprint import row_hashes


def write_shapes(folder, count, first=0, kinds=4):
    """Shape number n is always the same one, in the folder of its kind."""
    for number in range(first, first + count):
        path = folder / f"kind{number % kinds}" / f"{number:04}.png"
        path.parent.mkdir(parents=True, exist_ok=True)
        shape(number, kinds).save(path)
    return folder


def shape(number, kinds=4) -> Image.Image:
    return draw(KINDS[number % kinds], np.random.default_rng(number))


def clustered_vectors(count, seed=0, dimensions=6, size=10):
    random = np.random.default_rng(seed)
    centres = random.normal(size=(count // size + 1, dimensions))
    noise = random.normal(scale=0.45, size=(count, dimensions))
    return (centres[random.permutation(count) // size] + noise).astype(np.float32)


def exact_order(vectors, matrix):
    """Each item, and then the others from the nearest. Ties go to the lower hash."""
    keys = np.broadcast_to(row_hashes({"vector": np.float32(vectors)}), matrix.shape)
    return np.lexsort((keys, matrix - np.eye(len(matrix))))


def saved(path, array):
    np.save(path, array)
    return path


def lists_of(collection, raw=False):
    """Each item's neighbours by name, with their distances."""
    lists = collection.read(lambda snapshot: snapshot.lists(slice(None), raw))
    names = np.array(collection.names)
    rows = zip(names[lists["neighbors"]].tolist(), lists["distances"].tolist(), strict=True)
    return {row[0]: list(zip(row, distances, strict=True)) for row, distances in rows}


def chunk_files(store):
    return sorted(path for path in store.glob("*/*/c/**/*") if path.is_file())


def computed(collection):
    """The units of each stage that the last run did itself."""
    return {s["name"]: s["done"] - s["resumed"] for s in collection.status()["stages"]}
