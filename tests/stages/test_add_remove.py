import functools
import json

import numpy as np
import pandas
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dshape
from dshape.errors import InputError
from dshape.results.snapshot import existing_manifest
from dshape.stages import amend
from tests.collections import (
    clustered_vectors,
    computed,
    exact_order,
    lists_of,
    saved,
    shape,
    write_shapes,
)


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
        expected = exact_order(vectors[live], matrix)[:, :20]
        assert collection.names == list(map(str, live))
        np.testing.assert_array_equal(collection.dataset.neighbors, expected)
        np.testing.assert_array_equal(collection.distances.compute(), matrix)


def test_adding_compares_only_the_new_tiles(run, add, tmp_path):
    vectors = clustered_vectors(105)
    job = {"descriptor": "vectors", "rerank": "none", "plan": "streamed", "neighbors": 5}
    run(saved(tmp_path / "a.npy", vectors[:100]), tmp_path / "store", chunk=25, **job)
    grown = add(tmp_path / "store", saved(tmp_path / "b.npy", vectors[100:]), chunk=25)
    assert computed(grown) == {"describe": 5, "compare": 5 * 100 + 10}


def test_refining_only_what_is_new(run, add, remove, tmp_path, monkeypatch):
    monkeypatch.setattr(amend, "LEAST_ITEMS", 10)
    monkeypatch.setattr(amend, "MOST_CHANGED", 0.1)
    monkeypatch.setattr(amend, "ROWS_AT_ONCE", 32)
    first, store = write_shapes(tmp_path / "first", 100), tmp_path / "store"
    run(first, store, rerank="none", neighbors=20)
    grown = add(store, write_shapes(tmp_path / "more", 4, first=100))
    assert computed(grown)["refine"] == 4 * 4
    amended = remove(store, ["kind0/0000.png", "kind1/0001.png", "kind2/0102.png"])
    assert computed(amended)["refine"] == 0

    ranking = amended.read(lambda snapshot: snapshot.ranking)
    neighbors, distances = ranking.lists.values()
    assert all(len(set(row)) == 20 for row in neighbors.tolist())
    assert (np.diff(distances) >= 0).all()
    own = np.arange(101).repeat(20)
    np.testing.assert_array_equal(distances.ravel(), ranking.distance(own, neighbors.ravel()))
    lists = lists_of(amended)
    assert lists_of(run(first, store)) == lists

    write_shapes(tmp_path / "first", 4, first=100)
    for name in ("kind0/0000.png", "kind1/0001.png", "kind2/0102.png"):
        (first / name).unlink()
    fresh = lists_of(run(first, tmp_path / "fresh", rerank="none", neighbors=20))
    shared = [len(dict(row[:10]).keys() & dict(fresh[name][:10])) for name, row in lists.items()]
    assert np.mean(shared) > 9.5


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


def test_a_file_is_one_item_by_whichever_folder_it_is_added(run, add, store, tmp_path):
    first, names = tmp_path / "first", dshape.open(store).names
    (tmp_path / "link").symlink_to(first)
    for part in ("first/kind1", "first/kind1/0001.png", "first/*/000*.png", "link/kind2"):
        assert add(store, tmp_path / part).names == names

    write_shapes(first, 1, first=16)
    assert add(store, first / "kind0/0016.png").names == [*names, "kind0/0016.png"]
    assert run(first, store).names == [*names, "kind0/0016.png"]

    write_shapes(tmp_path / "more", 1, first=17)
    assert add(store, tmp_path / "[fm]*/*/*.png").names[17:] == ["more/kind1/0017.png"]
    assert len(add(store, tmp_path / "more")) == 18


def test_a_folder_above_the_source_leaves_it_its_files(run, add, tmp_path):
    inner, store = write_shapes(tmp_path / "all/inner", 4), tmp_path / "store"
    names = run(inner, store, descriptor="cfd").names
    write_shapes(inner, 5)  # Four are written anew, as they were.
    write_shapes(tmp_path / "all/other", 1, first=5)
    names += ["kind0/0004.png", "other/kind1/0005.png"]

    assert add(store, tmp_path / "all").names == names
    assert add(store, inner / "kind0").names == run(inner, store).names == names


