"""Users' own views and re-rankers."""

import subprocess
import sys

import numpy as np
import pytest

import dshape
from tests.collections import computed

MODULE = """
import dshape

class Rough(dshape.VectorView):
    side: int = 4

    def vector(self, image):
        return image.grey(self.side)
"""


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
