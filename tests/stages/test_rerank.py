import numpy as np
import pytest

from dshape.store.group import Group
from tests.collections import chunk_files, clustered_vectors, computed, lists_of, saved

JOB = {"descriptor": "vectors", "neighbors": 48}


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    return saved(tmp_path_factory.mktemp("vectors") / "v.npy", clustered_vectors(90))


@pytest.fixture(scope="module")
def in_one_task(run, source):
    return run(source, source.with_suffix(".zarr"), **JOB)


@pytest.mark.parametrize(("stop_at", "is_damaged"), [(1, False), (3, False), (3, True)])
def test_a_stopped_loop_goes_on_from_its_last_whole_state(
    run, source, in_one_task, tmp_path, monkeypatch, stop_at, is_damaged
):
    save = Group.save

    def save_or_stop(group, arrays):
        if group.name.startswith("state-") and group.name.endswith(f"-{stop_at}"):
            raise RuntimeError("stopped")
        save(group, arrays)

    with monkeypatch.context() as patch:
        patch.setattr(Group, "save", save_or_stop)
        with pytest.raises(RuntimeError, match="stopped"):
            run(source, tmp_path, chunk=45, **JOB)
    assert not list(tmp_path.glob("state-*/neighbors"))
    if is_damaged:
        (last,) = tmp_path.glob(f"step-*-{stop_at - 1}/neighbors")
        next(path for path in chunk_files(tmp_path) if path.is_relative_to(last)).unlink()

    resumed = run(source, tmp_path, chunk=45, **JOB)

    assert lists_of(resumed) == lists_of(in_one_task)
    stage = resumed.status()["stages"][-1]
    assert stage["done"] - computed(resumed)["rerank"] == 90 * (stop_at + 1) - 45 * is_damaged
    assert not list(tmp_path.glob("step-*"))


@pytest.mark.parametrize("plan", ["stored", "streamed"])
def test_bands_and_strips_change_no_export(run, source, in_one_task, tmp_path, monkeypatch, plan):
    def exported(collection):
        collection.export("distances", tmp_path / "distances.npy")
        collection.export("ranks", tmp_path / "ranks.npy", k=70)
        return [np.load(tmp_path / name) for name in ("distances.npy", "ranks.npy")]

    whole = exported(in_one_task)
    monkeypatch.setattr("dshape.results.rankings.TASK_ROWS", (11, 11))
    monkeypatch.setattr("dshape.results.matrices.STRIP_CELLS", 1)
    in_parts = exported(run(source, tmp_path / "store", chunk=30, plan=plan, **JOB))
    for found, expected in zip(in_parts, whole, strict=True):
        np.testing.assert_array_equal(found, expected)
