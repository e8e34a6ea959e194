import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=25,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

pytest_plugins = [
    f"tests.servers.{name}" for name in ("browser", "dask_processes", "kubernetes", "s3")
]

DATA = Path(os.environ.get("DSHAPE_DATA", Path(__file__).parents[2] / "shared" / "data"))


@pytest.fixture(scope="session")
def data():
    """The folder of public collections."""
    if not DATA.is_dir():
        pytest.skip(f"the public collections are not in {DATA}; DSHAPE_DATA names their folder")
    return DATA