def test_a_grown_table_keeps_its_removals_and_its_numbers(run, add, remove, tmp_path):
    vectors, store = clustered_vectors(31), tmp_path / "store"
    source = saved(tmp_path / "a.npy", vectors[:20])
    run(source, store, descriptor="vectors")
    add(store, saved(tmp_path / "b.npy", vectors[20:25]))
    remove(store, [3, 24])
    add(store, saved(source, vectors[np.r_[:20, 25:28]]))

    dataset = run(saved(source, vectors[np.r_[:20, 25:31]]), store).dataset

    numbers = dataset.name.to_numpy().astype(int)
    assert sorted(numbers) == [n for n in range(31) if n not in (3, 24)]
    np.testing.assert_array_equal(dataset["vectors.vector"], vectors[numbers])
    assert run(source, store).names == dataset.name.to_numpy().tolist()


def test_an_edited_table_is_not_added_again(run, add, tmp_path):
    vectors, store = clustered_vectors(24), tmp_path / "store"
    source = saved(tmp_path / "a.npy", vectors[:20])
    run(source, store, descriptor="vectors")
    vectors[5, 0] += 1
    with pytest.raises(InputError, match="some of its rows have changed"):
        add(store, saved(source, vectors))


def test_a_touched_or_lengthened_table_adds_only_its_new_rows(run, add, tmp_path):
    vectors, store = clustered_vectors(30), tmp_path / "store"
    source = saved(tmp_path / "a.npy", vectors[:20])
    run(source, store, descriptor="vectors")
    assert len(add(store, saved(source, vectors[:24]))) == len(run(source, store)) == 24
    for stop in (26, 26, 30, 30):
        collection = add(store, saved(tmp_path / "b.npy", vectors[24:stop]))
        np.testing.assert_array_equal(collection.dataset["vectors.vector"], vectors[:stop])
        assert collection.names == list(map(str, range(stop)))


@pytest.mark.parametrize("row", [3, 19])
def test_a_removed_row_number_does_not_keep_another_row_out(run, remove, tmp_path, row):
    vectors, store = clustered_vectors(21), tmp_path / "store"
    source = saved(tmp_path / "a.npy", vectors[:20])
    run(source, store, descriptor="vectors")
    remove(store, row)
    assert len(run(source, store)) == 19

    saved(source, left := np.delete(vectors, row, axis=0))
    with pytest.raises(InputError, match=r"removed rows.*--replace"):
        run(source, store)
    np.testing.assert_array_equal(run(source, store, replace=True).dataset["vectors.vector"], left)


def test_spare_places_never_become_part_of_longer_lists(run, add, tmp_path):
    vectors, store = clustered_vectors(50), tmp_path / "store"
    source = saved(tmp_path / "a.npy", vectors[:40])
    run(source, store, descriptor="vectors", rerank="none", plan="streamed", neighbors=40)
    add(store, saved(tmp_path / "b.npy", vectors[40:]))
    lists = run(source, store, neighbors=60).dataset.neighbors.to_numpy()
    assert (np.sort(lists) == np.arange(50)).all()


def test_one_added_row_takes_the_room_of_one(run, add, tmp_path):
    vectors, store = clustered_vectors(21), tmp_path / "store"
    run(saved(tmp_path / "a.npy", vectors[:20]), store, descriptor="vectors")
    add(store, saved(tmp_path / "b.npy", vectors[20:]))
    assert (
        sum(path.stat().st_size for path in store.glob("features-*/*/c/0/0")) < 2 * vectors.nbytes
    )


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


def test_a_file_added_from_the_main_source_is_watched_like_the_rest(
    run, add, remove, store, tmp_path
):
    folder = tmp_path / "first"
    remove(store, ["kind0/0000.png", "kind1/0001.png"])
    add(store, write_shapes(folder, 2, first=16))
    remove(store, "kind1/0001.png")
    shape(2).save(folder / "kind0/0000.png")
    shape(3).save(folder / "kind0/0016.png")

    lists = lists_of(run(folder, store))

    assert lists["kind0/0000.png"][1] == ("kind2/0002.png", 0)
    assert lists["kind0/0016.png"][1] == ("kind3/0003.png", 0)
    assert "kind1/0001.png" not in lists
    add(store, write_shapes(folder, 1, first=18))
    (folder / "kind2/0018.png").unlink()
    with pytest.raises(InputError, match=r"kind2/0018\.png.*--replace"):
        run(folder, store)


