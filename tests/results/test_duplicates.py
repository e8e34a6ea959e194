import collections
import operator

import numpy as np
import pandas
import pytest
from PIL import Image, ImageOps

from dshape.arrays import count
from dshape.results import duplicates, misfits
from dshape.results.snapshot import Snapshot
from dshape.stages.corpus import Corpus
from tests.collections import clustered_vectors, saved, shape, write_shapes
from tests.drawing import circle, mask


def groups_of(collection, tmp_path, **settings):
    collection.export("duplicates", tmp_path / "copies.parquet", **settings)
    table = pandas.read_parquet(tmp_path / "copies.parquet")
    assert (table["size"] == table.groupby("group").name.transform("size")).all()
    assert table["size"].is_monotonic_decreasing
    return {frozenset(group.name) for _, group in table.groupby("group")}


def scaled(image, factor):
    return ImageOps.scale(image, factor, Image.Resampling.LANCZOS)


def photograph(seed):
    """All have sky over land, and differ in the details."""
    blotches = np.random.default_rng(seed).integers(0, 120, (6, 9, 3))
    levels = blotches + np.linspace(130, 0, 6)[:, None, None]
    return Image.fromarray(levels.astype(np.uint8)).resize((240, 160), Image.Resampling.BICUBIC)


@pytest.mark.parametrize("descriptor", ["shape", "cfd"])
def test_copies_of_silhouettes(run, tmp_path, descriptor):
    folder, expected = write_shapes(tmp_path / "shapes", 24), set()
    for number in range(4):
        image = shape(number).convert("L")
        background = image.getpixel((0, 0))
        copies = {
            f"{number}.bmp": image,
            f"{number}.jpg": image,
            f"{number}-turned.png": image.rotate(37, Image.BICUBIC, True, fillcolor=background),
            f"{number}-small.png": scaled(image, 0.7),
            f"{number}-mirrored.png": ImageOps.mirror(image),
        }
        for name, copy in copies.items():
            copy.save(folder / name)
        expected.add(frozenset([*copies, f"kind{number}/{number:04}.png"]))
    Image.fromarray(mask(circle())).save(folder / "disc.png")
    Image.fromarray(mask(circle()) & ~mask(circle() * 0.6)).save(folder / "ring.png")
    collection = run(folder, tmp_path / "store", descriptor=descriptor, rerank="none")
    assert groups_of(collection, tmp_path) == expected


def test_photographs_that_all_have_a_copy(run, tmp_path):
    (folder := tmp_path / "photos").mkdir()
    changes = ImageOps.mirror, lambda image: scaled(image, 0.6), lambda image: image
    for n in range(12):
        photograph(n).save(folder / f"{n}.png")
        changes[n % 3](photograph(n)).save(folder / f"{n}.jpg", quality=60)
    collection = run(folder, tmp_path / "store", descriptor="gray", rerank="none")
    assert groups_of(collection, tmp_path) == {
        frozenset([f"{n}.png", f"{n}.jpg"]) for n in range(12)
    }


@pytest.mark.parametrize("unit", [1e-3, 1e3])
def test_vectors_that_all_have_a_copy(run, tmp_path, unit):
    vectors = clustered_vectors(60)
    noise = np.random.default_rng(1).normal(scale=0.005, size=vectors.shape)
    source = saved(tmp_path / "v.npy", unit * np.vstack([vectors, vectors + noise]))
    collection = run(source, tmp_path / "store", descriptor="vectors", rerank="none")
    assert groups_of(collection, tmp_path) == {frozenset([str(n), str(n + 60)]) for n in range(60)}
    assert groups_of(collection, tmp_path, threshold=0) == set()
    assert groups_of(collection, tmp_path, threshold=99 * unit) == {frozenset(collection.names)}


