"""Results are right, and depend on the images and the settings alone."""

import functools
import shutil
import zipfile

import numpy as np
import pandas
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dshape
from dshape.progress import Progress
from dshape.stages import describe, stream
from dshape.stages import plan as plans
from dshape.stages.monitor import Monitor
from dshape.stages.runner import Runner, task
from dshape.store.segments import segment_group
from dshape.store.store import Store
from tests.collections import clustered_vectors, exact_order, lists_of, saved, write_shapes


@settings(max_examples=10)
@given(
    count=st.integers(2, 60),
    chunk=st.integers(7, 40),
    neighbors=st.integers(2, 30),
    plan=st.sampled_from(["stored", "streamed"]),
)
def test_lists_are_the_exact_nearest(run, tmp_path_factory, count, chunk, neighbors, plan):
    folder = tmp_path_factory.mktemp("exact")
    vectors = np.random.default_rng(count).integers(4, size=(count, 3))  # many ties
    collection = run(
        saved(folder / "vectors.npy", vectors),
        folder / "store",
        descriptor="vectors",
        metric="l1",
        rerank="none",
        plan=plan,
        chunk=chunk,
        neighbors=neighbors,
    )

    matrix = np.abs(vectors[:, None] - vectors).sum(axis=2)
    expected = exact_order(vectors, matrix)[:, :neighbors]
    np.testing.assert_array_equal(collection.dataset.neighbors, expected)
    np.testing.assert_array_equal(collection.distances.compute(), matrix)


def test_the_order_and_the_chunks_of_vectors_do_not_break_their_ties(run, tmp_path):
    vectors = np.unique(clustered_vectors(80).round(), axis=0)
    table = pandas.DataFrame(vectors, [f"v{n}" for n in range(len(vectors))], list("abcdef"))
    found = []
    shuffled = table.sample(frac=1, random_state=0)
    for name, rows, chunk in [("sorted", table, 99), ("shuffled", shuffled, 30)]:
        rows.to_csv(source := tmp_path / f"{name}.csv", index_label="name")
        found.append(lists_of(run(source, tmp_path / name, descriptor="vectors", chunk=chunk)))
    assert found[0] == found[1]


def test_streaming_in_many_waves_and_blocks(run, tmp_path, monkeypatch):
    monkeypatch.setattr(stream, "WAVE_TASKS", 1)
    monkeypatch.setattr(stream, "BLOCK", 8)
    source = saved(tmp_path / "vectors.npy", clustered_vectors(120))
    job = {"descriptor": "vectors", "rerank": "none", "neighbors": 9}
    streamed = run(source, tmp_path / "streamed", plan="streamed", chunk=20, **job)
    assert lists_of(streamed) == lists_of(run(source, tmp_path / "stored", **job))


@pytest.mark.parametrize("method", ["distopt", "auto"])
def test_reranking_in_chunks_equals_reranking_in_memory(run, tmp_path, method):
    job = {"class_size": 10, "neighbors": 25} if method == "distopt" else {"neighbors": 60}
    matrix = dshape.pairwise(dshape.describe(clustered_vectors(150), "vectors"))
    source = saved(tmp_path / "matrix.npy", matrix)
    collection = run(
        source, tmp_path / "store", descriptor="precomputed", rerank=method, chunk=64, **job
    )

    expected = dshape.rerank(matrix, method, **job)

    assert len(expected.cohesion) > 1
    assert collection.status()["cohesion"] == expected.cohesion
    dataset = collection.dataset
    np.testing.assert_array_equal(dataset.neighbors, expected.ranks[:, : job["neighbors"]])
    np.testing.assert_array_equal(dataset.clusters, expected.clusters)
    assert dataset.clusters_by_iteration.shape == (150, len(expected.cohesion))
    collection.export("ranks", tmp_path / "ranks.npy", k=150)
    np.testing.assert_array_equal(np.load(tmp_path / "ranks.npy"), expected.ranks)


@settings(max_examples=5)
@given(
    order=st.permutations(range(48)),
    chunk=st.integers(17, 60),
    workers=st.integers(1, 5),
    plan=st.sampled_from(["stored", "streamed"]),
)
def test_names_order_chunks_and_workers_do_not_matter(
    shapes, collection, tmp_path_factory, order, chunk, workers, plan
):
    folder, files = tmp_path_factory.mktemp("shuffled"), sorted(shapes.rglob("*.png"))
    original = {
        f"{n % 3}.zip/{n}.png": files[place].relative_to(shapes).as_posix()
        for n, place in enumerate(order)
    }
    (folder / "shards").mkdir()
    for name, path in original.items():
        shard, _, member = name.partition("/")
        with zipfile.ZipFile(folder / "shards" / shard, "a") as archive:
            archive.write(shapes / path, member)

    where = {"chunk": chunk, "workers": workers, "progress": False}
    shuffled = dshape.run(folder / "shards", folder / "store", plan=plan, **where)

    renamed = {
        original[name]: [(original[other], distance) for other, distance in row]
        for name, row in lists_of(shuffled).items()
    }
    assert renamed == lists_of(collection)


