import re
import shutil
from dataclasses import replace

import pytest

import dshape
from dshape.errors import InputError
from dshape.job.job import resolve
from dshape.stages.plan import Machine
from dshape.stages.projection import project
from dshape.stages.room import refuse_without_room
from dshape.stages.trial import Trial
from dshape.stages.workload import Workload
from tests.collections import lists_of, shape, write_shapes

TRIAL = Trial(item_seconds=1e-3, pair_seconds=4e-7, feature_bytes=[8000, 200], fact_bytes=900)
JOB = resolve({"descriptor": "cfd"})[0]


def test_a_dry_run_writes_nothing(cli, shapes, tmp_path):
    status, out, _ = cli("run", shapes, tmp_path / "store", "--dry-run")
    assert status == 0
    assert re.fullmatch(r"Plan: stored .* 48 items.*\nProjected .* of memory, .* of store.\n", out)
    assert not (tmp_path / "store").exists()


def test_the_projected_disk_is_near_the_stored_size(client, run, shapes, tmp_path):
    projected = dshape.dry_run(shapes, tmp_path / "store", client=client, descriptor="cfd").disk
    run(shapes, tmp_path / "store", descriptor="cfd")
    files = [path for path in (tmp_path / "store").rglob("[0-9]*") if path.is_file()]
    assert projected == pytest.approx(sum(path.stat().st_size for path in files), rel=0.3)


def test_tasks_shrink_to_fit_but_the_plan_stays():
    roomy = project(JOB, Workload(100_000), TRIAL, Machine(32, 0), None)
    tight = project(JOB, Workload(100_000), TRIAL, Machine(32, int(0.7 * roomy.memory)), None)
    assert tight.plan.tile < roomy.plan.tile
    assert (tight.plan.name, tight.plan.list_length) == ("streamed", 100)


def test_a_refusal_says_what_would_fit():
    machine = Machine(2, 2 * 10**9)
    with pytest.raises(InputError, match="--memory") as refusal:
        project(JOB, Workload(10**7), TRIAL, machine, None)
    fitting = int(re.search(r"about ([\d,]+) items", str(refusal.value))[1].replace(",", ""))
    assert project(JOB, Workload(fitting), TRIAL, machine, None).memory <= machine.memory


def test_a_huge_matrix_and_a_small_runner_are_refused():
    stored = resolve({"descriptor": "cfd", "plan": "stored"})[0]
    with pytest.raises(InputError, match="4,000 GB; use --plan auto"):
        project(stored, Workload(10**6), TRIAL, Machine(2, 0), None)
    with pytest.raises(InputError, match="runner_memory"):
        project(JOB, Workload(10**7), TRIAL, Machine(2, 0, client_memory=2**32), None)


def test_the_store_and_the_scratch_must_fit_their_disk_together(tmp_path):
    free = shutil.disk_usage(tmp_path).free
    large = replace(project(JOB, Workload(9), TRIAL, Machine(2, 0), None), disk=free, scratch=free)
    refuse_without_room(large, str(tmp_path / "new/store"), workers_are_here=False)
    refuse_without_room(large, "s3://bucket/store", workers_are_here=True)
    with pytest.raises(InputError, match="make room"):
        refuse_without_room(large, str(tmp_path / "new/store"), workers_are_here=True)


def test_shrunken_tasks_give_the_same_lists(run, shapes, collection, tmp_path, monkeypatch):
    monkeypatch.setattr("dshape.stages.projection.SHRINKS", (32,))
    assert lists_of(run(shapes, tmp_path / "store")) == lists_of(collection)
    assert len(list(tmp_path.glob("store/matrix-*/matrix/c/*"))) > 1


def test_a_job_that_cannot_fit_describes_nothing(run, shapes, tmp_path):
    with pytest.raises(InputError, match="of memory"):
        run(shapes, tmp_path / "store", memory="50MB")
    assert not list((tmp_path / "store").glob("features-*"))


def test_the_projection_knows_what_the_store_holds(client, run, tmp_path):
    folder, store = write_shapes(tmp_path / "first", 12), tmp_path / "store"
    run(folder, store, descriptor="cfd")
    options = {"client": client, "progress": False}
    dshape.add(store, write_shapes(tmp_path / "more", 5, first=12), **options)
    dshape.remove(store, "kind0/0000.png", **options)
    write_shapes(folder, 2, first=20)
    (folder / "kind2/0002.png").unlink()
    shape(30).save(folder / "kind1/0001.png")

    projected = dshape.dry_run(folder, store, client=client).plan.items

    assert projected == len(run(folder, store, replace=True)) == 17
    assert dshape.dry_run(tmp_path / "more", store, client=client).plan.items == 5


def test_what_is_stored_costs_no_time(collection):
    job, last = collection.read(lambda snapshot: (snapshot.job, snapshot.generation))
    other_rerank = resolve({"rerank": "distopt"})[0]

    def seconds(job, work):
        return project(job, work, TRIAL, Machine(1, 0), None).seconds

    whole = seconds(job, Workload(48))
    assert seconds(job, Workload(0, 0, last)) < seconds(job, Workload(0, 1, last)) < whole
    assert seconds(job, Workload(0, 48, last)) == pytest.approx(whole)
    assert seconds(other_rerank, Workload(0, 0, last)) < seconds(other_rerank, Workload(48))


@pytest.mark.parametrize(
    ("descriptor", "images", "machine", "processes"),
    [
        ("cfd", 4000, Machine(2, 2**33, 1, True), 0),
        ("cfd", 5000, Machine(2, 2**33, 1, True), 2),
        ("cfd", 10**6, Machine(64, 2**38, 8, True), 64),
        ("cfd", 10**6, Machine(64, 2**34, 8, True), 16),
        ("cfd", 3000, Machine(64, 2**38, 8, True), 0),
        ("cfd", 10**6, Machine(64, 2**38, 8, False), 0),
        ("vectors", 10**6, Machine(2, 2**33, 1, True), 0),
    ],
)
def test_many_images_get_a_process_for_each_core(descriptor, images, machine, processes):
    assert machine.describers(resolve({"descriptor": descriptor})[0], images) == processes
