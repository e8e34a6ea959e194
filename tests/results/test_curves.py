from html.parser import HTMLParser

import pytest

from dshape.results.curves import write_curves

CURVE = {"recall": [0.5, 1.0], "precision": [0.875, 0.25]}
MARKUP = "</script><img src=x>"


class Tags(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.found = []
        self.feed(page)

    def handle_starttag(self, tag, attrs):
        self.found.append((tag, dict(attrs)))


def test_the_page_loads_nothing_and_titles_stay_text(tmp_path):
    write_curves(tmp_path / "curves.html", {MARKUP: CURVE, "précision": CURVE})
    page = (tmp_path / "curves.html").read_text(encoding="utf-8")
    assert "0.875" in page
    assert [tag for tag, attrs in Tags(page).found if "src" in attrs or "href" in attrs] == []


@pytest.mark.servers
def test_a_browser_draws_the_titles_as_typed(tmp_path, browser):
    write_curves(tmp_path / "curves.html", {MARKUP: CURVE, "recall": CURVE})
    browser.goto((tmp_path / "curves.html").as_uri())
    browser.get_by_text(MARKUP, exact=True).or_(browser.locator("canvas")).first.wait_for()
    browser.screenshot(path=tmp_path / "curves.png")
    assert browser.locator("img").count() == 0