@pytest.mark.slow
def test_describing_in_processes_gives_the_same_lists(shapes, collection, tmp_path, monkeypatch):
    monkeypatch.setattr(plans, "SPREAD_WORK", 1)
    monkeypatch.setattr(plans, "PROCESS_IMAGES", 1)
    # Only other processes could still describe a whole chunk.
    monkeypatch.setattr(describe, "segment_group", functools.partial(_not_features, segment_group))
    spread = dshape.run(shapes, tmp_path / "store", workers=2, chunk=10, progress=False)
    assert lists_of(spread) == lists_of(collection)


def _not_features(group_of, store, segment, kind):
    assert kind != "features"
    return group_of(store, segment, kind)


def test_the_stored_matrix_is_that_of_pairwise(run, shapes, tmp_path):
    collection = run(shapes, tmp_path / "store", descriptor="cfd", rerank="none", chunk=20)
    matrix = collection.distances.compute()
    np.testing.assert_array_equal(matrix, dshape.pairwise(dshape.describe(shapes, "cfd")))
    np.testing.assert_array_equal(matrix, matrix.T)
    assert not matrix.diagonal().any()


@pytest.mark.parametrize("count", [1, 2, 5])
@pytest.mark.parametrize(
    "job", [{}, {"descriptor": "cfd", "rerank": "distopt", "plan": "streamed"}]
)
def test_tiny_collections(run, tmp_path, count, job):
    collection = run(write_shapes(tmp_path / "shapes", count), tmp_path / "store", **job)
    ranks = collection.dataset.neighbors.to_numpy()
    assert ranks[:, 0].tolist() == list(range(count))
    assert np.sort(ranks).tolist() == [list(range(count))] * count
    found = collection.query(tmp_path / "shapes/kind0/0000.png")
    assert found.name.tolist()[0] == "kind0/0000.png"
    assert len(found) == count


def test_identical_images_are_each_their_own_first(run, tmp_path):
    folder = write_shapes(tmp_path / "shapes", 6)
    for copy in range(12):
        shutil.copy(folder / "kind0/0000.png", folder / f"copy{copy}.png")
    for name, row in lists_of(run(folder, tmp_path / "store", neighbors=5)).items():
        assert row[0] == (name, 0)
        if name.startswith("copy"):
            assert all(other.startswith(("copy", "kind0/0000")) for other, _ in row[:5])


@pytest.mark.slow
@pytest.mark.parametrize("job", [{}, {"descriptor": "cfd", "rerank": "distopt"}])
def test_thousands_of_identical_images_pass_through_every_stage(run, tmp_path, job):
    folder = write_shapes(tmp_path / "shapes", 40)
    (folder / "copies").mkdir()
    for copy in range(2000):
        shutil.copy(folder / "kind0/0000.png", folder / f"copies/{copy}.png")
    (folder / "kind0/0000.png").unlink()

    collection = run(folder, tmp_path / "store", plan="pruned", neighbors=48, chunk=400, **job)

    lists = lists_of(collection)
    for name in (name for name in lists if name.startswith("copies")):
        assert lists[name][0] == (name, 0)
        assert len({other for other, away in lists[name] if away == 0}) == 48
    assert collection.evaluate()["reranked"]["error_rate"] < 0.005
    for what in ("neighbors", "clusters", "outliers", "duplicates"):
        collection.export(what, tmp_path / f"{what}.csv")
    assert pandas.read_csv(tmp_path / "duplicates.csv")["size"].max() == 2000
    assert not pandas.read_csv(tmp_path / "outliers.csv").name[:39].str.startswith("copies").any()


def test_the_scheduler_holds_a_few_waves_of_tasks_at_most(client, tmp_path):
    runner = Runner(client, Store(str(tmp_path)), Monitor(Progress("")))
    held = [
        client.run_on_scheduler(lambda dask_scheduler: len(dask_scheduler.tasks))
        for number, _ in runner.results((n, task("idle", abs, n)) for n in range(600))
        if number % 50 == 0
    ]
    assert 0 < max(held) < 300
