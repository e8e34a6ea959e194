"""The manual's examples work, its links lead somewhere, and it names every setting."""

import re
import shlex
import sys
from pathlib import Path

import pytest

from dshape.demo import draw_collection
from dshape.descriptors.catalogue import RECIPES, VIEWS
from dshape.job.job import resolve
from dshape.job.options import Resources
from dshape.reranking.catalogue import RERANKERS
from dshape.settings import names_of

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
EXAMPLE = re.compile(r"(?:as\s`(\w+\.py)`:\s+)?```(sh|python)\n(.*?)```", re.DOTALL)


@pytest.mark.parametrize("pages", ["guide", "python store", "extending"])
def test_examples(cli, tmp_path, monkeypatch, pages):
    draw_collection(tmp_path / "shapes", per_kind=4)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    text = "".join((ROOT / f"docs/{page}.md").read_text("utf-8") for page in pages.split())
    examples = EXAMPLE.findall(text)
    assert len(examples) > 2
    for file, language, code in examples:
        if file:
            Path(file).write_text(code)
        elif language == "python":
            exec(code, {})
        else:
            for line in code.splitlines():
                result = cli(*shlex.split(line)[1:])
                assert result.status == 0, (line, result.err)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_every_setting_is_documented():
    names = set(names_of(Resources)) | {*VIEWS, *RECIPES, *RERANKERS}
    jobs = [{"descriptor": name} for name in (*VIEWS, *RECIPES)] + [
        {"rerank": n} for n in RERANKERS
    ]
    for job in jobs:
        for key, value in resolve(job)[0].record.items():
            names.update(value if isinstance(value, dict) else [key])
    quoted = re.findall(r"`([^`\n]+)`", "".join(page.read_text("utf-8") for page in PAGES))
    assert names - set(re.findall(r"\w+", " ".join(quoted))) == set()
