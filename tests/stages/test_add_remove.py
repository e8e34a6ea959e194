import functools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dshape
from dshape.errors import InputError
from tests.collections import clustered_vectors, computed, lists_of, saved, shape, write_shapes


@pytest.fixture(scope="module")
def add(client):
    return functools.partial(dshape.add, client=client, progress=False)


@pytest.fixture(scope="module")
def remove(client):
    return functools.partial(dshape.remove, client=client, progress=False)


@settings(max_examples=6)
@given(
    plan=st.sampled_from(["stored", "streamed"]),
    changes=st.lists(st.integers(-30, 30).filter(bool), min_size=2, max_size=3),
    chunk=st.integers(30, 70),
)
def test_lists_stay_exact(run, add, remove, tmp_path_factory, plan, changes, chunk):
    folder = tmp_path_factory.mktemp("changes")
    random = np.random.default_rng(chunk)
    vectors = random.integers(12, size=(200, 2))
    live = np.arange(100)
    job = {"descriptor": "vectors", "metric": "l1", "rerank": "none", "neighbors": 20}
    run(saved(folder / "0.npy", vectors[:100]), folder / "store", plan=plan, chunk=chunk, **job)
    used = 100
    for change in changes:
        if change > 0:
            source = saved(folder / f"{used}.npy", vectors[used : used + change])
            collection = add(folder / "store", source, chunk=chunk)
            live, used = np.append(live, np.arange(used, used + change)), used + change
        else:
            gone = random.choice(live, -change, replace=False)
            collection = remove(folder / "store", gone, chunk=chunk)
            live = np.setdiff1d(live, gone)

        matrix = np.abs(vectors[live, None] - vectors[live]).sum(axis=2)
        expected = np.argsort(matrix - np.eye(len(live)), axis=1, kind="stable")[:, :20]
        assert collection.names == list(map(str, live))
        np.testing.assert_array_equal(collection.dataset.neighbors, expected)
        np.testing.assert_array_equal(collection.distances.compute(), matrix)


def test_adding_compares_only_the_new_tiles(run, add, tmp_path):
    vectors = clustered_vectors(105)
    job = {"descriptor": "vectors", "rerank": "none", "plan": "streamed", "neighbors": 5}
    run(saved(tmp_path / "a.npy", vectors[:100]), tmp_path / "store", chunk=25, **job)
    grown = add(tmp_path / "store", saved(tmp_path / "b.npy", vectors[100:]), chunk=25)
    assert computed(grown) == {"describe": 5, "compare": 5 * 100 + 10}


@pytest.fixture
def store(run, tmp_path):
    run(write_shapes(tmp_path / "first", 16), tmp_path / "store", descriptor="cfd")
    return tmp_path / "store"


def test_adding_twice_changes_nothing(add, store, tmp_path):
    more = write_shapes(tmp_path / "more", 4, first=16)
    once = add(store, more)
    expected = once.status()["generation"], lists_of(once)
    for source in (more, write_shapes(tmp_path / "copies", 8, first=12)):
        again = add(store, source)
        assert (again.status()["generation"], lists_of(again)) == expected


def test_another_file_under_a_taken_name_is_refused(run, add, store, tmp_path):
    other = write_shapes(tmp_path / "other", 1)
    shape(99).save(other / "kind0/0000.png")
    expected = lists_of(dshape.open(store))
    with pytest.raises(InputError, match=r"different kind0/0000\.png"):
        add(store, other)
    assert lists_of(run(tmp_path / "first", store)) == expected


def test_additions_and_removals_survive_a_new_descriptor(run, add, remove, store, tmp_path):
    add(store, write_shapes(tmp_path / "more", 4, first=16))
    names = remove(store, ["kind0/0000.png", "kind1/0017.png"]).names
    assert len(names) == 18
    assert run(tmp_path / "first", store, points=256).names == names


def test_a_removed_item_can_come_back(add, remove, store, tmp_path):
    remove(store, "kind0/0000.png")
    assert "kind0/0000.png" in add(store, tmp_path / "first").names


def test_removing_needs_no_source(remove, store, tmp_path):
    (tmp_path / "first").rename(tmp_path / "away")
    assert len(remove(store, "kind0/0000.png")) == 15


def test_removing_an_unknown_name_or_everything_is_refused(remove, store):
    with pytest.raises(InputError, match=r"did you mean kind0/0000\.png"):
        remove(store, ["kind1/0001.png", "kind0/0000.pgn"])
    with pytest.raises(InputError, match="no item would be left"):
        remove(store, dshape.open(store).names)
    assert len(dshape.open(store)) == 16


def test_an_open_collection_follows_a_writer(add, store, tmp_path):
    reader = dshape.open(store)
    add(store, write_shapes(tmp_path / "more", 4, first=16))
    assert len(reader.query(tmp_path / "more/kind0/0016.png", k=50)) == 20
