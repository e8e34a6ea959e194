import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from dshape.candidates import NOTHING, pack, unpack
from dshape.stages.pruned import graph_kernels, recall
from dshape.stages.pruned.cells import sort_into_cells
from dshape.stages.pruned.walk import HEADS, Walker, joined, link
from tests.reference import pruning as reference

seeds = st.integers(0, 2**32 - 1)


def tied_matrix(random, count):
    points = random.integers(6, size=(count, 4))
    return np.abs(points[:, None] - points).sum(axis=2).astype(np.float32)


def random_lists(random, matrix, length):
    others = np.argsort(random.random(matrix.shape) + np.eye(len(matrix)), axis=1)[:, :length]
    return np.sort(pack(np.take_along_axis(matrix, others, axis=1), others))


def plain(lists):
    distances, numbers = (part.tolist() for part in unpack(lists))
    return [list(zip(*row, strict=True)) for row in zip(distances, numbers, strict=True)]


@given(seeds, st.integers(1, 30))
def test_a_distance_serves_both_items(seed, length):
    random = np.random.default_rng(seed)
    found = random_lists(random, tied_matrix(random, 40), length)
    lists, order = found.copy(), random.permutation(40).astype(np.int32)
    graph_kernels.offer_back(order, found[order], lists, lists[:, -1].copy())
    assert plain(lists) == reference.offered_back(plain(found))


@given(seeds, st.integers(5, 30))
def test_links_lead_to_the_heads_and_back(seed, length):
    random = np.random.default_rng(seed)
    matrix = tied_matrix(random, 90)
    lists = np.sort(pack(matrix + 99 * np.eye(90), np.arange(90)))[:, :length].copy()
    heads = min(HEADS, length)
    links = link(lists)
    np.testing.assert_array_equal(links[:, :heads], unpack(lists)[1][:, :heads])
    for row, expected in zip(
        links[:, HEADS:], reference.one_sided(plain(lists), heads), strict=True
    ):
        assert set(row[row >= 0]) <= expected
        assert len(set(row[row >= 0])) == min(HEADS, len(expected))


@given(seeds, st.integers(1, 8))
def test_ballots_follow_the_votes(seed, voters):
    random = np.random.default_rng(seed)
    known = random_lists(random, tied_matrix(random, 50), 8)
    known[::3, 5:] = NOTHING
    links = random.integers(-1, 50, size=(50, 6), dtype=np.int32)
    weights = [random.integers(1, 4, size=size, dtype=np.int32) for size in (voters, 6)]
    votes, ballots = np.zeros(51, np.int32), np.empty((50, voters * 6), np.uint64)
    graph_kernels.tally(np.arange(50, dtype=np.int32), known, links, *weights, votes, ballots)
    assert not votes.any()
    for owner, (row, had) in enumerate(zip(np.sort(ballots), unpack(known)[1], strict=True)):
        expected = reference.ballots(owner, had[had >= 0], links, *weights)
        assert unpack(row[row != NOTHING])[1].tolist() == expected


@given(seeds)
def test_a_walk_compares_no_pair_twice_and_ignores_its_company(seed):
    random = np.random.default_rng(seed)
    matrix = tied_matrix(random, 300)
    lists, owners, pairs = random_lists(random, matrix, 20), np.arange(12), []

    def distance(i, j):
        pairs.extend(zip(i.tolist(), j.tolist(), strict=True))
        return matrix[i, j]

    walker = Walker(link(lists), distance)
    together = walker.walk(owners, lists[owners], 64, 20)
    before = {(owner, other) for owner in owners for _, other in [*plain(lists)[owner], (0, owner)]}
    assert len(set(pairs) - before) == len(pairs) > 0
    alone = [walker.walk(owners[[n]], lists[[n]], 64, 20)[0] for n in owners]
    np.testing.assert_array_equal(together, alone)


def test_a_glance_ignores_its_company(monkeypatch):
    random = np.random.default_rng(0)
    matrix = tied_matrix(random, 300)
    lists, owners = random_lists(random, matrix, 4), np.arange(40)
    walker, eligible = Walker(link(lists), lambda i, j: matrix[i, j]), np.arange(300) % 2 == 0
    together = walker.glance(owners, lists[owners], eligible)
    monkeypatch.setattr("dshape.stages.pruned.walk.BATCH_CELLS", 256)  # a row in each batch
    np.testing.assert_array_equal(walker.glance(owners, lists[owners], eligible), together)
    assert (together < lists[owners]).any()


def test_a_patient_walk_is_exact():
    random = np.random.default_rng(0)
    matrix = tied_matrix(random, 200)
    lists = random_lists(random, matrix, 20)
    found = Walker(link(lists), lambda i, j: matrix[i, j]).walk(np.arange(200), lists, 999, 20)
    exact = np.sort(pack(matrix + 99 * np.eye(200), np.arange(200)))[:, :20]
    np.testing.assert_array_equal(found, exact)


def test_joining_skips_the_owner_and_what_is_known():
    known = np.array([[pack(np.float32(2), np.array(7)), NOTHING]])
    found = joined(np.array([3]), known, np.array([[7, 3, 1, 9]]), lambda i, j: np.abs(i - j))
    assert [pair for pair in plain(found)[0] if pair[1] >= 0] == [(2, 1), (2, 7), (6, 9)]


@given(seeds, st.integers(1, 150), st.integers(1, 40))
def test_cells_hold_every_item_once_and_propose_the_nearest(seed, count, wanted):
    points = np.random.default_rng(seed).integers(4, size=(count, 2)).astype(np.float32)
    cells = sort_into_cells(points)
    np.testing.assert_array_equal(cells.signatures[cells.slots()], points)
    assert len(cells.starts) == len(cells.centres) + 1
    proposed = cells.propose_to_members(cells.slots(), wanted)
    gaps = np.linalg.norm(points[:, None] - points, axis=2)
    np.testing.assert_allclose(
        np.take_along_axis(gaps, proposed, axis=1), np.sort(gaps)[:, : wanted + 1], atol=1e-5
    )


def test_the_sample_goes_by_content_and_is_fair_to_copies():
    random = np.random.default_rng(0)
    keys = random.integers(2**64, size=4000, dtype=np.uint64)
    keys[:1000] = 0
    sample = recall.choose_sample(keys, np.arange(4000), 400)
    assert 70 < (sample < 1000).sum() < 130
    assert 0.3 < np.median(keys[sample[sample >= 1000]]) / 2**64 < 0.7
    shuffled = random.permutation(keys)
    np.testing.assert_array_equal(
        shuffled[recall.choose_sample(shuffled, np.arange(4000), 400)], keys[sample]
    )


def test_a_recall_just_below_the_target_is_seldom_accepted():
    random = np.random.default_rng(0)
    lost = random.random((1000, 400)) < 0.04
    recalls = np.where(lost, 0, random.binomial(10, 0.949 / 0.96, lost.shape) / 10)
    accepted = [recall.lower_bound(row, recall.ACCEPTED_ERRORS) >= 0.95 for row in recalls]
    assert np.mean(accepted) < 0.06


def test_a_perfect_sample_meets_any_target():
    for target in (0.5, 0.95, 0.99, 0.9999):
        perfect = np.ones(recall.sample_size(target))
        assert recall.lower_bound(perfect, recall.AIMED_ERRORS) >= target
