"""The manual's examples work, its links lead somewhere, and it names every flag and setting."""

import ast
import importlib.util
import inspect
import re
import shlex
import shutil
import sys
import tomllib
from pathlib import Path

import dask.config
import pytest
import yaml
from distributed.cli import dask_scheduler, dask_worker
from PIL import Image

import dshape
from dshape.cli.arguments import grammar, parse
from dshape.demo import draw_collection
from dshape.descriptors.catalogue import RECIPES, VIEWS
from dshape.job.job import resolve
from dshape.job.layers import parse_job, read_job_file
from dshape.job.options import Resources
from dshape.reranking.catalogue import RERANKERS
from dshape.settings import names_of
from tests.manual import PAGES, ROOT, examples, quotations
from tests.photographs import photograph

ONLY_PARSED = re.compile(r"s3://|--cluster|embedding|^dshape (view|submit)")
"""These need a server or a download, or never end. Each has a test of its own."""
COMMANDS = grammar()[1]

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)


@pytest.fixture(scope="module")
def drawn(tmp_path_factory):
    """What the pages take for granted: the demo's folder, and some more images."""
    folder = tmp_path_factory.mktemp("manual")
    draw_collection(folder / "shapes", per_kind=4)
    shutil.copytree(folder / "shapes", folder / "masks")
    shutil.copy(folder / "shapes/dog/dog-01.png", folder / "new.png")
    (folder / "photos").mkdir()
    for seed in range(12):
        Image.fromarray(photograph(seed)).save(folder / "photos" / f"{seed}.jpg")
    shutil.copytree(folder / "photos", folder / "wang")
    shutil.copytree(ROOT / "jobs", folder / "jobs")
    return folder


@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.stem)
def test_examples(cli, run, drawn, tmp_path, monkeypatch, page):
    shutil.copytree(drawn, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    if page.stem in ("store", "exports"):
        run("shapes", "shapes.zarr")
    for file, language, code in examples(page):
        if file:
            Path(file).write_text(code, "utf-8")
        elif language == "sh":
            for line in code.replace("\\\n", "").splitlines():
                follow(cli, *shlex.split(line, comments=True))
        elif language == "python":
            execute(code)
        elif language == "toml":
            resolve(parse_job(code, page.name))
        elif language == "yaml":
            assert set(keys_of(yaml.safe_load(code))) <= set(keys_of(dask.config.config))


def follow(cli, program="", *words):
    if program == "dshape":
        parsed = parse(words)
        if not ONLY_PARSED.search(" ".join([program, *words])):
            result = cli(*words)
            assert result.status == 0, (words, result.err)
        elif "job" in parsed:
            resolve(read_job_file(parsed.job) if parsed.job else {}, parsed.settings)
    elif program == "dask":
        command = {"scheduler": dask_scheduler, "worker": dask_worker}[words[0]].main
        command.make_context(words[0], list(words[1:]))
    elif program == "make":
        assert f"\n{words[0]}:" in (ROOT / "Makefile").read_text("utf-8")
    elif program == "pip":
        project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
        assert words[-1] in [".", *(f".[{extra}]" for extra in project["optional-dependencies"])]
    for word in words:
        assert not word.startswith("deploy") or (ROOT / word).exists()


def execute(code):
    """Where a module is missing, as for SLURM, dshape's calls must still fit their signatures."""
    if all(map(importlib.util.find_spec, re.findall(r"^(?:from|import) (\w+)", code, re.M))):
        exec(code, {})
        return
    calls = [node for node in ast.walk(ast.parse(code)) if isinstance(node, ast.Call)]
    [call] = [call for call in calls if ast.unparse(call.func) == "dshape.run"]
    keywords = {keyword.arg: None for keyword in call.keywords}
    assert "settings" not in inspect.signature(dshape.run).bind(*call.args, **keywords).arguments


def keys_of(table):
    for key, value in table.items():
        if isinstance(value, dict):
            yield from (f"{key}.{inner}" for inner in keys_of(value))
        else:
            yield key


def test_a_job_file_its_flags_and_its_keywords_are_the_same(monkeypatch):
    shown = {language: code for _, language, code in examples(ROOT / "docs/reference.md")}
    given = [parse_job(shown["toml"], ""), parse(shlex.split(shown["sh"])[1:]).settings]
    monkeypatch.setattr(dshape, "run", lambda *_, **keywords: given.append(keywords))
    exec(shown["python"], {})
    from_file, from_flags, from_keywords = (resolve(layer)[0].record for layer in given)
    assert from_file == from_flags == from_keywords != resolve({})[0].record


@pytest.mark.parametrize("file", sorted(ROOT.glob("jobs/*.toml")), ids=lambda file: file.stem)
def test_job_files(file):
    assert resolve(read_job_file(file)) != resolve({})


@each_page
def test_links(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


@pytest.fixture(scope="module")
def settings():
    names = set(names_of(Resources))
    jobs = [{"descriptor": name} for name in (*VIEWS, *RECIPES)]
    for job in jobs + [{"rerank": name} for name in RERANKERS]:
        for key, value in resolve(job)[0].record.items():
            names.update(value if isinstance(value, dict) else [key])
    return names


def flags_in(text):
    return set(re.findall(r"(?<![\w-])(?:--[a-z][\w.-]*|-k\b)", text))


@each_page
def test_the_commands_and_flags_in_the_text_exist(page, settings):
    blocks = [code for _, language, code in examples(page) if language in ("", "text")]
    for quoted in [*quotations(page), *blocks]:
        match quoted.split():
            case ["dshape", name, *_] if name[0] != "-":
                commands = [COMMANDS[name]]
            case [first, *_] if first.startswith("--") or first in COMMANDS:
                commands = COMMANDS.values()
            case _:
                continue
        known = flags_in(" ".join(command.format_help() for command in commands))
        if any(command.get_default("takes_settings") for command in commands):
            known |= {f"--{name.replace('_', '-')}" for name in settings}
        assert {re.sub(r"\w+\.", "", flag) for flag in flags_in(quoted)} <= known, quoted


def test_the_reference_has_every_command_with_its_flags(settings):
    rows = [q for q in quotations(ROOT / "docs/reference.md") if q.startswith("dshape ")]
    elsewhere = {"--trust", "--job", *(f"--{name}" for name in settings - {"threshold"})}
    for name, command in COMMANDS.items():
        row = next(row for row in rows if row.split()[1] == name)
        assert flags_in(command.format_usage()) - elsewhere == flags_in(row), name


def test_every_setting_is_documented(settings):
    quoted = " ".join(quoted for page in PAGES for quoted in quotations(page))
    assert (settings | {*VIEWS, *RECIPES, *RERANKERS}) - set(re.findall(r"\w+", quoted)) == set()
