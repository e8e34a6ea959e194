"""Stores that releases have written open whole, answer as they did, and can still be changed.

If one of these fails, the format or the meaning of a setting has changed: raise `FORMAT` and
migrate. Never make an archive again.
"""

import json
import tarfile
from pathlib import Path

import pytest

import dshape
from dshape.store.group import Group
from dshape.store.manifest import FORMAT
from dshape.store.store import Store
from tests.collections import computed, lists_of

pytestmark = [
    pytest.mark.parametrize("name", ["defaults", "paper", "views", "pruned"]),
    pytest.mark.parametrize("version", range(1, FORMAT + 1)),
]


@pytest.fixture
def folder(version, tmp_path):
    with tarfile.open(Path(__file__).with_name("released") / f"format-{version}.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path


def test_it_opens_whole_and_answers_as_it_did(folder, name):
    collection = dshape.open(folder / f"{name}.zarr")
    expected = json.loads((folder / f"{name}.json").read_text())
    query, member = (folder / f"{kind}.{_extension(name)}" for kind in ("query", "member"))

    assert collection.names == expected["names"]
    assert collection.dataset.load().sizes["name"] == len(expected["names"])
    groups = collection.status()["groups"].values()
    assert all(Group(Store(collection.location), group).intact() for group in groups)
    lists = json.loads(json.dumps(lists_of(collection)))
    assert {item: lists[item] for item in expected["lists"]} == expected["lists"]

    scores = collection.evaluate({item: place % 3 for place, item in enumerate(expected["names"])})
    assert scores["reranked"]["map"] == pytest.approx(expected["map"], abs=0.01)

    # Another processor or Pillow may round a query's features differently.
    found = collection.query(query, k=len(expected["names"])).set_index("name").distance
    assert found.index[0] == next(iter(expected["query"]))
    assert found[list(expected["query"])].to_dict() == pytest.approx(expected["query"], rel=0.05)
    itself, nearest = collection.query(member, k=2, raw=True).itertuples()
    assert itself.name in ("kind1/0001.png", "1")
    assert itself.distance <= 0.05 * nearest.distance


def test_it_grows_and_shrinks_without_its_sources(folder, name, client):
    store, options = folder / f"{name}.zarr", {"client": client, "progress": False}
    before = dshape.open(store)
    names, statistics = before.names, before.status()["groups"]["statistics"]

    grown = dshape.add(store, folder / f"query.{_extension(name)}", **options)

    assert computed(grown)["describe"] == 1
    assert (grown.names[:-1], grown.status()["groups"]["statistics"]) == (names, statistics)
    assert dshape.remove(store, grown.names[-1], **options).names == names


def _extension(name):
    return "npy" if name == "pruned" else "png"
