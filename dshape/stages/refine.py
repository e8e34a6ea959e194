"""The `refine` stage: costly views correct each item's shortlist, in sweeps over row chunks."""

from dshape.arrays import Arrays
from dshape.descriptors.refinement import Refinement
from dshape.stages.ranking import Ranking
from dshape.stages.runner import Runner
from dshape.store.group import Group


def refine(runner: Runner, dense: Ranking, refinement: Refinement, name: str, chunk: int) -> Group:
    """Returns the last sweep's state."""
    items = dense.corpus.count
    groups = [
        Group.resume(runner.store, f"sweep-{name}-{number}", items, chunk)
        for number in range(refinement.sweeps)
    ]
    whole = (n for n in reversed(range(len(groups))) if not runner.missing(groups[n]))
    done = next(whole, -1) + 1
    runner.monitor.advance(done * items, resumed=True)
    rankings = [dense, *(Ranking(dense.corpus, dense.nearest, dense.length, g) for g in groups)]
    for number in range(done, len(groups)):
        runner.fill("refine", groups[number], _sweep, refinement, number, rankings[number])
        if number:
            groups[number - 1].delete()
    return groups[-1]


def _sweep(rows: slice, refinement: Refinement, number: int, last: Ranking) -> Arrays:
    return refinement.sweep(number, last.state, rows, last.corpus.measure)


def publish_refined(ranking: Ranking, target: Group) -> None:
    target.save(ranking.corpus.numbering.by_position(ranking.lists))
