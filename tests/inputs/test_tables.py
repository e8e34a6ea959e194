import pickle

import numcodecs
import numpy as np
import pandas as pd
import psutil
import pytest
import xarray as xr
import zarr
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from dshape.arrays import slices
from dshape.errors import InputError
from dshape.inputs.tables import checked_matrix, open_table

NAMES = ["a, b.png", "é.png", "007", "x y", "NA"]
ROW_NUMBERS = list("01234")


def distances(count=5, seed=0):
    points = np.random.default_rng(seed).random((count, 3))
    return np.linalg.norm(points[:, None] - points, axis=2).astype(np.float32)


def changed(row, column, value, count=40):
    matrix = distances(count).astype(float)
    matrix[row, column] = value
    return matrix


def read(path, kind="precomputed", names=None, chunk=2):
    table = pickle.loads(pickle.dumps(open_table(path, kind, names)))
    values = np.concatenate([table.rows(rows) for rows in slices(table.shape[0], chunk)])
    assert (values.dtype, values.shape) == (np.float32, table.shape)
    return table.names(), values


def written(folder, text):
    (folder / "table.txt").write_bytes(text.encode())
    return folder / "table.txt"


def frame(values):
    return pd.DataFrame(values, index=NAMES, columns=NAMES[: values.shape[1]])


def save_npy(path, values):
    with path.open("wb") as file:
        np.save(file, values)


UNNAMED = {
    "npy": save_npy,
    "fortran": lambda path, values: save_npy(path, np.asfortranarray(values, ">f8")),
    "zarr": lambda path, values: zarr.create_array(path, data=values, chunks=(2, 2)),
    "zarr 2": lambda path, values: zarr.create_array(path, data=values, zarr_format=2),
    "xarray": lambda path, values: xr.DataArray(values, name="d").to_zarr(path, consolidated=False),
    "udlf": np.savetxt,
    "comment": lambda path, values: np.savetxt(path, values, delimiter=",", header="made today"),
    "excel": lambda path, values: np.savetxt(path, values, "%s", ",", "\r\n", "sep=,", comments=""),
    "pandas": lambda path, values: pd.DataFrame(values).to_csv(path),
    "no index": lambda path, values: pd.DataFrame(values).to_csv(path, index=False),
}
NAMED = {
    "plain": {},
    "no header": {"header": False},
    "german": {"sep": ";", "decimal": ",", "encoding": "cp1252", "lineterminator": "\r\n"},
    "unicode text": {"sep": "\t", "encoding": "utf-16", "index_label": "file"},
    "r": {"sep": " ", "index_label": False, "quoting": 2},
}
KINDS = pytest.mark.parametrize(("kind", "width"), [("precomputed", 5), ("vectors", 4)])


@KINDS
@pytest.mark.parametrize("form", UNNAMED)
def test_every_format_gives_the_same_numbers(tmp_path, form, kind, width):
    expected = distances()[:, :width].copy()
    UNNAMED[form](tmp_path / "table", expected)
    names, values = read(tmp_path / "table", kind)
    assert names == ROW_NUMBERS
    np.testing.assert_array_equal(values, expected)


@KINDS
@pytest.mark.parametrize("form", NAMED)
def test_a_column_of_names_names_the_rows(tmp_path, form, kind, width):
    expected = distances()[:, :width]
    frame(expected).add_prefix("c").to_csv(tmp_path / "table", **NAMED[form])
    names, values = read(tmp_path / "table", kind)
    assert names == NAMES
    np.testing.assert_array_equal(values, expected)


def test_columns_are_put_in_the_order_of_the_rows(tmp_path):
    frame(distances()).iloc[:, ::-1].to_csv(tmp_path / "table")
    np.testing.assert_array_equal(read(tmp_path / "table")[1], distances())


def test_ids_and_classes_never_become_coordinates(tmp_path):
    text = "id,size,label,note,depth\n17,0.5,1,ok,\N{MINUS SIGN}2\n23,1.5,0,ok,3\n"
    names, values = read(written(tmp_path, text), "vectors")
    assert (names, values.tolist()) == (["17", "23"], [[0.5, -2], [1.5, 3]])


@pytest.mark.parametrize("text", ["12_1,0.5,2\n12_2,1.5,3\n", "0.5,2,12_1\n1.5,3,12_2\n"])
def test_digits_with_an_underscore_are_a_name(tmp_path, text):
    names, values = read(written(tmp_path, text), "vectors")
    assert (names, values.tolist()) == (["12_1", "12_2"], [[0.5, 2], [1.5, 3]])


