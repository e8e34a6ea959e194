import json
import os
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from dshape.cli.arguments import EXPORTS, parse
from dshape.cli.setting_flags import SWITCHES
from dshape.descriptors.catalogue import RECIPES, VIEWS
from dshape.job.job import resolve
from dshape.reranking.catalogue import RERANKERS
from dshape.results import export
from tests.collections import shape, write_shapes


def test_run_status_evaluate_export(cli, shapes, tmp_path):
    store = tmp_path / "store"
    ran = cli("run", f"{shapes}/kind[01]/*.png", store, "--rerank", "distopt", "--class-size=12")
    assert ran[:2] == (0, f"{store}: 24 items, 0 skipped\n")
    assert "Dashboard: http://127.0.0.1:" in ran.err

    status = json.loads(cli("status", store, "--json").out)
    assert (status["items"], status["skipped"], status["plan"]) == (24, [], "stored")
    assert status["job"]["distopt"]["class_size"] == 12
    assert {"describe", "compare", "rerank"} <= status["seconds"].keys()
    assert "finished" in cli("status", store).out

    scores = json.loads(cli("evaluate", store, "--json").out)
    assert 0.9 < scores["raw"]["map"] <= scores["reranked"]["map"] <= 1
    assert "bull's-eye at 24" in cli("evaluate", store).out

    assert cli("export", store, "names", tmp_path / "names.txt").status == 0
    assert cli("export", store, "ranks", tmp_path / "ranks.npy", "-k", 3).status == 0
    names = np.array((tmp_path / "names.txt").read_text().splitlines())
    nearest = names[np.load(tmp_path / "ranks.npy")[0]].tolist()
    answer = json.loads(cli("query", store, names[0], "-k", 3, "--json").out)
    assert [result["name"] for result in answer["results"]] == nearest
    assert answer["vote"] == "kind0"


@pytest.mark.parametrize(("broken", "status"), [(2, 0), (6, 2)])
def test_unusable_images_are_skipped_and_listed(cli, tmp_path, broken, status):
    folder = write_shapes(tmp_path / "shapes", 10)
    Image.new("L", (20, 20)).save(folder / "blank.png")
    for number in range(1, broken):
        (folder / f"broken{number}.png").write_bytes(b"\x89PNG not really")

    assert cli("run", folder, tmp_path / "store").status == status

    found = json.loads(cli("status", tmp_path / "store", "--json").out)
    assert (found["items"], len(found["skipped"])) == (10, broken)
    assert found["skipped"][0]["name"] == "blank.png"
    assert all(image["reason"] for image in found["skipped"])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "nowhere", "store"], "nowhere"),
        (["run", "junk", "store"], "no usable image"),
        (["run", "junk", "store", "--wrokers", "2"], "did you mean workers"),
        (["run", "junk", "store", "--memory", "lots"], "such as 8GB"),
        (["run", "junk", "store", "--job", "missing.toml"], "missing.toml"),
        (["run", "junk", "store", "--s1", "[1,"], "--s1"),
        (["run", "junk", "junk/a.png"], "not a dshape store"),
        (["run", "junk", "store", "--names"], "expected one argument"),
        (["run", "junk", "store", "--cfd", "1", "--cfd.points", "3"], "is a table"),
        (["run", "junk", "store", "--cfd.points", "3", "--cfd", "1"], "--cfd is a table"),
        (["status", "store", "--report", "junk/a.png"], "end it in .html"),
        (["evaluate", "store", "--plot", "junk/a.png"], "end it in .html"),
        (["run", "junk"], "STORE"),
        (["status", "junk"], "not a dshape store"),
        (["query", "store", "a.png"], "no dshape store"),
        (["frobnicate"], "invalid choice"),
    ],
)
def test_a_users_mistake_gets_one_line(cli, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "junk").mkdir()
    (tmp_path / "junk/a.png").write_bytes(b"")
    status, out, err = cli(*arguments)
    assert (status, out) == (2, "")
    assert err.splitlines()[-1].startswith("dshape: ")
    assert message in err.splitlines()[-1]


