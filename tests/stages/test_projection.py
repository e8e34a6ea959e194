import re

import pytest

import dshape
from dshape.errors import InputError
from dshape.job.job import resolve
from dshape.stages.projection import Machine, project
from dshape.stages.trial import Trial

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
    roomy = project(JOB, 100_000, TRIAL, Machine(32, 0), None)
    tight = project(JOB, 100_000, TRIAL, Machine(32, int(0.7 * roomy.memory)), None)
    assert tight.plan.tile < roomy.plan.tile
    assert (tight.plan.name, tight.plan.list_length) == ("streamed", 100)


def test_a_refusal_says_what_would_fit():
    machine = Machine(2, 2 * 10**9)
    with pytest.raises(InputError, match="--memory") as refusal:
        project(JOB, 10**7, TRIAL, machine, None)
    fitting = int(re.search(r"about ([\d,]+) items", str(refusal.value))[1].replace(",", ""))
    assert project(JOB, fitting, TRIAL, machine, None).memory <= machine.memory


def test_a_job_that_cannot_fit_describes_nothing(run, shapes, tmp_path):
    with pytest.raises(InputError, match="of memory"):
        run(shapes, tmp_path / "store", memory="50MB")
    assert not list((tmp_path / "store").glob("features-*"))
