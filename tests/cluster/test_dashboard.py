import urllib.request

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tornado.httpclient import HTTPClientError, HTTPRequest
from tornado.websocket import websocket_connect

from dshape.cluster import dashboard
from dshape.cluster.dashboard.page import MOST_BARS, size_bars
from dshape.cluster.local import local_cluster
from dshape.cluster.report import write_report
from dshape.progress import TOPIC, Progress, Skipped, StageProgress

ODD_NAME = "</script><img src=x onerror=alert(1)> $$x^2$$ & {{ 1 + 1 }}.png"


def halfway():
    return Progress(
        store="s3://surveys/<b>plankton</b>.zarr",
        items=60_000,
        plan="streamed",
        stages=[
            StageProgress("describe", "images", 60_000, 60_000, resumed=12_000, seconds=41.2),
            StageProgress("compare", "tiles", 120, 45, seconds=150),
            StageProgress("rerank", "iterations", 10),
        ],
        tiles=[[float(min(i, j) < 3) for j in range(15)] for i in range(15)],
        cohesion=[0.61, 0.7, 0.745, 0.76, 0.764],
        cluster_sizes=[(size, 400 // size + 60 * (size == 20)) for size in range(1, 25)],
        skipped=[Skipped(ODD_NAME, "not an image"), Skipped("day 2/blank.png", "no foreground")],
        skipped_count=140,
    )


def plotted(page, source):
    return page.evaluate("name => Bokeh.documents[0].get_model_by_name(name).data", source)


def assert_shows_halfway(page):
    page.get_by_text("45 of 120 tiles").wait_for()
    compare = page.locator("tr", has_text="compare").locator("td").all_inner_texts()
    assert compare[3:] == ["0.3/s", "0:02:30", "0:04:10"]
    assert page.locator(".skipped td").first.inner_text() == ODD_NAME
    assert "<b>plankton</b>" in page.locator("h1").inner_text()
    assert plotted(page, "cohesion")["cohesion"] == halfway().cohesion
    assert plotted(page, "sizes")["clusters"][:2] == [400, 200]


@given(st.dictionaries(st.integers(1, 10**6), st.integers(1, 1000)))
def test_bars_count_every_cluster_once(clusters):
    bars = size_bars(list(clusters.items()))
    assert sum(bars["clusters"]) == sum(clusters.values())
    assert len(bars["clusters"]) <= MOST_BARS


def test_other_web_sites_cannot_open_the_dashboards_socket():
    async def handshake(address, origin):
        url = f"{address.replace('http', 'ws')}/dshape/ws"
        try:
            (await websocket_connect(HTTPRequest(url, headers={"Origin": origin}))).close()
        except HTTPClientError as refusal:
            return refusal.code
        return 101

    with local_cluster(1, None, False) as (client, address):
        with urllib.request.urlopen(f"{address}/status") as response:
            assert 'href="dshape"' in response.read().decode()
        assert client.sync(handshake, address, "http://example.com") == 403
        assert client.sync(handshake, address, address) == 101


@pytest.mark.servers
def test_the_report_draws_without_a_network(browser, tmp_path):
    write_report(halfway(), tmp_path / "report.html")
    browser.goto((tmp_path / "report.html").as_uri())
    assert_shows_halfway(browser)
    browser.screenshot(path=tmp_path / "report.png")


@pytest.mark.servers
def test_the_page_follows_what_is_published(browser, tmp_path):
    with local_cluster(1, None, False) as (client, address):
        dashboard.install(client)
        browser.goto(f"{address}/dshape")
        browser.get_by_text("No run has reported yet").wait_for()
        browser.screenshot(path=tmp_path / "empty.png")
        dashboard.install(client)
        client.log_event(TOPIC, msgspec.to_builtins(halfway()))
        assert_shows_halfway(browser)
        browser.screenshot(path=tmp_path / "dashboard.png")
        browser.get_by_role("link", name="Status").click()
        browser.locator("canvas").first.wait_for()
        assert browser.get_by_role("link", name="Dshape").count() == 1
