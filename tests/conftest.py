import functools
from typing import NamedTuple

import pytest
from hypothesis import HealthCheck, Phase, settings

from tests.public import DATA

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=25,
    phases=[Phase.explicit, Phase.generate],  # shrinking a whole run takes minutes
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

pytest_plugins = [
    f"tests.servers.{name}" for name in ("browser", "dask_processes", "kubernetes", "s3")
]


@pytest.fixture(scope="session")
def data():
    """The folder of public collections."""
    if not DATA.is_dir():
        pytest.skip(f"the public collections are not in {DATA}; DSHAPE_DATA names their folder")
    return DATA


@pytest.fixture(scope="session")
def client():
    """One real cluster for the tests that are not about starting one."""
    from dshape.cluster import connect
    from dshape.job.kubernetes import Kubernetes

    with connect("local", workers=2, memory=None, processes=False, kubernetes=Kubernetes()) as made:
        yield made


@pytest.fixture(scope="session")
def run(client):
    import dshape

    return functools.partial(dshape.run, client=client, progress=False)


@pytest.fixture(scope="session")
def shapes(tmp_path_factory):
    """48 drawn silhouettes of 4 kinds. Tests must not change this folder."""
    from tests.collections import write_shapes

    return write_shapes(tmp_path_factory.mktemp("shapes"), 48)


@pytest.fixture(scope="session")
def collection(run, shapes, tmp_path_factory):
    """`shapes`, run with the defaults. Tests must not change this store."""
    return run(shapes, tmp_path_factory.mktemp("store") / "shapes.zarr")


@pytest.fixture
def cli(capsys):
    """Runs a command in this process, and returns its status, output and messages."""
    from dshape.cli import execute

    def call(*arguments):
        status = execute([str(argument) for argument in arguments])
        return Result(status, *capsys.readouterr())

    return call


class Result(NamedTuple):
    status: int
    out: str
    err: str