def test_help_loads_no_heavy_library():
    script = "import sys, dshape.cli; dshape.cli.parse(['status', 'x']); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"numpy", "dask", "zarr", "numba"} & set(loaded)


def test_the_demo_shows_a_gain(tmp_path):
    out = subprocess.check_output([sys.executable, "-m", "dshape", "demo", tmp_path], text=True)
    before, after = next(line for line in out.splitlines() if "MAP" in line).split()[-2:]
    assert 0.7 < float(before) < float(after)
    assert Image.open(tmp_path / "results.png").width > 1000


def test_a_script_needs_no_main_guard(shapes, tmp_path):
    script = tmp_path / "script.py"
    script.write_text(f"import dshape\nprint(len(dshape.run({str(shapes)!r}, 'store')))\n")
    assert subprocess.check_output([sys.executable, script], cwd=tmp_path, text=True) == "48\n"


@pytest.mark.parametrize(
    ("line", "settings"),
    [
        ("--objects masks store", {"objects": "true"}),
        ("masks --processes store", {"processes": "true"}),
        ("--segmentation.objects masks store", {"segmentation": {"objects": "true"}}),
        ("--mirror masks store", {"mirror": "true"}),
        ("masks --cfd.mirror store --points 256", {"cfd": {"mirror": "true"}, "points": "256"}),
        ("masks store --my-switch", {"my_switch": True}),
        ("--objects false masks store", {"objects": "false"}),
    ],
)
def test_a_switch_may_stand_anywhere(line, settings):
    parsed = parse(["run", *line.split()])
    assert (parsed.source, parsed.store, parsed.settings) == ("masks", "store", settings)


def test_the_grammar_knows_every_switch_and_export():
    jobs = [{"descriptor": name} for name in (*VIEWS, *RECIPES)]
    jobs += [{"rerank": name} for name in RERANKERS]
    tables = [table for job in jobs for table in resolve(job)[0].record.values()]
    values = [pair for table in tables if isinstance(table, dict) for pair in table.items()]
    assert {name for name, value in values if isinstance(value, bool)} <= set(SWITCHES)
    assert tuple(export.EXPORTS) == EXPORTS


def test_a_report_is_saved_whole_or_not_at_all(cli, collection, tmp_path):
    report = tmp_path / "new" / "report.html"
    assert cli("status", collection.location, "--report", report).status == 0
    assert "48 items" in report.read_text("utf-8")
    refused = cli("status", collection.location, "--report", report / "inside.html")
    assert (refused.status, list(report.parent.iterdir())) == (2, [report])
    assert "cannot write" in refused.err


def test_output_outlasts_an_error_and_a_narrow_encoding(run, tmp_path):
    store = tmp_path / "\u5f62"
    run(write_shapes(tmp_path / "shapes", 8), store, descriptor="cfd")
    environment = os.environ | {"PYTHONIOENCODING": "cp1252", "PYTHONUNBUFFERED": ""}
    command = [sys.executable, "-m", "dshape", "evaluate", store, tmp_path / "nowhere"]
    ended = subprocess.run(command, capture_output=True, env=environment, check=False)
    assert ended.returncode == 2
    assert rb"\u5f62: 8 items" in ended.stdout


def test_adding_reports_its_own_skipped_files(run, cli, tmp_path):
    folder, store = write_shapes(tmp_path / "shapes", 8), tmp_path / "store"
    (folder / "mended.png").write_bytes(b"")
    run(folder, store, descriptor="cfd")
    shape(8).save(folder / "mended.png")
    (folder / "broken.png").write_bytes(b"")
    added = cli("add", store, folder)
    assert added.out == f"{store}: 9 items, 1 skipped\n"
    assert "Skipped broken.png" in added.err


@pytest.mark.parametrize(("source", "store"), [("shapes", "mine.zarr"), ("mine", "shapes.zarr")])
def test_the_demo_leaves_a_users_files_alone(run, cli, tmp_path, source, store):
    run(write_shapes(tmp_path / source, 4), tmp_path / store, descriptor="cfd")
    before = sorted(tmp_path.rglob("*"))
    status, _, err = cli("demo", tmp_path)
    assert (status, sorted(tmp_path.rglob("*"))) == (2, before)
    assert "name a new folder" in err