@pytest.fixture
def work(monkeypatch):
    """Counts the distances, the misfits and the most rows that are read at once."""
    counted = collections.Counter()

    def counting(name, function, tally=operator.add):
        def call(*given, **named):
            found = function(*given, **named)
            size = count(found) if isinstance(found, dict) else found.size
            counted[name] = tally(counted[name], size)
            return found

        return call

    def begin():
        for owner, name, tally in (
            (Corpus, "block", operator.add),
            (Corpus, "pairs", operator.add),
            (Snapshot, "facts", max),
        ):
            monkeypatch.setattr(owner, name, counting(name, getattr(owner, name), tally))
        monkeypatch.setattr(
            duplicates, "misfit_for", lambda *given: counting("misfits", misfits.misfit_for(*given))
        )
        return counted

    return begin


def test_crowds_longer_than_the_lists_are_joined_in_linear_work(run, tmp_path, work):
    vectors = clustered_vectors(40)
    crowds = np.repeat([vectors[0], vectors[0] + 1e-4, vectors[1]], 700, axis=0)
    source = saved(tmp_path / "v.npy", np.vstack([crowds, vectors[2:]]))
    collection = run(source, tmp_path / "store", descriptor="vectors", rerank="none", neighbors=20)
    counted, spans = work(), (range(1400), range(1400, 2100))
    assert groups_of(collection, tmp_path) == {frozenset(map(str, span)) for span in spans}
    assert counted["misfits"] < 7 * len(collection)


def test_many_crowds_do_not_meet_all_the_others(run, tmp_path, work):
    vectors = clustered_vectors(200)
    source = saved(
        tmp_path / "v.npy", np.stack([vectors, vectors + 1e-4], 1).repeat(5, 1).reshape(-1, 6)
    )
    collection = run(source, tmp_path / "store", descriptor="vectors", rerank="none", neighbors=5)
    counted = work()
    assert groups_of(collection, tmp_path, threshold=1e-3) == {
        frozenset(map(str, range(10 * n, 10 * n + 10))) for n in range(200)
    }
    assert 0 < counted["block"] + counted["pairs"] < 100 * 400


def test_chunks_bound_what_is_read_and_change_nothing(run, tmp_path, monkeypatch, work):
    folder = write_shapes(tmp_path / "shapes", 12)
    for number in range(20):
        shape(number % 2).save(folder / f"{number}.bmp")
    collection = run(folder, tmp_path / "store", descriptor="cfd", rerank="none")
    whole = groups_of(collection, tmp_path)
    for module, name in ((duplicates, "LISTS"), (duplicates, "PAIRS"), (misfits, "ITEMS")):
        monkeypatch.setattr(module, f"{name}_AT_ONCE", 5)
    counted = work()
    assert groups_of(collection, tmp_path) == whole
    assert (list(map(len, whole)), counted["facts"]) == ([11, 11], 5)


@pytest.mark.parametrize("descriptor", ["cfd", "gray"])
def test_one_item_has_no_copy(run, tmp_path, descriptor):
    collection = run(write_shapes(tmp_path / "one", 1), tmp_path / "store", descriptor=descriptor)
    assert groups_of(collection, tmp_path) == set()


def test_none_is_an_empty_table(collection, tmp_path):
    collection.export("duplicates", tmp_path / "copies.csv")
    table = pandas.read_csv(tmp_path / "copies.csv")
    assert (list(table), len(table)) == (["group", "size", "name", "nearest", "distance"], 0)


def test_a_continuum_of_plain_shapes_is_no_group(run, tmp_path):
    """The first two ellipses are within the limit, and each later one is only just past it."""
    (folder := tmp_path / "cells").mkdir()
    widths = np.cumprod([1, 0.96, *[0.945] * 8])
    for n, width in enumerate(widths):
        Image.fromarray(mask(circle() * [1, width])).save(folder / f"{n}.png")
    Image.open(folder / "5.png").save(folder / "5.bmp")
    collection = run(folder, tmp_path / "store", descriptor="cfd", rerank="none")
    assert groups_of(collection, tmp_path) == {frozenset(["5.png", "5.bmp"])}
