"""Running again: what is kept, what is noticed, and what is refused."""

import os
import shutil

import numpy as np
import pytest

import dshape
from dshape.errors import DamagedStore, InputError
from tests.collections import (
    chunk_files,
    clustered_vectors,
    computed,
    lists_of,
    saved,
    shape,
    write_shapes,
)

PAPER = {"descriptor": "cfd", "rerank": "distopt", "class_size": 6}


@pytest.fixture
def folder(tmp_path):
    return write_shapes(tmp_path / "shapes", 24)


@pytest.fixture
def store(tmp_path):
    return tmp_path / "store"


def test_the_same_command_computes_nothing(run, folder, store):
    first = run(folder, store, **PAPER).status()
    again = run(folder, store)
    assert set(computed(again).values()) == {0}
    assert again.status()["job"] == first["job"]
    assert again.status()["generation"] == 1


@pytest.mark.parametrize(
    ("change", "redone"),
    [
        ({"class_size": 5}, {"rerank"}),
        ({"mirror": False}, {"compare", "rank", "rerank"}),
        ({"points": 256}, {"describe", "compare", "rank", "rerank"}),
    ],
)
def test_a_changed_setting_redoes_only_its_stages(run, folder, store, tmp_path, change, redone):
    run(folder, store, **PAPER)
    changed = run(folder, store, **change)
    assert {stage for stage, units in computed(changed).items() if units} == redone
    fresh = run(folder, tmp_path / "fresh", **PAPER | change)
    assert lists_of(changed) == lists_of(fresh)
    assert len(list(store.iterdir())) == len(list((tmp_path / "fresh").iterdir()))


def test_new_and_changed_files_are_noticed(run, folder, store):
    before = run(folder, store, **PAPER).dataset.id.to_series()
    shape(1).save(folder / "kind0/0000.png")
    shape(2).save(folder / "a-new-one.png")

    after = run(folder, store)

    assert computed(after)["describe"] == 2
    assert lists_of(after)["kind0/0000.png"][1] == ("kind1/0001.png", 0)
    assert lists_of(after)["a-new-one.png"][1] == ("kind2/0002.png", 0)
    ids = after.dataset.id.to_series()
    assert ids[before.index].tolist() == before.tolist()
    assert ids["a-new-one.png"] == 24


def test_a_touched_file_is_not_compared_again(run, folder, store):
    run(folder, store, **PAPER)
    os.utime(folder / "kind0/0000.png", (1, 1))
    assert computed(run(folder, store)) == {"describe": 1, "compare": 0, "rank": 0, "rerank": 0}


def test_vanished_files_need_replace(run, folder, store):
    run(folder, store, **PAPER)
    (folder / "kind1/0005.png").unlink()
    with pytest.raises(InputError, match=r"kind1/0005\.png.*--replace"):
        run(folder, store)
    assert len(dshape.open(store)) == 24
    assert len(run(folder, store, replace=True)) == 23


def test_another_source_needs_replace(run, folder, store, tmp_path):
    run(folder, store, **PAPER)
    other = write_shapes(tmp_path / "other", 5, first=100)
    with pytest.raises(InputError, match="--replace"):
        run(other, store)
    assert lists_of(run(other, store, replace=True)) == lists_of(
        run(other, tmp_path / "b", **PAPER)
    )


def test_a_folder_that_is_no_store_is_left_alone(run, folder):
    before = sorted(folder.rglob("*"))
    with pytest.raises(InputError, match="not a dshape store"):
        run(folder, folder / "kind0")
    assert sorted(folder.rglob("*")) == before


def test_a_bad_source_makes_no_store(run, store, tmp_path):
    with pytest.raises(InputError, match="nowhere"):
        run(tmp_path / "nowhere", store)
    with pytest.raises(InputError, match="no dshape store"):
        dshape.open(store)
    assert not store.exists()


def test_a_store_inside_its_source(run, folder):
    assert len(run(folder, folder / "store.zarr", **PAPER)) == 24
    assert run(folder, folder / "store.zarr").status()["skipped"] == []


def test_a_damaged_chunk_is_an_error_and_then_is_repaired(run, folder, store):
    expected = lists_of(run(folder, store, **PAPER))
    (chunk,) = (p for p in chunk_files(store) if "reranked" in str(p) and "distances" in str(p))
    chunk.unlink()
    with pytest.raises(DamagedStore, match="dshape run"):
        lists_of(dshape.open(store))
    with pytest.raises(ValueError, match="missing"):
        dshape.open(store).dataset.distances.compute()
    assert lists_of(run(folder, store)) == expected


def test_a_copied_store_opens_without_its_source(run, folder, store, tmp_path):
    expected = run(folder, store, **PAPER).query(folder / "kind0/0000.png").name.tolist()
    shutil.move(folder, tmp_path / "moved")
    shutil.move(store, tmp_path / "elsewhere")
    found = dshape.open(tmp_path / "elsewhere").query(tmp_path / "moved/kind0/0000.png")
    assert found.name.tolist() == expected


def test_a_source_reached_through_a_link_is_the_same_source(run, folder, store, tmp_path):
    run(folder, store, **PAPER)
    (tmp_path / "link").symlink_to(folder)
    assert set(computed(run(tmp_path / "link", store)).values()) == {0}


def test_a_source_overwritten_whole_gets_new_statistics(run, store, tmp_path):
    run(saved(tmp_path / "a.npy", clustered_vectors(20)), store, descriptor="vectors")
    source = saved(tmp_path / "a.npy", clustered_vectors(20, seed=1, dimensions=9))
    fresh = run(source, tmp_path / "fresh", descriptor="vectors")
    assert lists_of(run(source, store)) == lists_of(fresh)


def test_another_source_does_not_inherit_the_names_file(run, store, tmp_path):
    (tmp_path / "names.txt").write_text("a\nb\nc\n")
    first, second = (saved(tmp_path / f"{n}.npy", clustered_vectors(3, seed=n)) for n in (0, 1))
    run(first, store, descriptor="vectors", names=tmp_path / "names.txt")
    assert run(first, store).names == ["a", "b", "c"]
    assert run(second, store, replace=True).names == ["0", "1", "2"]


def test_a_refused_plan_is_not_remembered(run, store, tmp_path):
    source = saved(tmp_path / "matrix.npy", 1 - np.eye(4))
    run(source, store, descriptor="precomputed")
    with pytest.raises(InputError, match="no signature"):
        run(source, store, plan="pruned")
    assert len(run(source, store)) == 4


def test_a_damaged_store_with_a_changed_source_names_the_way_out(run, folder, store):
    run(folder, store, **PAPER)
    next(store.glob("items-*/name/c/0")).unlink()
    shape(2).save(folder / "a-new-one.png")
    with pytest.raises(DamagedStore, match="--replace"):
        run(folder, store)
    assert len(run(folder, store, replace=True)) == 25
