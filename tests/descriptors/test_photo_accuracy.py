"""Retrieval on the public photographs: the query left out, and no re-ranking."""

import csv
import io
import zipfile

import numpy as np
import pytest

from dshape.arrays import stack
from dshape.inputs.images import decode
from dshape.job.job import resolve

pytestmark = pytest.mark.slow


def measure(labels, read, descriptor):
    """MAP and error rate of the recipe, under its name, and of each of its views."""
    rows = list(csv.reader(io.StringIO(labels.read_text("utf-8"))))[1:]
    files, classes = np.random.default_rng(0).permutation(rows).T
    recipe = resolve({"descriptor": descriptor})[0].recipe
    features = stack([recipe.describe(decode(read(str(file))).image()) for file in files])
    statistics = recipe.fit(features)
    views = {descriptor: recipe} | {term.name: term for term in recipe.dense}
    return {
        name: scores(view.block(features, features, statistics), classes)
        for name, view in views.items()
    }


def scores(distances, classes):
    np.fill_diagonal(distances, -1)
    codes = np.unique(classes, return_inverse=True)[1]
    right = codes[distances.argsort(axis=1)[:, 1:]] == codes[:, None]
    precisions = right.cumsum(axis=1) / np.arange(1, len(classes))
    return np.mean(precisions.mean(axis=1, where=right)), 1 - right[:, 0].mean()


def on_wang(data, descriptor):
    return measure(data / "wang.labels.csv", lambda n: (data / "wang" / n).read_bytes(), descriptor)


def test_photo_on_wang(data):
    average_precision, error_rate = on_wang(data, "photo")["photo"]
    assert average_precision >= 0.66
    assert error_rate <= 0.09


def test_table_1_of_the_paper(data):
    published = {
        "psf10": (0.342, 0.301),
        "psf90": (0.379, 0.224),
        "fourier32": (0.198, 1),
        "fourier128": (0.194, 1),
        "lbp": (0.343, 1),
    }
    measured = on_wang(data, "+".join([*published, "gray"]))
    assert measured["gray"][0] == pytest.approx(0.250, abs=0.01)
    for name, (average_precision, error_rate) in published.items():
        assert measured[name][0] >= average_precision, name
        assert measured[name][1] <= error_rate, name


def test_photo_beats_each_of_its_parts_on_grey_scenes(data):
    with zipfile.ZipFile(data / "scenes7.zip") as archive:
        measured = measure(data / "scenes7.labels.csv", archive.read, "photo")
    average_precision, error_rate = measured.pop("photo")
    assert average_precision > max(part[0] for part in measured.values()) + 0.03
    assert error_rate < min(part[1] for part in measured.values())
