"""Against a real control plane and operator, with only the submitter's rights."""

import contextlib
import json
import re
import signal
import urllib.request

import pytest
import yaml

from dshape.errors import InputError
from dshape.job.kubernetes import Kubernetes
from tests.cluster.jobs import MANY_TASKS, dshape, ranks, started
from tests.servers.callers import NOBODY, ROOT, answers, needs_two_users
from tests.servers.kubelet import IMAGE
from tests.servers.programs import LOOPBACK, free_port, listening_hosts, wait_for

pytest.importorskip("dask_kubernetes")
from dshape.cluster.kubernetes import lifetime, submit, temporary_cluster
from dshape.cluster.kubernetes.specs import cluster_manifest

pytestmark = pytest.mark.servers

SMALL = {"image": IMAGE, "workers": 1, "worker_cores": 1, "idle_seconds": 0}
IN_S3 = ["s3://bucket/images", "s3://bucket/images.zarr"]
CLAIM = {
    "apiVersion": "v1",
    "kind": "PersistentVolumeClaim",
    "metadata": {"name": "disk"},
    "spec": {"accessModes": ["ReadWriteMany"], "resources": {"requests": {"storage": "1Gi"}}},
}


@pytest.fixture
def job_file(kubernetes, tmp_path):
    """Makes a job file whose volume is the folder of all the tests' files."""
    kubernetes.kubectl("apply", "-f", "-", given=CLAIM)

    def write(**settings):
        table = SMALL | {"volume": "disk", "mount_path": str(tmp_path.parent)} | settings
        lines = [f"{key} = {json.dumps(value)}" for key, value in table.items()]
        (tmp_path / "job.toml").write_text("\n".join(["[kubernetes]", *lines]))
        return tmp_path / "job.toml"

    return write


@contextlib.contextmanager
def ended_job(kubernetes, advice):
    """Follows the printed commands to the job's end. Gives its state and its log."""

    def advised(label):
        words = re.search(rf"{label} +kubectl (.*)", advice)[1].split()
        return kubernetes.kubectl(*words, kubeconfig=kubernetes.submitter)

    name = re.match(r"Submitted (\S+)\.", advice)[1]
    try:
        state = wait_for(lambda: re.search("Successful|Failed", advised("State")), "the job")
        kept = {f"DaskJob/{name}", f"Pod/{name}-runner"}
        wait_for(lambda: kubernetes.leftovers() == kept, "the cluster to go")
        yield state[0], kubernetes.kubelet.processes[f"{name}-runner"].output()
    finally:
        advised("Remove")


def test_a_submitted_job_reads_s3_with_the_secret_and_finishes(
    kubernetes, job_file, bucket, images, local_ranks, tmp_path
):
    for image in images.iterdir():
        bucket.put(f"images/{image.name}", image.read_bytes())
    variables = [f"--from-literal={name}={value}" for name, value in bucket.variables.items()]
    kubernetes.kubectl("create", "secret", "generic", "keys", *variables)
    store = tmp_path / "my $(AWS_SECRET_ACCESS_KEY) $$.zarr"
    job = job_file(secret="keys", workers=2)
    advice = dshape("submit", f"{bucket.url}/images", store, "--job", job, *MANY_TASKS).stdout

    [policy] = [p for p in kubernetes.get("networkpolicies") if p["metadata"]["name"] in advice]
    admitted = policy["spec"]["ingress"][0]["from"][0]["podSelector"]["matchLabels"]
    closed = {"app.kubernetes.io/name": "dshape"}
    for pod in kubernetes.get("pods"):
        assert (admitted | closed).items() <= pod["metadata"]["labels"].items()
    assert bucket.secret not in json.dumps(kubernetes.get("daskjobs,pods"))
    with ended_job(kubernetes, advice) as (state, log):
        assert state == "Successful", log
    assert bucket.secret not in log
    assert ranks(store) == local_ranks


def test_a_bad_input_fails_once_and_frees_the_cluster(kubernetes, job_file, tmp_path):
    advice = dshape("submit", tmp_path / "typo", tmp_path / "a.zarr", "--job", job_file()).stdout
    with ended_job(kubernetes, advice) as (state, log):
        [line] = log.splitlines()
        assert state == "Failed"
        assert "typo" in line


def test_a_dry_run_creates_nothing_and_its_objects_and_pods_are_valid(kubernetes, job_file):
    job = job_file(max_workers=9, secret="keys", worker_memory="1.5Gi")
    objects = list(yaml.safe_load_all(dshape("submit", *IN_S3, "--job", job, "--dry-run").stdout))
    assert [spec["kind"] for spec in objects] == ["DaskJob", "NetworkPolicy", "DaskAutoscaler"]
    assert not kubernetes.leftovers()

    # The operator's schemas do not look inside a template, nor does the pod security standard.
    cluster = objects[0]["spec"]["cluster"]["spec"]
    for template in (objects[0]["spec"]["job"], cluster["scheduler"], cluster["worker"]):
        pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "pod"}}
        objects.append(pod | {"spec": template["spec"]})
    for spec in [*objects, cluster_manifest(Kubernetes(), 8787)]:
        answer = kubernetes.kubectl("create", "--dry-run=server", "-f", "-", given=spec)
        assert "Warning" not in answer


