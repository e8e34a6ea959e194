"""The public collections, shuffled and renamed, so that no score can owe anything to names."""

import csv
import os
import zipfile
from pathlib import Path

import numpy as np

DATA = Path(os.environ.get("DSHAPE_DATA", Path(__file__).parents[2] / "shared" / "data"))


def labelled_files(name):
    """The content and the class of each image of `mpeg7`, `eth80.zip` and so on."""
    root = zipfile.Path(DATA / name) if name.endswith(".zip") else DATA / name
    return [((root / file).read_bytes(), label) for file, label in _label_rows(name)]


def _label_rows(name):
    path = DATA / f"{Path(name).stem.removesuffix('-cfd')}.labels.csv"
    with path.open(newline="") as file:
        return list(csv.reader(file))[1:]


def shuffled_zip(files, path):
    """Writes (content, class) pairs under random names, and returns each name's class."""
    labels = {}
    with zipfile.ZipFile(path, "w") as archive:
        for name, place in enumerate(np.random.default_rng(0).permutation(len(files))):
            content, labels[f"{name:06}.img"] = files[place]
            archive.writestr(f"{name:06}.img", content)
    return labels


def shuffled(name, folder):
    """A source in `folder`, and its labels."""
    folder.mkdir(parents=True, exist_ok=True)
    if not name.endswith(".npy"):
        return folder / "images.zip", shuffled_zip(labelled_files(name), folder / "images.zip")
    matrix, rows = np.load(DATA / name), _label_rows(name)
    order = np.random.default_rng(0).permutation(len(matrix))
    np.save(folder / name, matrix[np.ix_(order, order)])
    return folder / name, {str(row): rows[place][1] for row, place in enumerate(order)}
