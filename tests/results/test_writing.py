import subprocess
import sys

import numpy as np
import pyarrow.parquet
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dshape.results.writing import write_table


@given(st.lists(st.tuples(st.text(), st.integers(-(2**63), 2**63 - 1))))
def test_a_table_holds_what_pyarrow_itself_would_make(tmp_path_factory, rows):
    path = tmp_path_factory.mktemp("table") / "table.parquet"
    names = np.array([name for name, _ in rows], object)
    numbers = np.array([number for _, number in rows], np.int64)
    part = {"name": names, "reversed": numbers[::-1], "float": numbers.astype(np.float32)}
    write_table(path, [part])
    expected = pyarrow.table(part | {"name": pyarrow.array(names, pyarrow.string())})
    assert pyarrow.parquet.read_table(path) == expected


@pytest.mark.parametrize(("what", "file"), [("neighbors", "a.csv"), ("ranks", "a.txt")])
def test_an_export_does_not_wait_for_pandas(collection, tmp_path, what, file):
    call = "dshape.open(sys.argv[1]).export(*sys.argv[2:])"
    script = f"import sys, dshape; {call}; print(*sys.modules)"
    command = [sys.executable, "-c", script, collection.location, what, tmp_path / file]
    assert "pandas" not in subprocess.check_output(command, text=True).split()