def test_the_roles_and_the_quota_allow_no_more(kubernetes):
    def may(account, *action):
        user = f"--as=system:serviceaccount:dshape:{account}"
        return kubernetes.kubectl("auth", "can-i", user, *action, check=False).strip() == "yes"

    assert may("dshape-submitter", "create", "daskjobs")
    assert not may("dshape-submitter", "create", "daskjobs", "--namespace=default")
    assert not may("dshape-submitter", "get", "secrets")
    assert not may("dshape-pod", "get", "pods")
    exposure = ["create", "service", "nodeport", "open", "--tcp=8786", "--dry-run=server"]
    assert "exceeded quota" in kubernetes.kubectl(*exposure, check=False)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        ({"image": "dshape:typo"}, "cannot start .*dshape:typo.*kubernetes.image"),
        ({"secret": "typo"}, "cannot start .*typo.*kubernetes.secret"),
        ({"volume": "typo"}, "has no PersistentVolumeClaim typo"),
        ({"service_account": "typo"}, "has no ServiceAccount typo"),
        ({"namespace": "default"}, "Kubernetes refused .*forbidden"),
    ],
)
def test_a_job_that_could_never_start_is_refused_and_removed(kubernetes, mistake, message):
    with pytest.raises(InputError, match=message):
        submit(IN_S3, "", Kubernetes(**SMALL | mistake))


def test_a_missing_operator_is_reported(kubernetes, monkeypatch):
    monkeypatch.setenv("KUBECONFIG", str(kubernetes.admin))
    monkeypatch.setattr(lifetime, "OPERATOR_SECONDS", 1)
    kubernetes.kubectl("create", "serviceaccount", "dshape-pod", "--namespace=default")
    with pytest.raises(InputError, match="No operator took up"):
        submit(IN_S3, "", Kubernetes(namespace="default"))
    assert "No resources" in kubernetes.kubectl("get", "daskjobs", "--namespace=default")


def test_a_cluster_that_does_not_answer_is_reported(kubernetes, tmp_path, monkeypatch):
    config = kubernetes.submitter.read_text().replace(f':{kubernetes.port}"', f':{free_port()}"')
    (tmp_path / "kubeconfig").write_text(config)
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "kubeconfig"))
    with (
        pytest.raises(InputError, match="Cannot reach Kubernetes"),
        temporary_cluster(Kubernetes(**SMALL)),
    ):
        pass


def test_an_attached_run_finishes_and_removes_its_cluster(job_file, images, local_ranks, tmp_path):
    store = tmp_path / "a.zarr"
    dshape("run", images, store, "--cluster", "kubernetes", "--job", job_file(), *MANY_TASKS)
    assert ranks(store) == local_ranks


@needs_two_users
@pytest.mark.usefixtures("kubernetes")
def test_forwarded_ports_are_for_this_user_alone():
    with temporary_cluster(Kubernetes(**SMALL)) as addresses:
        for address in addresses:
            assert [answers(address, user) for user in (ROOT, NOBODY)] == [True, False]


def test_an_attached_run_that_fails_removes_its_cluster(job_file, bucket, images):
    # Without the Secret, workers have no credentials.
    options = ["--cluster", "kubernetes", "--job", job_file(), *MANY_TASKS]
    failed = dshape("run", images, f"{bucket.url}/a.zarr", *options, status=2)
    assert re.search("On 1 of 1 workers.*no S3 credentials", failed.stderr)


@pytest.mark.parametrize(
    ("moment", "stop"), [("Waiting for the pods", signal.SIGTERM), ("describe ", signal.SIGINT)]
)
def test_stopping_removes_the_cluster(kubernetes, job_file, images, tmp_path, moment, stop):
    options = ["--cluster", "kubernetes", "--job", job_file(), "--descriptor", "cfd", "--chunk", 1]
    with started("run", images, tmp_path / "a.zarr", *options, log=tmp_path / "log") as run:
        run.wait_for(lambda: moment in run.output(), moment)
        assert kubernetes.get("daskclusters")
        if address := re.search(r"Dashboard: (\S+)/dshape", run.output()):
            with urllib.request.urlopen(f"{address[1]}/health") as response:
                assert response.read() == b"ok"
            assert listening_hosts(run.process.pid) == {LOOPBACK}
        run.process.send_signal(stop)
        assert run.process.wait(timeout=30) == 130, run.output()
        assert "Traceback" not in run.output()