def test_a_removed_file_stays_out_when_it_gains_pages(run, remove, store, tmp_path):
    def write_pages(count):
        first, *rest = map(shape, range(20, 20 + count))
        first.save(tmp_path / "first/stack.tif", save_all=True, append_images=rest)

    write_pages(2)
    assert len(run(tmp_path / "first", store)) == 18
    remove(store, "stack.tif")
    write_pages(3)
    assert len(run(tmp_path / "first", store)) == 16


def test_removing_takes_names_as_they_are_typed(run, remove, tmp_path):
    (tmp_path / "names.txt").write_text("x\nx#2\ncaf\u00e9\n7\ny\n", "utf-8")
    source, store = saved(tmp_path / "a.npy", clustered_vectors(5)), tmp_path / "store"
    run(source, store, descriptor="vectors", names=tmp_path / "names.txt")
    assert remove(store, ["x", "cafe\u0301"]).names == ["x#2", "7", "y"]
    assert remove(store, 7).names == ["x#2", "y"]
    assert remove(store, dshape.open(store).dataset.name[:1]).names == ["y"]


def test_vectors_of_another_length_are_refused(run, add, tmp_path):
    source, store = saved(tmp_path / "a.npy", clustered_vectors(20)), tmp_path / "store"
    run(source, store, descriptor="vectors")
    with pytest.raises(InputError, match=r"b\.npy has 4 numbers.*a\.npy has 6"):
        add(store, saved(tmp_path / "b.npy", clustered_vectors(5, dimensions=4)))
    assert len(run(source, store)) == 20


def test_added_rows_never_take_a_held_number(run, add, tmp_path):
    vectors, store = clustered_vectors(23), tmp_path / "store"
    run(saved(tmp_path / "a.npy", vectors[:20]), store, descriptor="vectors")
    add(store, saved(tmp_path / "b.npy", vectors[20:21]))
    run(saved(tmp_path / "a.npy", vectors[:19]), store, replace=True)
    assert add(store, saved(tmp_path / "c.npy", vectors[21:])).names[-3:] == ["20", "21", "22"]


def test_queries_from_a_generator_outlast_a_writer(add, store, tmp_path):
    reader = dshape.open(store)
    assert len(reader.names) == 16
    add(store, write_shapes(tmp_path / "more", 4, first=16))
    assert len(reader.query((tmp_path / "more").glob("*/*.png"), k=1)) == 4


def test_status_outlasts_a_writer(add, cli, store, tmp_path, monkeypatch):
    def published_meanwhile(opened):
        manifest = existing_manifest(opened)
        monkeypatch.undo()
        add(store, write_shapes(tmp_path / "more", 4, first=16))
        return manifest

    monkeypatch.setattr("dshape.results.status.existing_manifest", published_meanwhile)
    assert json.loads(cli("status", store, "--json").out)["items"] == 20


def test_a_damaged_listing_of_an_addition_is_repaired(run, add, remove, store, tmp_path):
    before = set(store.glob("entries-*"))
    expected = lists_of(add(store, write_shapes(tmp_path / "more", 4, first=16)))
    (listing,) = set(store.glob("entries-*")) - before
    (listing / "name/c/0").unlink()
    assert lists_of(run(tmp_path / "first", store)) == expected

    (listing / "name/c/0").unlink()
    assert set(expected) - set(remove(store, "kind0/0016.png").names) == {"kind0/0016.png"}


