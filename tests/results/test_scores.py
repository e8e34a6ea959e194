import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dshape.arrays import slices
from dshape.errors import InputError
from dshape.inputs.labels import read_labels
from dshape.inputs.tables import open_table
from dshape.results.scores import Scorer
from tests.reference.scores import reference_scores


def rankings_of(matrix):
    return np.argsort(matrix - 1e9 * np.eye(len(matrix)), axis=1, kind="stable")


def score(classes, rankings, cutoff=None, batch=64):
    scorer = Scorer(classes, cutoff)
    for part in slices(len(scorer.queries), batch):
        queries = scorer.queries[part]
        scorer.add(queries, scorer.right_ranks(queries, rankings[queries]))
    return scorer.scores()


@given(
    classes=st.lists(st.sampled_from(["a", "b", "c", "d", None]), max_size=50),
    cutoff=st.none() | st.integers(1, 60),
    batch=st.integers(1, 9),
    seed=st.integers(0, 999),
)
def test_scores_equal_the_reference_in_any_batches(classes, cutoff, batch, seed):
    classes = ["a", "alone", "a", *classes]
    rankings = rankings_of(np.random.default_rng(seed).random((len(classes), len(classes))))
    scores = json.loads(json.dumps(score(classes, rankings, cutoff, batch), allow_nan=False))
    scores["precision"] = scores["curve"]["precision"]
    for name, expected in reference_scores(classes, rankings.tolist(), cutoff).items():
        assert scores[name] == pytest.approx(expected), name


def test_a_perfect_ranking_scores_full_marks():
    classes = np.arange(99) % 9
    scores = score(classes.tolist(), rankings_of(classes[:, None] != classes))
    assert (scores["bullseye"], scores["error_rate"]) == (1, 0)
    assert scores["map"] == pytest.approx(1)
    assert (scores["kimia_total"], scores["kimia_possible"]) == (990, 990)
    assert scores["bullseye_cutoff"] == 22


def test_distractors_take_places_but_never_ask():
    scorer = Scorer(["a", None, "a", None, "alone"])
    assert scorer.queries.tolist() == [0, 2]
    scorer.add(np.array([0]), scorer.right_ranks(np.array([0]), np.array([[0, 1, 3, 4, 2]])))
    scores = scorer.scores()
    assert (scores["queries"], scores["map"], scores["bullseye"]) == (1, 0.25, 0.5)


def test_unequal_classes_have_no_single_cutoff():
    assert score(list("aabbb"), rankings_of(np.ones((5, 5))))["bullseye_cutoff"] is None


@pytest.mark.parametrize("classes", [[None, None], ["a", "b"], ["a"]])
def test_nothing_to_find_is_refused(classes):
    with pytest.raises(InputError, match="--labels"):
        Scorer(classes)


@pytest.mark.parametrize("ranking", [[0, 1], [1, 0, 2], [0, 2, 2]])
def test_only_full_rankings_are_scored(ranking):
    with pytest.raises(ValueError, match="ranking"):
        Scorer(list("aab")).right_ranks(np.array([0]), np.array([ranking]))


def test_orl_has_its_published_bullseye(data):
    table = open_table(data / "orl.npy", "precomputed")
    classes = read_labels(data / "orl.labels.csv", table.names()).classes
    order = np.random.default_rng(0).permutation(len(classes))
    matrix = table.rows(slice(None))[np.ix_(order, order)]
    scores = score([classes[item] for item in order], rankings_of(matrix), cutoff=15)
    assert scores["bullseye"] == pytest.approx(0.6235)
