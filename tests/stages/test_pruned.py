"""The pruned plan, end to end."""

import functools
import shutil
import subprocess
import sys

import numpy as np
import pytest
from scipy.spatial.distance import cdist

import dshape
from dshape.errors import DamagedStore, InputError
from dshape.stages.pruned import query, rounds
from dshape.store.segments import FeatureTable
from tests.collections import computed, lists_of, saved, shape, write_shapes
from tests.reference.pruning import recall_at_ten

COUNT = 2000
# Their signatures are Euclidean, so under L1 they propose too little and the walks have work to do.
VECTORS = np.random.default_rng(0).integers(-99, 99, size=(COUNT + 600, 20)) ** 3 // 10**4
JOB = {"descriptor": "vectors", "metric": "l1", "plan": "pruned", "neighbors": 16, "rerank": "none"}


def checked_recall(collection, vectors):
    """The true recall of all lists, which must be sorted, free of repeats and at true distances."""
    lists = collection.read(lambda snapshot: snapshot.lists(slice(None), raw=True))
    matrix, neighbors = cdist(vectors, vectors, "cityblock"), lists["neighbors"]
    np.testing.assert_array_equal(neighbors[:, 0], np.arange(len(vectors)))
    np.testing.assert_array_equal(lists["distances"], np.take_along_axis(matrix, neighbors, axis=1))
    numbers = collection.read(lambda snapshot: snapshot.numbering.numbers)[neighbors]
    assert (np.diff((lists["distances"] * np.float64(len(vectors)) + numbers)[:, 1:]) > 0).all()
    assert (np.diff(np.sort(neighbors)) > 0).all()
    return recall_at_ten(matrix, neighbors[:, 1:])


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    return saved(tmp_path_factory.mktemp("pruned") / "vectors.npy", VECTORS[:COUNT])


@pytest.fixture(scope="module")
def pruned(run, source):
    return run(source, source.with_name("store"), **JOB)


@pytest.fixture
def store(pruned, tmp_path):
    return shutil.copytree(pruned.location, tmp_path / "store")


def test_the_recall_is_met_and_reported_from_fewer_pairs(pruned):
    recall = checked_recall(pruned, VECTORS[:COUNT])
    assert 0.95 <= recall < 1
    assert pruned.status()["recall"] == pytest.approx(recall, abs=0.015)
    assert computed(pruned)["compare"] < 0.7 * COUNT**2 / 2


def test_chunks_do_not_change_the_lists(run, source, pruned, tmp_path):
    assert lists_of(run(source, tmp_path / "store", chunk=171, **JOB)) == lists_of(pruned)


@pytest.mark.slow
def test_a_higher_recall_deepens_the_stored_lists(run, source, store):
    deepened = run(source, store, recall=0.975)
    assert 0.975 <= checked_recall(deepened, VECTORS[:COUNT]) < 1


@pytest.mark.parametrize("change", [{"recall": 1}, {"plan": "streamed"}])
@pytest.mark.slow
def test_exact_lists_inherit_no_miss(run, source, store, change):
    assert checked_recall(run(source, store, **change), VECTORS[:COUNT]) == 1


@pytest.mark.slow
def test_a_rerun_computes_nothing_and_repairs_any_damage(run, source, pruned, store):
    again = run(source, store)
    assert computed(again)["compare"] == 0
    assert again.status()["recall"] == pruned.status()["recall"]
    for role in ("cells", "sample", "graph", "nearest"):
        chunk = next(path for path in store.glob(f"{role}-*/*/c/**/*") if path.is_file())
        content = chunk.read_bytes()
        chunk.write_bytes(content[::-1])
        run(source, store)
        assert chunk.read_bytes() == content


