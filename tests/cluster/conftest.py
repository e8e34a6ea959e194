import numpy as np
import pytest

from tests.cluster.jobs import dshape, ranks
from tests.drawing import blob, encoded, mask, turned

CLASSES, COPIES = 8, 6


@pytest.fixture(scope="session")
def images(tmp_path_factory):
    """A folder of drawn shapes, and one file that is no image."""
    folder = tmp_path_factory.mktemp("images")
    random = np.random.default_rng(0)
    for number in range(CLASSES * COPIES):
        outline = turned(blob(number % CLASSES), random.uniform(0, 360))
        pixels = mask(outline * [1, random.uniform(0.85, 1)], radius=int(random.integers(30, 60)))
        (folder / f"{number:02}.png").write_bytes(encoded(pixels))
    (folder / "<b>broken.png").write_bytes(b"not an image")
    return folder


@pytest.fixture(scope="session")
def local_ranks(images, tmp_path_factory):
    """What every cluster must give. Making it also compiles the kernels."""
    store = tmp_path_factory.mktemp("local") / "images.zarr"
    dshape("run", images, store, "--descriptor", "cfd")
    return ranks(store)
