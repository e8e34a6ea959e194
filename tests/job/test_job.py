from pathlib import Path

import numpy as np
import pytest

from dshape.descriptors.cfd import CFD
from dshape.errors import InputError
from dshape.job.job import resolve
from dshape.job.layers import read_job_file

PAPER = {"descriptor": "cfd", "rerank": "distopt"}


def test_later_layers_win_and_the_store_fills_in():
    stored = resolve(PAPER | {"class_size": 7, "neighbors": 30, "mirror": False})[0].record
    job, where = resolve(
        {"distopt": {"c_mult": 0.5}}, {"c_mult": "0.9", "workers": "3"}, stored=stored
    )
    assert (job.reranker.class_size, job.reranker.c_mult) == (7, 0.9)
    assert (job.options.neighbors, job.recipe.dense[0].view.mirror) == (30, False)
    assert where.workers == 3


def test_a_store_never_chooses_the_cluster():
    assert resolve(stored={"cluster": "tcp://127.0.0.1:1"})[1].cluster == "local"


def test_an_object_brings_all_its_settings():
    stored = resolve(PAPER | {"mirror": False})[0].record
    job, _ = resolve({"descriptor": CFD(points=256)}, stored=stored)
    assert job.options.descriptor == "cfd"
    assert job.recipe.dense[0].view == CFD(points=256)


def test_numpy_numbers_are_numbers():
    assert resolve(PAPER | {"class_size": np.int64(5)})[0].reranker.class_size == 5


@pytest.mark.parametrize("text", ["psf90+0.5*lbp", " psf90 + lbp * 0.5 "])
def test_a_sum_of_views(text):
    terms = resolve({"descriptor": text})[0].recipe.dense
    assert [(term.name, term.weight) for term in terms] == [("psf90", 1), ("lbp", 0.5)]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"clas_size": 3}, "unknown setting 'clas_size'; did you mean class_size"),
        ({"cfd": {"miror": True}}, "unknown setting 'cfd.miror'; did you mean cfd.mirror"),
        ({"distop": {}}, "unknown table 'distop'; did you mean distopt"),
        ({"descriptor": "cdf"}, "unknown descriptor 'cdf'"),
        ({"descriptor": "cfd+cfd"}, "twice"),
        ({"descriptor": "-1*cfd"}, "above 0"),
        ({"descriptor": "cfd+vectors"}, "join no other view"),
        ({"descriptor": "nowhere:Thing"}, "cannot load nowhere:Thing"),
        ({"descriptor": "pathlib:Path"}, "not a dshape.View"),
        ({"rerank": "best"}, "unknown re-ranker 'best'"),
        ({"class_size": "many"}, "bad setting distopt.class_size"),
        ({"kubernetes": {"imgae": "x"}}, "did you mean kubernetes.image"),
        ({"descriptor": "shape", "mirror": False}, "use --descriptor cfd"),
        ({"plan": "quick"}, "bad setting plan"),
        ({"workers": 0}, "bad setting workers"),
    ],
)
def test_a_bad_setting_is_named(settings, message):
    with pytest.raises(InputError, match=message):
        resolve(PAPER | settings)


def test_code_that_a_store_names_is_not_imported_without_trust(tmp_path, monkeypatch):
    (tmp_path / "planted.py").write_text("raise SystemExit('imported')")
    monkeypatch.syspath_prepend(tmp_path)
    for stored in ({"descriptor": "cfd+planted:View"}, {"rerank": "planted:Thing"}):
        with pytest.raises(InputError, match="--trust"):
            resolve(stored=stored)


def test_a_job_file_as_notepad_saves_it(tmp_path):
    path = tmp_path / "job.toml"
    path.write_bytes(b"\xef\xbb\xbfrerank = 'distopt'\r\n[distopt]\r\nclass-size = 5\r\n")
    assert resolve(read_job_file(path))[0].reranker.class_size == 5


def test_a_broken_job_file_names_the_line(tmp_path):
    (tmp_path / "job.toml").write_text("\ndescriptor = cfd\n")
    with pytest.raises(InputError, match="line 2"):
        read_job_file(tmp_path / "job.toml")


@pytest.mark.parametrize("path", sorted(Path(__file__).parents[2].glob("jobs/*.toml")), ids=str)
def test_the_ready_jobs_are_valid(path):
    layer = read_job_file(path)
    assert resolve(layer)[0].options.descriptor == layer.get(
        "descriptor", resolve()[0].options.descriptor
    )


def test_none_is_no_reranking():
    assert resolve({"rerank": None})[0] == resolve({"rerank": "none"})[0]