@pytest.mark.parametrize("text", ["a,b,class\n1,2,0,\n3,4,1,\n", "a,b,class,\n1,2,0\n3,4,1\n"])
def test_separators_at_the_end_do_not_shift_the_header(tmp_path, text):
    assert read(written(tmp_path, text), "vectors")[1].tolist() == [[1, 2], [3, 4]]


def test_a_list_file_names_the_rows(tmp_path):
    np.save(tmp_path / "a.npy", distances())
    assert read(tmp_path / "a.npy", names=written(tmp_path, "\r\n".join(NAMES)))[0] == NAMES
    for text, cause in [("a\nb\n", "2 names for 5 rows"), ("a\nb\nc\nd\na", "2 rows 'a'")]:
        with pytest.raises(InputError, match=cause):
            open_table(tmp_path / "a.npy", "precomputed", written(tmp_path, text))


@given(count=st.integers(1, 300), chunk=st.integers(7, 300), scale=st.sampled_from([1e-9, 1, 1e9]))
def test_noise_is_cleaned_alike_in_any_chunks(tmp_path_factory, count, chunk, scale):
    clean = distances(count + 1)
    noisy = (clean + np.random.default_rng(1).normal(0, 1e-4, clean.shape)) * scale
    path = tmp_path_factory.mktemp("noise") / "a.npy"
    np.save(path, noisy)
    matrix = checked_matrix(noisy)
    np.testing.assert_array_equal(read(path, chunk=chunk)[1], matrix)
    np.testing.assert_array_equal(matrix, matrix.T)
    assert not matrix.diagonal().any()
    assert matrix.min() == 0
    np.testing.assert_allclose(matrix / scale, clean, atol=1e-3)


@given(st.integers(32, 300), st.sampled_from([1, 2, 8, 200]), st.integers(1, 9), st.booleans())
def test_no_distances_are_taken_for_similarities(count, width, groups, kept_apart):
    random = np.random.default_rng(count)
    group = random.integers(groups, size=count)
    points = random.normal(size=(count, width)) + 2 * random.normal(size=(groups, width))[group]
    matrix = cdist(points, points)
    if kept_apart:  # as the pictures of one camera are, to score only matches between cameras
        camera = random.integers(2 + groups % 2, size=count)
        matrix[(camera[:, None] == camera) & (matrix > 0)] = 1e3
    np.testing.assert_allclose(checked_matrix(matrix), matrix, rtol=1e-6)


@pytest.mark.parametrize("matrix", [[[0]], np.zeros((3, 3)), [[0, 1, 2], [1, 0, 1], [2, 1, 0]]])
def test_degenerate_matrices_are_distances(tmp_path, matrix):
    np.savetxt(tmp_path / "table", matrix, "%d")
    np.testing.assert_array_equal(read(tmp_path / "table")[1], matrix)


