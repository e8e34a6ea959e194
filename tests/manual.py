"""The pages of the manual, and the examples in them."""

import re
import textwrap
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
_BLOCK = re.compile(r"(?:as\s`(\w+\.py)`:\s+)?```(\w*)\n(.*?) *```", re.DOTALL)


class Example(NamedTuple):
    file: str
    """The name to save it under, where the page gives one."""
    language: str
    code: str


def examples(page):
    found = _BLOCK.findall(page.read_text("utf-8"))
    return [Example(file, language, textwrap.dedent(code)) for file, language, code in found]


def quotations(page):
    """The code that stands within sentences and tables."""
    return re.findall(r"`([^`]+)`", _BLOCK.sub("", page.read_text("utf-8")))
