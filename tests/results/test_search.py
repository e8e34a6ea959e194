import io

import numpy as np
import pandas
import pytest

import dshape
from dshape.results import placing
from tests.collections import chunk_files, clustered_vectors, lists_of, saved, shape


def test_a_stored_name_gives_its_stored_list(collection):
    found = collection.query("kind1/0005.png", k=7)
    assert (
        list(zip(found.name, found.distance, strict=True))
        == lists_of(collection)["kind1/0005.png"][:7]
    )
    assert found["rank"].tolist() == [1, 2, 3, 4, 5, 6, 7]


@pytest.mark.parametrize("raw", [False, True])
def test_a_members_own_file_finds_it_first(collection, shapes, raw):
    found = collection.query(shapes / "kind2/0006.png", raw=raw)
    assert (found.name[0], found.distance[0]) == ("kind2/0006.png", 0)
    assert found.distance.is_monotonic_increasing


def test_outside_images_get_their_kinds_vote_and_change_nothing(collection, tmp_path):
    files = {path: path.stat().st_mtime_ns for path in chunk_files(tmp_path / collection.location)}
    found = collection.query([np.asarray(shape(number)) for number in range(100, 108)], k=5)
    assert found.groupby("query").vote.first().tolist() == [f"kind{n % 4}" for n in range(8)]
    assert files == {path: path.stat().st_mtime_ns for path in files}


def test_names_files_and_folders_can_be_mixed(collection, shapes):
    found = collection.query(["kind0/0000.png", shapes / "kind3", "kind1/0001.png"], k=1)
    assert found.name.tolist() == [
        "kind0/0000.png",
        *(f"kind3/{number:04}.png" for number in range(3, 48, 4)),
        "kind1/0001.png",
    ]


@pytest.mark.parametrize("plan", ["stored", "streamed"])
def test_vectors_past_the_end_of_the_lists(run, tmp_path, plan):
    vectors = clustered_vectors(62)
    source = saved(tmp_path / "vectors.npy", vectors[2:])
    job = {"descriptor": "vectors", "rerank": "none", "neighbors": 5, "plan": plan}
    collection = run(source, tmp_path / "store", **job)
    order = np.linalg.norm(vectors[:3, None] - vectors[2:], axis=2).argsort(axis=1)

    assert collection.query(vectors[:2], k=99).name.tolist() == list(map(str, order[:2].ravel()))
    assert collection.query("0", k=30).name.tolist() == list(map(str, order[2, :30]))
    with pytest.raises(dshape.InputError, match="3 numbers"):
        collection.query([1.0, 2.0, 3.0])


def test_threads_and_blocks_leave_a_querys_answer_alone(run, tmp_path, monkeypatch):
    vectors, outside = np.split(clustered_vectors(420).round(), [400])  # Many distances tie.
    source = saved(tmp_path / "vectors.npy", vectors)
    collection = run(source, tmp_path / "store", descriptor="vectors", rerank="none")
    expected = collection.query(outside)
    for name, value in {"BLOCK_CELLS": 140, "THREAD_SECONDS": 1e-12, "CPU_COUNT": 5}.items():
        monkeypatch.setattr(placing, name, value)

    assert collection.query(outside).equals(expected)
    assert collection.query(list(outside)).equals(expected)
    assert collection.query(outside[:0]).empty


def test_other_libraries_arrays_are_read_for_their_values(run, tmp_path):
    table = pandas.DataFrame(clustered_vectors(30), columns=list("abcdef"))
    table.to_csv(tmp_path / "vectors.csv", index=False)
    collection = run(tmp_path / "vectors.csv", tmp_path / "store", descriptor="vectors")
    two, names = table[7:9], collection.dataset.name

    def nearest(query):
        return collection.query(query, k=1).name.tolist()

    untitled, backwards = pandas.DataFrame(two.to_numpy()), two.iloc[:, ::-1]
    rows = [row for _, row in backwards.iterrows()]
    for query in (two, untitled, backwards, two.astype("Float64"), rows, names[7:9]):
        assert nearest(query) == ["7", "8"]
    assert nearest(rows[0]) == nearest(names[7]) == nearest(tuple(two.iloc[0])) == ["7"]
    assert len(dshape.describe(untitled, "vectors")) == 2
    for query in (two.assign(a="x"), two.assign(f="x"), [1, [2, 3]], np.ones(6, complex)):
        with pytest.raises(dshape.InputError, match="numbers"):
            nearest(query)


def test_outlines_come_stacked_or_as_opencv_gives_them(collection):
    outlines = (100 * collection.dataset.outline[:2]).round()
    expected = collection.query(list(outlines.to_numpy()))
    contours = outlines.to_numpy().astype(np.int32)[:, :, None]

    assert expected["query"].unique().tolist() == ["0", "1"]
    for query in (outlines, contours, tuple(contours)):
        assert collection.query(query).equals(expected)
    assert collection.query(contours[0]).equals(expected[:10])


def test_an_open_file_is_a_query(collection, shapes):
    with (shapes / "kind2/0006.png").open("rb") as file:
        assert collection.query(file).name[0] == "kind2/0006.png"
    shape(6).save(written := io.BytesIO(), "PNG")
    assert collection.query(written).name[0] == "kind2/0006.png"


@pytest.mark.parametrize("k", [0, 2.0, None])
def test_k_is_a_count(collection, k):
    with pytest.raises(dshape.InputError, match="whole number"):
        collection.query("kind2/0006.png", k)


def test_a_row_of_distances_is_a_query_of_a_matrix(run, tmp_path):
    matrix = dshape.pairwise(dshape.describe(clustered_vectors(31), "vectors"))
    source = saved(tmp_path / "matrix.npy", matrix[:30, :30])
    collection = run(source, tmp_path / "store", descriptor="precomputed")
    found = collection.query(matrix[30, :30], raw=True)
    assert found.name.tolist() == list(map(str, matrix[30, :30].argsort()[:10]))
    assert collection.query(matrix[4, :30] - 1e-4, raw=True).distance[0] == 0
    with pytest.raises(dshape.InputError, match="cannot be negative"):
        collection.query(matrix[30, :30] - 3)


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("nothing.png", "neither a file nor an item"),
        (np.zeros((5, 5)), "cannot use 0"),
        (io.StringIO("text"), '"rb"'),
        (np.ones((3, 9, 2), np.uint16), "one image or many outlines"),
        (1e200 * np.eye(3, 2), "below 1e15"),
    ],
)
def test_a_bad_query_is_named(collection, query, message):
    with pytest.raises(dshape.InputError, match=message):
        collection.query(query)