@pytest.mark.parametrize(
    ("matrix", "cause"),
    [
        (changed(37, 38, np.nan), "nan at row 37, column 38"),
        (changed(37, 2, np.inf), "inf at row 37, column 2"),
        (changed(37, 38, 1e300), "row 37, column 38"),
        (changed(37, 38, -0.1), "row 37, column 38.*negative"),
        (changed(37, 37, 0.1), "row 37, column 37.*itself"),
        (changed(37, 38, 9), "not symmetric.*row 37, column 38"),
        (np.triu(distances()), "not symmetric"),
        (np.exp(-distances()), "similarities"),
        (-distances(), "similarities"),
        (np.exp(-distances(40)) - np.eye(40), "similarities"),
        (distances()[:4], "4 rows of 5"),
        (np.ones(10), "squareform"),
        (np.ones((0, 0)), "no numbers"),
        (distances().astype(complex), "complex"),
    ],
)
def test_what_is_no_distance_matrix_is_refused_by_place(tmp_path, matrix, cause):
    np.save(tmp_path / "a.npy", matrix)
    with pytest.raises(InputError, match=cause):
        read(tmp_path / "a.npy")
    with pytest.raises(InputError, match=cause):
        checked_matrix(matrix)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1,2,3\n\n4,5\n6,7,8\n", "line 3 has 2 cells"),
        ("1 2\n3 4 5\n", "line 2 has 3 cells"),
        ("a,b\n1,2\n3,nan\n", "line 3, column 2"),
        (",2.5,3\n4.5,5,6\n", "line 1, column 1"),
        ("NA,NA\n1,2\n", "line 1, column 1"),
        ("a;b\n1;5%\n2;7%\n", "line 2, column 2"),
        ("1;1,200\n2;3\n", "decimals or thousands"),
        ("2;1.200\n2,5;3\n", "line 1.*decimals or thousands"),
        ("1;1,200\n2;3,000.5\n", "decimals or thousands"),
        ('1,2,a\n3,4,"b\n5,6,c\n7,8,d\n9,1,e\n', "line 2 on.*quote"),
        ("0,1,2\n5,6,7\n", "header or a vector"),
        ("a,1,2\nb,3,4\nTotal,4,6\n", "Total"),
        ("name,u,v\na,1,2\na,3,4\nb,4,6\n", "2 rows 'a'"),
        ("", "no numbers"),
    ],
)
def test_flawed_text_is_refused_by_place(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        read(written(tmp_path, text), "vectors")


@pytest.mark.parametrize("kept", [0, 20, 150])
def test_a_truncated_npy_is_refused(tmp_path, kept):
    path = tmp_path / "a.npy"
    np.save(path, distances())
    path.write_bytes(path.read_bytes()[:kept])
    with pytest.raises(InputError, match="again"):
        read(path)


def test_pickles_are_not_loaded(tmp_path):
    np.save(tmp_path / "a.npy", np.array([[1], [2, 3]], object))
    zarr.create_array(
        tmp_path / "a.zarr", data=distances(), zarr_format=2, filters=[numcodecs.Pickle()]
    )
    for name in ("a.npy", "a.zarr"):
        with pytest.raises(InputError, match=r"pickled|not a Zarr array of numbers"):
            read(tmp_path / name, "vectors")


def test_no_file_is_held_between_reads_so_windows_can_replace_it(tmp_path):
    np.save(tmp_path / "held.npy", distances())
    read(tmp_path / "held.npy")
    process = psutil.Process()
    held = process.open_files() + getattr(process, "memory_maps", list)()
    assert not any(one.path.endswith("held.npy") for one in held)


def test_arrays_saved_one_after_another_are_not_read_as_the_first(tmp_path):
    with (tmp_path / "a.npy").open("wb") as file:
        for batch in np.ones((2, 3, 4)):
            np.save(file, batch)
    with pytest.raises(InputError, match="one array"):
        read(tmp_path / "a.npy", "vectors")


def test_a_stamp_follows_the_array_inside_a_group(tmp_path):
    array = zarr.open_group(tmp_path).create_array("d", data=distances())
    before = open_table(tmp_path, "vectors").stamp
    array[:] = 1
    assert open_table(tmp_path, "vectors").stamp != before


def test_a_damaged_or_missing_chunk_never_reads_as_zeros(tmp_path):
    zarr.create_array(tmp_path, data=distances(), chunks=(2, 5))
    (tmp_path / "c/1/0").write_bytes(b"spoilt")
    with pytest.raises(InputError, match="damaged chunk"):
        read(tmp_path, "vectors")
    (tmp_path / "c/1/0").unlink()
    with pytest.raises(InputError, match="lacks the chunk c/1/0"):
        read(tmp_path, "vectors")


@pytest.mark.parametrize("length", [3, 11, 12])
def test_ranked_lists_become_mean_positions(tmp_path, length):
    matrix = distances(12)
    order = matrix[0].argsort()  # so that the first list is 0, 1, 2, like a header
    lists = matrix[np.ix_(order, order)].argsort(axis=1)[:, :length].tolist()
    np.savetxt(tmp_path / "table", lists, "%d")
    positions = np.array([[[*ids, j].index(j) for j in range(12)] for ids in lists])
    np.testing.assert_array_equal(read(tmp_path / "table")[1], (positions + positions.T) / 2)


def test_ranked_lists_that_lack_rows_are_refused(tmp_path):
    with pytest.raises(InputError, match="list of item 2"):
        read(written(tmp_path, "0 2\n1 0\n2 3\n"))


def test_a_stray_underscore_is_no_number(tmp_path):
    (tmp_path / "a.csv").write_text("x,y\n1.5,2\n3,12_3\n4,5\n")
    with pytest.raises(InputError, match="line 3, column 2"):
        open_table(tmp_path / "a.csv", "vectors")
