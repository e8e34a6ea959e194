"""dshape is installed away from the checkout, with nothing but what it declares, and runs."""

import functools
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image

from tests.collections import write_shapes
from tests.servers.programs import program

pytestmark = pytest.mark.servers

ROOT = Path(__file__).parents[1]
OLDEST_PYTHON, NEWEST_PYTHON = "3.11", "3.15"
INHERITED = ("PATH", "SYSTEMROOT", "TMPDIR", "TEMP")


def call(*command, **options):
    ended = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert ended.returncode == 0, ended.stderr
    return ended


def install(folder, version, *requirement):
    """The scripts' folder of a new environment."""
    python = sys.executable
    if not sys.version.startswith(f"{version}."):
        if not (micromamba := shutil.which("micromamba")):
            pytest.skip(f"micromamba is needed to get Python {version}")
        prefix = folder.with_name("python")
        channel = ["--override-channels", "--channel", "conda-forge"]
        call(micromamba, "create", "--yes", "--prefix", prefix, *channel, f"python={version}")
        python = prefix
    call(program("uv"), "venv", "--python", python, folder)
    call(program("uv"), "pip", "install", "--python", folder, *requirement)
    return folder / Path(sys.executable).parent.name


def installed_dshape(scripts, home, work, confinement=()):
    """Calls the command in `work`, without this process's variables."""
    variables = {name: os.environ[name] for name in INHERITED if name in os.environ}
    variables |= {"HOME": str(home), "USERPROFILE": str(home)}
    return functools.partial(call, *confinement, scripts / "dshape", cwd=work, env=variables)


def run_demo(dshape, folder):
    """Returns its messages."""
    ended = dshape("demo", folder)
    before, after = next(line for line in ended.stdout.splitlines() if "MAP" in line).split()[-2:]
    assert 0.7 < float(before) < float(after)
    assert Image.open(folder / "results.png").width > 1000
    assert "Warning" not in ended.stderr
    return ended.stderr


@pytest.mark.skipif(sys.platform == "win32", reason="Windows ignores a folder's write bit")
def test_a_wheel_with_the_oldest_dependencies_runs_where_nothing_is_writable(tmp_path):
    call(program("uv"), "build", "--wheel", "--out-dir", tmp_path / "dist", ROOT)
    [wheel] = (tmp_path / "dist").glob("*.whl")
    installed, home = tmp_path / "installed", tmp_path / "home"
    scripts = install(installed, OLDEST_PYTHON, "--resolution", "lowest-direct", wheel)
    [package] = installed.glob("lib/*/site-packages/dshape")
    assert files_in(package) == files_in(ROOT / "dshape")

    home.mkdir()
    folders = [home, *(Path(folder) for folder, _, _ in os.walk(installed))]
    # Root writes anywhere, unless it gives up that capability.
    dropped = ["--inh-caps=-dac_override", "--bounding-set=-dac_override"]
    confinement = ["setpriv", *dropped] if os.geteuid() == 0 else []
    dshape = installed_dshape(scripts, home, tmp_path, confinement)
    for folder in folders:
        folder.chmod(0o555)
    try:
        messages = run_demo(dshape, tmp_path / "demo")
        # The kernels that the demo does not compile.
        others = ["--descriptor", "cfd+photo", "--rerank", "distopt", "--plan", "pruned"]
        many = write_shapes(tmp_path / "many", 1200)
        dshape("run", many, "others.zarr", *others, "--neighbors", 40)
        assert list(tmp_path.glob("others.zarr/graph-*"))
    finally:
        for folder in folders:
            folder.chmod(0o755)
    assert "to keep them, set NUMBA_CACHE_DIR" in messages
    assert [*home.iterdir(), *package.rglob("__pycache__")] == []


def files_in(package):
    files = (path for path in package.rglob("*") if path.is_file())
    return {path.relative_to(package) for path in files if "__pycache__" not in path.parts}


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="this is no git checkout")
def test_a_git_url_runs_on_the_newest_python_and_compiles_once(tmp_path):
    scripts = install(tmp_path / "installed", NEWEST_PYTHON, f"git+{ROOT.as_uri()}")
    assert call(scripts / "python", "-V").stdout.startswith(f"Python {NEWEST_PYTHON}.")
    dshape = installed_dshape(scripts, tmp_path, tmp_path)
    assert "later runs reuse them" in run_demo(dshape, tmp_path / "first")
    assert "Compiling" not in run_demo(dshape, tmp_path / "second")
