import logging
import threading
from pathlib import Path

import pytest

from dshape.cluster import check_workers, dashboard, resources
from dshape.cluster.local import local_cluster
from dshape.cluster.remote import client_at
from dshape.errors import InputError


def another_version(folder):
    """Variables under which Python finds the metadata of dshape 0.0.1 first."""
    (folder / "dshape-0.0.1.dist-info").mkdir()
    (folder / "dshape-0.0.1.dist-info" / "METADATA").write_text("Name: dshape\nVersion: 0.0.1\n")
    return {"PYTHONPATH": str(folder)}


def no_dshape(folder):
    """Variables under which Python finds no metadata of dshape."""
    (folder / "sitecustomize.py").write_text(
        "from importlib import metadata\n"
        "found = metadata.Distribution.from_name\n"
        "metadata.Distribution.from_name = lambda name: found(name.replace('dshape', 'absent'))\n"
    )
    return {"PYTHONPATH": str(folder)}


def test_a_worker_that_cannot_see_the_data_is_reported():
    def blind():
        raise InputError("the store is not there")

    with local_cluster(1, None, False) as (client, _):
        check_workers(client, lambda: None)
        with pytest.raises(InputError, match=r"^On 1 of 1 workers, .*: the store is not there$"):
            check_workers(client, blind)


@pytest.mark.servers
def test_queued_workers_are_awaited_and_each_is_checked(dask_processes, tmp_path, caplog):
    def visible():
        if Path.cwd().name == "worker-2":
            raise InputError("the source is not there")

    remote = dask_processes(dashboard=False)
    with client_at(remote.address) as client, caplog.at_level(logging.INFO, "dshape"):
        late = threading.Thread(target=remote.add_worker)
        late.start()
        check_workers(client, visible)
        late.join()
        assert resources(client)[0] == 1
        dashboard.install(client)
        assert caplog.messages == ["Waiting for the cluster's first worker."]

        remote.add_worker()
        with pytest.raises(InputError, match=r"On 1 of 2 workers, .*: the source is not there"):
            check_workers(client, visible)


@pytest.mark.servers
@pytest.mark.parametrize(
    ("installation", "found"), [(another_version, "dshape 0.0.1"), (no_dshape, "no dshape")]
)
def test_another_installation_is_refused(dask_processes, tmp_path, installation, found):
    variables = installation(tmp_path)
    remote = dask_processes(dashboard=False, scheduler_variables=variables)
    with client_at(remote.address) as client, pytest.raises(InputError) as refusal:
        check_workers(client, lambda: None)
    assert str(refusal.value).startswith(f"The scheduler has {found}: install dshape")

    remote = dask_processes(dashboard=False)
    remote.add_worker(variables)
    with client_at(remote.address) as client, pytest.raises(InputError) as refusal:
        check_workers(client, lambda: None)
    assert refusal.match(f"^Worker .* has {found}: install dshape")
