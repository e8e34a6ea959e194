import subprocess
import sys

import pytest

KERNELS = """
from dshape.jit import kernel
from package.middle import FACTOR

@kernel
def scaled(value):
    return FACTOR * value

print(scaled(1), sum(scaled.stats.cache_hits.values()))
"""


@pytest.mark.slow
def test_a_kernel_is_kept_until_a_module_that_it_imports_changes(tmp_path):
    def result_and_hits(factor):
        (package / "constants.py").write_text(f"FACTOR = {factor}\n")
        command = [sys.executable, "-B", "-c", "import package.kernels"]
        return subprocess.check_output(command, cwd=tmp_path, text=True).strip()

    package = tmp_path / "package"
    package.mkdir()
    (package / "middle.py").write_text("from package.constants import FACTOR\n")
    (package / "kernels.py").write_text(KERNELS)
    assert [result_and_hits(factor) for factor in (2, 2, 3)] == ["2 0", "2 1", "3 0"]