def test_a_stopped_round_resumes(run, source, pruned, tmp_path, monkeypatch):
    deepen = rounds.Search.deepen

    @functools.wraps(deepen)
    def failing(self, last, effort, slots):
        if slots.stop == COUNT:
            raise OSError("the disk is full")
        return deepen(self, last, effort, slots)

    with monkeypatch.context() as patch:
        patch.setattr(rounds.Search, "deepen", failing)
        with pytest.raises(InputError, match="the disk is full"):
            run(source, tmp_path / "store", chunk=200, **JOB)
    resumed = run(source, tmp_path / "store")
    assert lists_of(resumed) == lists_of(pruned)
    assert 0 < computed(resumed)["compare"] < COUNT * 50
    assert not list((tmp_path / "store").glob("walked-*"))


@pytest.mark.parametrize("count", [1, 2, 40])
def test_a_tiny_collection_is_exact(run, tmp_path, count):
    source = saved(tmp_path / "few.npy", VECTORS[:count])
    collection = run(source, tmp_path / "store", **JOB)
    assert collection.status()["recall"] == 1
    assert lists_of(collection) == lists_of(
        run(source, tmp_path / "all", **JOB | {"plan": "stored"})
    )


@pytest.mark.parametrize("copies", [2, 100, 1500, COUNT])
@pytest.mark.slow
def test_identical_items(run, tmp_path, copies):
    vectors = VECTORS[:COUNT].copy()
    vectors[:1500] = vectors[np.arange(1500) // copies]
    vectors[1500:copies] = vectors[0]
    collection = run(saved(tmp_path / "copies.npy", vectors), tmp_path / "store", **JOB)
    assert checked_recall(collection, vectors) >= 0.95
    assert computed(collection)["compare"] < COUNT**2 / 2


def test_a_worthless_signature_costs_only_time(run, source, tmp_path, monkeypatch):
    monkeypatch.setattr(
        "dshape.descriptors.vector.VectorView.signature",
        lambda self, features, statistics: np.full((len(features["vector"]), 2), np.nan),
    )
    assert checked_recall(run(source, tmp_path / "store", **JOB), VECTORS[:COUNT]) >= 0.95


@pytest.mark.slow
def test_where_nothing_can_be_pruned_every_pair_is_compared(run, tmp_path, monkeypatch):
    monkeypatch.setattr(
        "dshape.descriptors.vector.VectorView.signature", lambda self, features, statistics: None
    )
    # In pure noise, a neighbour's neighbour is little nearer than any other item.
    vectors = np.random.default_rng(0).integers(2, size=(COUNT, 256))
    source = saved(tmp_path / "noise.npy", vectors)
    collection = run(source, tmp_path / "store", **JOB)
    assert collection.status()["recall"] == checked_recall(collection, vectors) == 1
    assert computed(run(source, tmp_path / "store"))["compare"] == 0


def test_a_descriptor_without_a_signature_is_refused(run, tmp_path):
    with pytest.raises(InputError, match="precomputed has no signature"):
        run(
            saved(tmp_path / "matrix.npy", 1 - np.eye(5)),
            tmp_path / "store",
            descriptor="precomputed",
            plan="pruned",
        )
    assert not list((tmp_path / "store").glob("features-*"))


def test_changes_compute_little_and_keep_the_recall(client, pruned, store, tmp_path):
    options = {"client": client, "progress": False}
    fresh = computed(pruned)["compare"]
    grown = dshape.add(store, saved(tmp_path / "more.npy", VECTORS[COUNT : COUNT + 20]), **options)
    assert computed(grown)["compare"] < fresh / 20
    assert checked_recall(grown, VECTORS[: COUNT + 20]) >= 0.95
    matrix = cdist(VECTORS[:COUNT], VECTORS[: COUNT + 20], "cityblock")
    rows, newcomers = np.nonzero(matrix[:, COUNT:] < np.sort(matrix)[:, 10:11])
    listed = grown.dataset.neighbors.values[rows] == COUNT + newcomers[:, None]
    assert listed.any(axis=1).mean() >= 0.95

    shrunk = dshape.remove(store, range(20), **options)
    assert computed(shrunk)["compare"] < fresh / 5
    assert checked_recall(shrunk, VECTORS[20 : COUNT + 20]) >= 0.95


@pytest.mark.slow
def test_large_changes_keep_the_recall(client, store, tmp_path):
    options = {"client": client, "progress": False}
    shrunk = dshape.remove(store, range(800), **options)
    assert checked_recall(shrunk, VECTORS[800:COUNT]) >= 0.95
    grown = dshape.add(store, saved(tmp_path / "more.npy", VECTORS[COUNT:]), **options)
    assert checked_recall(grown, VECTORS[800:]) >= 0.95


@pytest.mark.parametrize(("queries", "k"), [(8, 10), (100, 10), (2, 300), (1, COUNT + 1)])
def test_outside_queries_find_their_nearest(pruned, queries, k):
    outside = VECTORS[COUNT : COUNT + queries]
    found = pruned.query(outside, k=k)
    matrix = cdist(outside, VECTORS[:COUNT], "cityblock")
    distances = found["distance"].to_numpy().reshape(queries, -1)
    neighbors = found["name"].to_numpy(int).reshape(queries, -1)
    np.testing.assert_array_equal(distances, np.take_along_axis(matrix, neighbors, axis=1))
    assert (distances <= np.sort(matrix)[:, min(k, COUNT) - 1, None]).mean() >= 0.97


def test_a_query_does_not_wait_for_the_cluster_to_be_imported():
    code = "import sys, dshape.stages.pruned.query; sys.exit('distributed' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_query_reads_single_rows_and_checks_them(store, monkeypatch):
    monkeypatch.setattr(query, "LOADED_ITEMS", 0)
    monkeypatch.delattr(FeatureTable, "holding")
    with monkeypatch.context() as patch:
        patch.delattr("dshape.store.segments.SegmentRows.read")
        assert dshape.open(store).query(VECTORS[7:8])["name"].iloc[0] == "7"
    (chunk,) = store.glob("features-*/*/c/0/0")
    content = bytearray(chunk.read_bytes())
    content[7 * 4 * VECTORS.shape[1]] ^= 1
    chunk.write_bytes(content)
    with pytest.raises(DamagedStore):
        dshape.open(store).query(VECTORS[7:8])
    chunk.unlink()
    with pytest.raises(DamagedStore):
        dshape.open(store).query(VECTORS[7:8])


@pytest.mark.slow
@pytest.mark.parametrize("descriptor", ["cfd", "shape", "photo"])
def test_shapes_rank_alike_under_any_names(run, tmp_path, descriptor):
    folder = write_shapes(tmp_path / "shapes", 1200)
    search = functools.partial(run, descriptor=descriptor, plan="pruned", neighbors=48)
    collection = search(folder, tmp_path / "store")
    assert list((tmp_path / "store").glob("graph-*"))
    nearest = collection.read(lambda snapshot: snapshot.group("nearest").read())["neighbors"]
    assert recall_at_ten(collection.distances.compute(), nearest[:, 1:]) >= 0.95
    assert collection.query(np.asarray(shape(5)), raw=True)["name"].iloc[0] == "kind1/0005.png"

    expected = lists_of(collection)
    names = dict(zip(map("{}.png".format, range(1200, 0, -1)), expected, strict=True))
    (other := tmp_path / "renamed").mkdir()
    for new, old in names.items():
        (folder / old).rename(other / new)
    renamed = lists_of(search(other, tmp_path / "other", chunk=250))
    assert {names[n]: [(names[m], d) for m, d in row] for n, row in renamed.items()} == expected


@pytest.mark.servers
def test_worker_processes_and_a_bucket_give_the_same(
    bucket, dask_processes, pruned, source, monkeypatch
):
    bucket.put("vectors.npy", source.read_bytes())
    remote = dask_processes(dashboard=False)
    remote.add_worker()
    remote.add_worker()
    locations = f"{bucket.url}/vectors.npy", f"{bucket.url}/store"
    collection = dshape.run(*locations, cluster=remote.address, chunk=500, progress=False, **JOB)
    assert lists_of(collection) == lists_of(pruned)
    expected = pruned.query(VECTORS[-1:])
    monkeypatch.setattr(query, "LOADED_ITEMS", 0)
    monkeypatch.delattr("dshape.store.segments.SegmentRows.read")
    assert collection.query(VECTORS[-1:]).equals(expected)
