import re
import tomllib
from pathlib import Path

import dask.config
import msgspec
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from dshape.cluster.worker import MAPPED_FILES_CONFIG
from dshape.errors import InputError
from dshape.job.kubernetes import Kubernetes
from dshape.settings import names_of
from tests.servers.kubelet import expand

pytest.importorskip("dask_kubernetes")
from dshape.cluster.kubernetes.specs import companions, manifest

IN_S3 = ["s3://bucket/images", "s3://bucket/images.zarr"]
ROOT = Path(__file__).parents[2]


def containers(job):
    cluster = job["spec"]["cluster"]["spec"]
    pods = [job["spec"]["job"], cluster["scheduler"], cluster["worker"]]
    return [pod["spec"]["containers"][0] for pod in pods]


@given(st.text(alphabet="$()-A /é\n"))
@example("$(A)$$(A)$")
def test_users_text_reaches_the_runner_unchanged(text):
    job = manifest([f"s3://bucket/{text}", f"s3://other/{text}", "--replace"], text, Kubernetes())
    runner = containers(job)[0]
    variables = {"A": "a secret", "DASK_SCHEDULER_ADDRESS": "tcp://scheduler"}
    assert [expand(word, variables) for word in runner["args"]] == [
        *("dshape", "run", "--cluster", "tcp://scheduler", "--replace"),
        *("--", f"s3://bucket/{text}", f"s3://other/{text}"),
    ]
    [job_text] = [v["value"] for v in runner["env"] if v["name"] == "DSHAPE_JOB"]
    assert expand(job_text, variables) == text


@given(st.text())
@example("Plankton 2026.v2" * 9)
def test_any_store_gives_a_name_that_the_operator_can_extend(store):
    name = manifest([IN_S3[0], f"/data/{store}"], "", Kubernetes())["metadata"]["name"]
    assert re.fullmatch(r"[a-z][-a-z0-9]*[a-z0-9]", name)
    assert len(f"{name}-default-worker-0123456789") <= 63


def test_only_pods_that_read_data_get_the_secret_and_the_volume():
    job = manifest(IN_S3, "", Kubernetes(secret="keys", volume="disk"))
    assert ["envFrom" in container for container in containers(job)] == [True, False, True]
    assert [len(container["volumeMounts"]) for container in containers(job)] == [2, 1, 2]


def test_dask_reads_the_workers_variables_as_meant():
    worker = containers(manifest(IN_S3, "", Kubernetes()))[2]
    config = dask.config.collect_env({v["name"]: v["value"] for v in worker["env"]})
    assert [dask.config.get(key, config=config) for key in MAPPED_FILES_CONFIG] == [False] * 3


def test_a_range_of_workers_brings_an_autoscaler():
    fixed, ranged = Kubernetes(workers=2), Kubernetes(workers=2, max_workers=9)
    job = manifest(IN_S3, "", ranged)
    assert [spec["kind"] for spec in companions(job, fixed)] == ["NetworkPolicy"]
    autoscaler = companions(job, ranged)[1]
    assert autoscaler["spec"] == {"cluster": job["metadata"]["name"], "minimum": 2, "maximum": 9}


def test_credentials_in_a_url_never_reach_a_manifest():
    with pytest.raises(InputError, match="without a host or credentials"):
        manifest(["s3://key:secret@bucket/images", IN_S3[1]], "", Kubernetes())


def test_a_path_off_the_volume_is_pointed_out(caplog):
    manifest(["/data/images", "/database/out.zarr"], "", Kubernetes(volume="disk"))
    [warning] = caplog.messages
    assert "/database/out.zarr" in warning


@pytest.mark.parametrize(
    "table",
    [
        {"worker_memory": "8"},
        {"worker_memory": "8GB"},
        {"worker_memory": "512m"},
        {"namespace": "My_Team"},
        {"mount_path": "data"},
        {"workers": 4, "max_workers": 2},
    ],
)
def test_settings_that_would_leave_a_job_stuck_are_refused(table):
    with pytest.raises((msgspec.ValidationError, InputError), match=list(table)[-1]):
        msgspec.convert(table, Kubernetes)


def test_the_example_job_is_valid_and_the_manual_lists_every_setting():
    table = tomllib.loads((ROOT / "jobs" / "kubernetes.toml").read_text())["kubernetes"]
    assert msgspec.convert(table, Kubernetes).secret == "dshape-s3"
    manual = (ROOT / "docs" / "clusters.md").read_text()
    assert [name for name in names_of(Kubernetes) if f"`{name}`" not in manual] == []
