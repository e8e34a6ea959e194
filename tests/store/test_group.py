import os

import numpy as np
import pytest
import xarray

from dshape.errors import DamagedStore, InputError
from dshape.store.group import Group
from dshape.store.lock import is_locked, writer_lock
from dshape.store.manifest import read_manifest
from dshape.store.store import Store

ZEROS = {"distances": np.zeros((4, 3), np.float32)}


@pytest.fixture
def group(tmp_path):
    group = Group.resume(Store(str(tmp_path)), "lists", rows=8, chunk=4)
    for rows in group.chunks:
        group.write(ZEROS, rows)
    return group


def flip(path):
    content = bytearray(path.read_bytes())
    content[5] ^= 1
    path.write_bytes(content)


@pytest.mark.parametrize(
    "damage",
    [
        lambda path: path.unlink(),
        lambda path: path.write_bytes(path.read_bytes()[:20]),
        lambda path: path.write_bytes(b""),
        flip,
    ],
)
def test_damage_never_reads_as_zeros(group, tmp_path, damage):
    damage(tmp_path / "lists/distances/c/1/0")
    assert [group.intact(rows) for rows in group.chunks] == [True, False]
    with pytest.raises(DamagedStore, match="lists"):
        group.read()
    group.write(ZEROS, slice(4, 8))
    assert group.intact()


def test_a_file_that_is_busy_for_a_moment_is_waited_for(group, monkeypatch):
    def busy_twice(path, target):
        if refusals:
            raise refusals.pop()
        os.replace(path, target)  # noqa: PTH105

    refusals = [PermissionError(), PermissionError()]
    monkeypatch.setattr("pathlib.Path.replace", busy_twice)
    group.write({"distances": np.ones((4, 3), np.float32)}, slice(0, 4))
    assert (refusals, group.read()["distances"].sum()) == ([], 12)


def test_a_begun_group_keeps_its_chunks(group):
    assert Group.resume(group.store, "lists", rows=8, chunk=3).chunk == 4


def test_any_arrays_can_be_saved(tmp_path):
    arrays = {
        "scalar": np.array(3.5),
        "empty": np.zeros((0, 2)),
        "no_columns": np.zeros((3, 0), np.int32),
        "name": np.array(["é", "", "a b"], np.dtypes.StringDType()),
    }
    Group(Store(str(tmp_path)), "mixed").save(arrays)
    np.testing.assert_equal(Group(Store(str(tmp_path)), "mixed").read(), arrays)


def test_plain_xarray_opens_every_group_of_a_generation(collection):
    groups = collection.status()["groups"]
    opened = {
        role: xarray.open_zarr(collection.location, group=name, consolidated=False).load()
        for role, name in groups.items()
    }
    assert opened["items"].name.to_numpy().tolist() == collection.names
    assert opened["reranked"].neighbors.dims == ("item", "rank")


def test_a_later_format_is_refused(tmp_path):
    store = Store(str(tmp_path))
    store.set_attributes("", {"dshape": {"format": 99}})
    with pytest.raises(InputError, match="upgrade"):
        read_manifest(store)


def test_a_second_writer_is_refused(tmp_path):
    with writer_lock(str(tmp_path)):
        assert is_locked(str(tmp_path))
        with pytest.raises(InputError, match="another run"), writer_lock(str(tmp_path)):
            pass
    assert not is_locked(str(tmp_path))
