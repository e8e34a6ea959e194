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
    ],
)
def test_scores(run, tmp_path, name, job, score, raw, reranked):
    source, labels = shuffled(name, tmp_path)
    found = run(source, tmp_path / "store", job=job).evaluate(labels)
    assert found["raw"][score] >= raw
    assert found["reranked"][score] >= reranked
