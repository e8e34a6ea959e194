import tomllib
from pathlib import Path

import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dshape.reranking.distopt import DistOpt
from tests.reference import distopt as reference
from tests.reference.reranking import (
    blobs,
    bullseye,
    euclidean,
    lists_of,
    public_matrix,
    recall_as_member_and_outsider,
    rerank,
)


def assert_equals_reference(reranker, matrix, chunk):
    state, history = rerank(reranker, matrix, reranker.list_length, chunk)
    optimised, clusters, cohesion = reference.distopt(matrix, reranker)
    items = np.arange(len(matrix))
    assert history == pytest.approx(cohesion)
    np.testing.assert_array_equal(state["clusters"], clusters)
    np.testing.assert_array_equal(reranker.rescale(state, items, items, matrix), optimised)
    for name, expected in lists_of(optimised, reranker.list_length).items():
        np.testing.assert_array_equal(state[name], expected)
    return state, history


def test_short_lists_in_chunks_equal_the_dense_reference():
    matrix = euclidean(blobs([8] * 20)[0])
    state, history = assert_equals_reference(DistOpt(class_size=8), matrix, chunk=37)
    assert len(history) > 5
    before = lists_of(matrix, state["neighbors"].shape[1])["neighbors"]
    assert any(set(new) - set(old) for new, old in zip(state["neighbors"], before, strict=True))


@given(
    sizes=st.lists(st.integers(1, 12), min_size=1, max_size=7),
    seed=st.integers(0, 1000),
    class_size=st.integers(2, 9),
    merge_rule=st.sampled_from(["threshold", "printed"]),
    chunk=st.integers(1, 50),
    tied=st.booleans(),
)
def test_any_collection_equals_the_dense_reference(
    sizes, seed, class_size, merge_rule, chunk, tied
):
    points, _ = blobs(sizes, seed)
    matrix = euclidean(np.round(points) if tied else points)
    assert_equals_reference(DistOpt(class_size=class_size, merge_rule=merge_rule), matrix, chunk)


def test_a_perfect_class_of_twenty_has_a_cohesion_of_122():
    lists = lists_of(euclidean(blobs([20] * 3, spread=0.01)[0]))
    cohesion = DistOpt().clustering.list_cohesion(lists["neighbors"], slice(0, 60), 20)
    assert cohesion == pytest.approx(122)


@pytest.mark.parametrize(("job", "paper"), [("mpeg7", (40, 70, 10)), ("kimia99", (15, 7, 4))])
def test_job_files_hold_the_papers_parameters(job, paper):
    table = tomllib.loads((Path(__file__).parents[2] / "jobs" / f"{job}.toml").read_text())
    settings = msgspec.convert(table["distopt"], DistOpt).clustering
    assert (settings.top_n, settings.th_cohesion, settings.top_n_to_add) == paper


def test_the_default_class_size_gives_the_parameters_for_mpeg7():
    settings = DistOpt().clustering
    assert (settings.top_n, settings.th_cohesion, settings.top_n_to_add) == pytest.approx(
        (40, 70, 10)
    )


def test_classes_of_eleven_get_the_top_n_for_kimia():
    assert DistOpt(class_size=11).clustering.top_n == 15


def test_a_chain_that_links_everything_costs_no_square():
    points = np.arange(600.0)[:, None]
    state = DistOpt(class_size=4).begin(lists_of(euclidean(points), 9))
    assert np.bincount(state["clusters"]).max() <= 20


def test_mpeg7(data):
    matrix, labels = public_matrix(data, "mpeg7-cfd")
    state, _ = rerank(DistOpt(), matrix, 40)
    assert bullseye(state["neighbors"], labels) > 0.90


@pytest.mark.slow
def test_outside_queries_score_nearly_as_members_do(data):
    member, outsider = recall_as_member_and_outsider(
        DistOpt(), *public_matrix(data, "mpeg7-cfd"), folds=10
    )
    assert outsider > member - 0.015