def test_an_overwritten_table_never_stands_in_for_its_old_rows(run, add, remove, tmp_path):
    vectors, store = clustered_vectors(24), tmp_path / "store"
    source = saved(tmp_path / "a.npy", vectors[:20])
    run(source, store, descriptor="vectors")
    before = set(store.glob("features-*"))
    add(store, saved(tmp_path / "batch.npy", vectors[20:22]))
    (features,) = set(store.glob("features-*")) - before
    add(store, saved(tmp_path / "batch.npy", vectors[22:]))
    np.testing.assert_array_equal(run(source, store, speck=0.1).dataset["vectors.vector"], vectors)

    next(features.glob("*/c/0/0")).unlink()
    with pytest.raises(InputError, match=r"batch\.npy .* has changed.*dshape remove"):
        run(source, store)
    left = remove(store, [20, 21]).dataset["vectors.vector"]
    np.testing.assert_array_equal(left, np.delete(vectors, [20, 21], axis=0))


def test_a_new_descriptor_names_the_added_source_that_it_misses(run, add, remove, store, tmp_path):
    add(store, write_shapes(tmp_path / "more", 1, first=16))
    (tmp_path / "more").rename(tmp_path / "away")
    with pytest.raises(InputError, match=r"items from .*more .*dshape remove"):
        run(tmp_path / "first", store, points=256)
    remove(store, "kind0/0016.png")
    assert len(run(tmp_path / "first", store, points=256)) == 16


def test_rows_may_be_named_by_integers(run, tmp_path):
    vectors = clustered_vectors(12)
    collection = run(saved(tmp_path / "a.npy", vectors), tmp_path / "store", descriptor="vectors")
    assert collection.evaluate({row: row % 2 for row in range(12)})["labelled"] == 12
    assert collection.query(list(vectors[3]), k=1, raw=True).name.tolist() == ["3"]
    assert collection.evaluate({1: "cat", 2: "cat", "7.jpg": "cat"})["unmatched"] == ["7.jpg"]
    with pytest.raises(InputError, match="as text"):
        collection.query(3)
    with pytest.raises(InputError, match="from names to classes"):
        collection.evaluate([0, 1] * 6)


def test_titled_columns_are_matched_by_their_titles(run, add, tmp_path):
    def sheet(name, rows, titles):
        table = pandas.DataFrame(vectors[rows], columns=["length", "width", "area"])
        table.rename(columns=titles)[list(titles.values())].to_csv(tmp_path / name, index=False)
        return tmp_path / name

    vectors, store = clustered_vectors(14, dimensions=3), tmp_path / "store"
    same = {title: title for title in ("length", "width", "area")}
    turned = dict(reversed(same.items()))
    run(sheet("a.csv", slice(12), same), store, descriptor="vectors")
    grown = add(store, sheet("b.csv", slice(12, 14), turned))

    np.testing.assert_array_equal(grown.dataset["vectors.vector"], vectors)
    for query in (sheet("query.csv", slice(3, 4), turned), vectors[3]):
        assert grown.query(query, k=1, raw=True).iloc[0, 2:].tolist() == ["3", 0]
    again = run(sheet("a.csv", slice(12), turned), store)
    np.testing.assert_array_equal(again.dataset["vectors.vector"], vectors)
    with pytest.raises(InputError, match=r"another order .* 'breadth'"):
        again.query(sheet("query.csv", slice(1), turned | {"width": "breadth"}))


def test_added_rows_keep_their_columns_whatever_becomes_of_the_source(run, add, tmp_path):
    vectors, store = clustered_vectors(14, dimensions=2), tmp_path / "store"
    source = saved(tmp_path / "a.npy", vectors[:12])
    run(source, store, descriptor="vectors", columns=["x", "y"])
    pandas.DataFrame(vectors[12:, ::-1], columns=["y", "x"]).to_csv(tmp_path / "b.csv", index=False)
    add(store, tmp_path / "b.csv")
    np.testing.assert_array_equal(run(source, store).dataset["vectors.vector"], vectors)

    with pytest.raises(InputError, match="columns must be the titles"):
        run(tmp_path / "b.csv", store, replace=True, columns=["x"])
    replaced = run(tmp_path / "b.csv", store, replace=True)
    np.testing.assert_array_equal(replaced.dataset["vectors.vector"], vectors[12:, ::-1])
