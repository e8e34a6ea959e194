"""Users' own views and re-rankers."""

import subprocess
import sys

import numpy as np
import pytest

import dshape
from dshape.demo import draw_collection
from tests.collections import computed, write_shapes
from tests.manual import ROOT, examples
from tests.reference.pruning import recall_at_ten

MODULE = """
import dshape

class Rough(dshape.VectorView):
    side: int = 4

    def vector(self, image):
        return image.grey(self.side)
"""


@pytest.fixture
def manuals_modules(tmp_path, monkeypatch):
    """The manual's two modules, and 72 drawn shapes of 12 kinds."""
    modules = [example for example in examples(ROOT / "docs/extending.md") if example.file]
    for module in modules:
        assert len(module.code.splitlines()) < 40
        (tmp_path / module.file).write_text(module.code, "utf-8")
    draw_collection(tmp_path / "shapes", per_kind=6)
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    yield
    for module in modules:
        sys.modules.pop(module.file.removesuffix(".py"), None)


@pytest.mark.usefixtures("manuals_modules")
def test_the_manuals_view_and_re_ranker_do_their_work(run):
    own = {"descriptor": "rings:Rings", "rerank": "scaling:LocalScaling"}
    collection = run("shapes", "stored", **own)
    scores = collection.evaluate()
    assert min(scores["raw"]["map"], scores["reranked"]["map"]) > 0.4  # Chance gives 0.3.
    cohesion = collection.status()["cohesion"]
    assert cohesion[-1] > cohesion[0]
    assert collection.query("shapes/gear/gear-01.png", k=1).name[0] == "gear/gear-01.png"

    ranks = collection.dataset.neighbors.values[:, :10]
    streamed = run("shapes", "streamed", plan="streamed", chunk=20, **own)
    assert (streamed.dataset.neighbors.values[:, :10] == ranks).all()
    matrix = dshape.pairwise(dshape.describe("shapes", descriptor=own["descriptor"]))
    assert (dshape.rerank(matrix, own["rerank"]).ranks[:, :10] == ranks).all()


@pytest.mark.slow
@pytest.mark.usefixtures("manuals_modules")
def test_the_manuals_view_can_be_pruned(run, tmp_path):
    job = {"descriptor": "rings:Rings", "rerank": "none", "plan": "pruned", "neighbors": 12}
    collection = run(write_shapes(tmp_path / "many", 1000), "pruned", **job)
    assert "graph" in collection.status()["groups"]
    neighbors = collection.dataset.neighbors.values[:, 1:]
    assert recall_at_ten(collection.distances.compute(), neighbors) >= 0.95


@pytest.mark.parametrize("processes", [False, True])
def test_a_class_defined_in_the_script_itself(shapes, tmp_path, processes):
    call = f"dshape.run({str(shapes)!r}, 's', descriptor=Rough(side=6), processes={processes})"
    (tmp_path / "script.py").write_text(f"{MODULE}\nprint({call}.dataset['Rough.vector'].shape)")
    out = subprocess.check_output([sys.executable, "script.py"], cwd=tmp_path, text=True)
    assert out == "(48, 36)\n"


def test_a_module_needs_trust_and_an_edit_is_noticed(run, shapes, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    module, store = tmp_path / "my_views.py", tmp_path / "store"
    module.write_text(MODULE)
    run(shapes, store, descriptor="my_views:Rough", side=5)

    assert len(dshape.open(store).dataset.neighbors) == 48
    with pytest.raises(dshape.InputError, match="trust"):
        dshape.open(store).query(np.eye(9))
    assert len(dshape.open(store, trust=True).query(np.eye(9))) == 10
    assert computed(run(shapes, store, trust=True))["describe"] == 0

    module.write_text(MODULE.replace("self.side)", "self.side) // 2"))
    assert computed(run(shapes, store, trust=True))["describe"] == 0  # The old code still runs.
    del sys.modules["my_views"]
    with pytest.raises(dshape.InputError, match="my_views:Rough has changed"):
        dshape.open(store, trust=True).query(np.eye(9))
    assert computed(run(shapes, store, trust=True))["describe"] == 48
    del sys.modules["my_views"]


@pytest.mark.slow
def test_a_module_off_the_path_reaches_the_describing_processes(shapes, tmp_path):
    (tmp_path / "elsewhere").mkdir()
    (tmp_path / "elsewhere/hidden.py").write_text(MODULE)
    script = f"""
import sys
import dshape.stages.plan as plan
sys.path.append("elsewhere")
from hidden import Rough, dshape
sys.path.remove("elsewhere")
plan.SPREAD_WORK = plan.PROCESS_IMAGES = 1
print(len(dshape.run({str(shapes)!r}, "store", descriptor=Rough, workers=2)))
"""
    words = [sys.executable, "-c", script]
    assert subprocess.check_output(words, cwd=tmp_path, text=True, timeout=120) == "48\n"
