import numpy as np
import pandas
import pytest
import zarr

import dshape
from dshape.results import writing
from tests.collections import clustered_vectors, lists_of, saved

ITEMS, LISTED = 90, 80
NAMES = [
    "=1+1.png",
    "-2.png",
    "@a.png",
    'a, "b".png',
    "été.png",
    *(f"{n}.png" for n in range(ITEMS - 5)),
]
VECTORS = np.vstack([clustered_vectors(ITEMS - 2), np.full((1, 6), 9), np.full((1, 6), -20)])
MATRIX = np.linalg.norm(VECTORS[:, None] - VECTORS, axis=2)
ARRAY_READERS = {
    "npy": np.load,
    "zarr": zarr.load,
    "txt": np.loadtxt,
    "CSV": lambda path: np.loadtxt(path, delimiter=","),
}


@pytest.fixture(scope="module")
def named(run, tmp_path_factory):
    folder = tmp_path_factory.mktemp("named")
    (folder / "names.txt").write_text("\n".join(NAMES), "utf-8")
    settings = {"descriptor": "vectors", "names": str(folder / "names.txt"), "neighbors": LISTED}
    return run(saved(folder / "v.npy", VECTORS), folder / "store", **settings)


@pytest.fixture
def exported(named, tmp_path):
    def export(what, name, **settings):
        named.export(what, tmp_path / name, **settings)
        return tmp_path / name

    return export


@pytest.mark.parametrize("suffix", ARRAY_READERS)
def test_raw_arrays_in_every_format(exported, suffix):
    read = ARRAY_READERS[suffix]
    assert read(exported("distances", f"d.{suffix}", raw=True)) == pytest.approx(MATRIX, abs=1e-4)
    for k, columns in ((None, LISTED), (3, 3), (LISTED + 5, LISTED + 5), (999, ITEMS)):
        ranks = read(exported("ranks", f"r.{suffix}", k=k, raw=True))
        assert (ranks == MATRIX.argsort(axis=1)[:, :columns]).all()


def test_reranked_ranks_go_on_past_the_lists(named, exported):
    ranks = np.load(exported("ranks", "r.npy", k=ITEMS))
    assert (np.sort(ranks, axis=1) == np.arange(ITEMS)).all()
    stored = [[name for name, _ in row] for row in lists_of(named).values()]
    assert np.array(NAMES)[ranks[:, :LISTED]].tolist() == stored
    assert (ranks != MATRIX.argsort(axis=1)).any()


@pytest.mark.parametrize("raw", [True, False])
def test_neighbors(named, exported, raw):
    table = pandas.read_parquet(exported("neighbors", "n.parquet", raw=raw))
    rows = lists_of(named, raw).items()
    expected = [(name, rank, *row[rank]) for name, row in rows for rank in range(1, 11)]
    assert list(table.itertuples(index=False, name=None)) == expected
    deep = pandas.read_parquet(exported("neighbors", "n.parquet", k=999, raw=raw))
    assert len(deep) == ITEMS * (ITEMS - 1)
    assert deep.groupby("name").distance.is_monotonic_increasing.all()


def test_clusters(named, exported):
    table = pandas.read_parquet(exported("clusters", "c.parquet"))
    ours, stored = table.cluster.to_numpy(), named.dataset.clusters.values
    assert table.name.tolist() == NAMES
    assert ((ours[:, None] == ours) == (stored[:, None] == stored)).all()
    assert (table["size"] == np.bincount(ours)[ours]).all()


def test_outliers(exported):
    table = pandas.read_parquet(exported("outliers", "o.parquet", k=2))
    means = np.sort(MATRIX, axis=1)[:, 1:6].mean(axis=1)
    assert table.name.tolist() == [NAMES[-1], NAMES[-2]]
    assert table.isolation.tolist() == pytest.approx(means[[-1, -2]] / np.median(means), rel=1e-4)
    assert table.nearest[0] == NAMES[MATRIX[-1].argsort()[1]]
    assert len(pandas.read_csv(exported("outliers", "o.csv"))) == ITEMS


@pytest.mark.parametrize("what", ["names", "neighbors", "clusters", "outliers", "duplicates"])
def test_csv_is_parquet_with_formulas_made_text(exported, what):
    settings = {"threshold": 99} if what == "duplicates" else {}
    csv = pandas.read_csv(exported(what, "t.csv", **settings))
    parquet = pandas.read_parquet(exported(what, "t.parquet", **settings))
    assert "'=1+1.png" in set(csv.name)
    quoted = parquet.replace({name: f"'{name}" for name in NAMES[:3]})
    pandas.testing.assert_frame_equal(csv, quoted, check_dtype=False)


def test_udlf_files_go_out_and_come_back(run, exported, tmp_path):
    names = exported("names", "list.txt")
    assert names.read_text("utf-8").splitlines() == NAMES
    ranks = exported("ranks", "ranks.txt", k=ITEMS, raw=True)
    assert ranks.read_text().splitlines()[0] == " ".join(map(str, MATRIX[0].argsort()))
    positions = MATRIX.argsort(axis=1).argsort(axis=1)
    files = {
        exported("distances", "matrix.txt", raw=True): MATRIX,
        ranks: (positions + positions.T) / 2,
    }
    for file, expected in files.items():
        settings = {"descriptor": "precomputed", "names": str(names), "rerank": "none"}
        back = run(file, tmp_path / f"{file.stem}.zarr", **settings)
        assert back.names == NAMES
        assert back.distances.compute() == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["ranks", "r.parquet"], "end it in .npy"),
        (["duplicates", "d.npy"], "end it in .csv"),
        (["ranks", "r.npy", "-k", 0], "at least 1"),
        (["ranks", "r.npy", "--threshold", 1], "for duplicates"),
        (["duplicates", "d.csv", "--threshold", "nan"], "0 or more"),
    ],
)
def test_mistakes(cli, named, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    result = cli("export", named.location, *arguments)
    assert (result.status, list(tmp_path.iterdir())) == (2, [])
    assert message in result.err


def test_stores_and_folders_are_not_overwritten(named, exported, tmp_path):
    with pytest.raises(dshape.InputError, match="inside the store"):
        named.export("ranks", f"{named.location}/ranks.npy")
    (tmp_path / "link").symlink_to(named.location)
    with pytest.raises(dshape.InputError, match="inside the store"):
        named.export("ranks", tmp_path / "link/new/ranks.npy")
    (tmp_path / "mine.zarr").mkdir()
    (tmp_path / "mine.zarr" / "notes.txt").write_text("mine")
    with pytest.raises(dshape.InputError, match="other things"):
        exported("ranks", "mine.zarr")


@pytest.mark.parametrize("name", ["a.npy", "a.zarr", "a.txt", "t.csv", "t.parquet"])
def test_a_failure_leaves_the_last_export_as_it_was(tmp_path, name):
    def write(value, fails):
        def parts():
            yield np.full((2, 2), value) if name[0] == "a" else {"x": np.full(2, value)}
            if fails:
                raise OSError("the disk is full")

        if name[0] == "a":
            writing.write_array(tmp_path / name, (2, 2), np.int32, parts())
        else:
            writing.write_table(tmp_path / name, parts())

    def files():
        return {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}

    write(1, fails=False)
    before = files()
    with pytest.raises(dshape.InputError, match="disk is full"):
        write(2, fails=True)
    assert files() == before
