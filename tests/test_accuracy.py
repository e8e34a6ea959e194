"""The published figures, and dshape's own, through the whole pipeline on shuffled input."""

from pathlib import Path

import pytest

from tests.public import shuffled

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("data")]
JOBS = Path(__file__).parents[1] / "jobs"


@pytest.mark.parametrize(
    ("name", "job", "score", "raw", "reranked"),
    [
        ("mpeg7", JOBS / "mpeg7.toml", "bullseye", 0.8443, 0.9256),
        ("kimia99", JOBS / "kimia99.toml", "kimia_total", 877, 985),
        ("mpeg7", {}, "bullseye", 0.93, 0.991),
        ("kimia99", {}, "kimia_total", 877, 990),
        ("kimia216", {}, "kimia_total", 2100, 2160),
        ("eth80.zip", {}, "map", 0.54, 0.65),
        ("mpeg7-cfd.npy", {"descriptor": "precomputed"}, "bullseye", 0.838, 0.95),
        ("wang", {"descriptor": "photo"}, "map", 0.60, 0.70),
    ],
)
def test_scores(run, tmp_path, name, job, score, raw, reranked):
    source, labels = shuffled(name, tmp_path)
    found = run(source, tmp_path / "store", job=job).evaluate(labels)
    assert found["raw"][score] >= raw
    assert found["reranked"][score] >= reranked


def test_reranking_does_no_harm_on_grey_scenes(run, tmp_path):
    source, labels = shuffled("scenes7.zip", tmp_path)
    found = run(source, tmp_path / "store", descriptor="photo").evaluate(labels)
    assert found["reranked"]["map"] >= found["raw"]["map"] - 0.005
    assert found["reranked"]["error_rate"] <= found["raw"]["error_rate"] + 0.005
