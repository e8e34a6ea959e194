import numpy as np
import pytest

from dshape.results import evaluation
from tests.collections import saved


@pytest.fixture(scope="module")
def points():
    return np.random.default_rng(0).normal(size=(700, 2)) + np.arange(700)[:, None] % 2


@pytest.fixture(scope="module", params=["stored", "streamed"])
def short_lists(run, points, tmp_path_factory, request):
    folder = tmp_path_factory.mktemp("points")
    job = {"descriptor": "vectors", "rerank": "none", "neighbors": 5, "plan": request.param}
    return run(saved(folder / "points.npy", points), folder / "store", **job)


LABELS = {str(row): row % 2 for row in range(700)}


def test_map_is_over_full_rankings(short_lists, points):
    order = np.linalg.norm(points[:, None] - points, axis=2).argsort(axis=1)[:, 1:]
    right = order % 2 == np.arange(700)[:, None] % 2
    precision = right.cumsum(axis=1) / np.arange(1, 700)

    found = short_lists.evaluate(LABELS | {"stray": 1})

    assert found["raw"]["map"] == pytest.approx(precision[right].mean(), abs=1e-6)
    assert (found["sampled"], found["unmatched"]) == (False, ["stray"])


def test_a_large_collection_declares_its_sample(short_lists, monkeypatch):
    monkeypatch.setattr(evaluation, "EVERY_QUERY_ITEMS", 100)
    monkeypatch.setattr(evaluation, "SAMPLE_PAIRS", 1)
    found = short_lists.evaluate(LABELS)
    assert (found["sampled"], found["raw"]["queries"]) == (True, 500)
