import numpy as np
import pytest

import dshape
from tests.collections import clustered_vectors, saved, shape, write_shapes
from tests.drawing import encoded

pytestmark = pytest.mark.servers
MARKUP = "<img src=x> & #1.png"


@pytest.fixture
def expect(browser):
    from playwright.sync_api import expect

    expect.set_options(timeout=60_000)
    return expect


def all_pictures_load(page):
    return page.evaluate(
        "Promise.all([...document.images].map((i) => i.decode())).then(() => true)"
    )


def test_browse_query_and_compare(browser, expect, serve, collection):
    browser.goto(serve(collection.location))
    expect(browser.locator(".tile")).to_have_count(48)
    browser.fill("#search", "kind2")
    expect(browser.locator(".tile")).to_have_count(12)

    browser.click(".tile")
    for kind, raw in (("raw", True), ("reranked", False)):
        found = collection.query("kind2/0002.png", 21, raw=raw)[1:]
        right = int((found.label == "kind2").sum())
        expect(browser.locator(f"#{kind} .right")).to_have_count(right)
        expect(browser.locator(f"#{kind} .wrong")).to_have_count(20 - right)
        expect(browser.locator(f"#{kind}")).to_contain_text("vote: kind2")
    assert all_pictures_load(browser)
    browser.locator("#reranked .tile").last.hover()
    expect(browser.locator("#comparison")).to_contain_text(found.name.iloc[-1])
    expect(browser.locator("#comparison polygon")).to_have_count(2)
    browser.select_option("#depth", "10")
    expect(browser.locator("#raw .tile")).to_have_count(10)

    browser.click("#clusters-tab")
    expect(browser.locator("h1")).to_contain_text("the largest first")
    browser.click("h2 a")
    largest = collection.dataset.clusters.to_series().value_counts().max()
    expect(browser.locator(".tile")).to_have_count(int(largest))


def test_dropping_images(browser, expect, serve, collection):
    browser.goto(serve(collection.location))
    expect(browser.locator(".tile")).to_have_count(48)
    transfer = browser.evaluate_handle(
        """(bytes) => {
            const transfer = new DataTransfer();
            transfer.items.add(new File([new Uint8Array(bytes)], "new.png"));
            return transfer;
        }""",
        list(encoded(shape(101))),
    )
    browser.dispatch_event("main", "drop", {"dataTransfer": transfer})
    expect(browser.locator("#reranked")).to_contain_text("vote: kind1")
    assert all_pictures_load(browser)
    browser.set_input_files("#file", {"name": "a.png", "mimeType": "image/png", "buffer": b"no"})
    expect(browser.locator("#error")).to_contain_text("cannot use a.png")


def test_names_stay_text_and_additions_appear(browser, expect, serve, run, client, tmp_path):
    run(write_shapes(tmp_path / "first", 8), tmp_path / "store", rerank="none")
    browser.goto(serve(tmp_path / "store"))
    expect(browser.locator(".tile")).to_have_count(8)
    expect(browser.locator("#clusters-tab")).to_be_hidden()
    shape(50).save(write_shapes(tmp_path / "more", 1, first=8) / MARKUP)
    dshape.add(tmp_path / "store", tmp_path / "more", client=client, progress=False)
    browser.get_by_text(MARKUP).click()
    expect(browser.locator("h2")).to_have_text([MARKUP, "Outlines, aligned", "Neighbours"])
    expect(browser.locator("img[src=x]")).to_have_count(0)
    assert all_pictures_load(browser)


@pytest.mark.parametrize(("descriptor", "pictures"), [("vectors", 0), ("gray", 21)])
def test_collections_without_outlines(browser, expect, serve, run, tmp_path, descriptor, pictures):
    source = saved(tmp_path / "v.npy", clustered_vectors(130))
    if pictures:
        (source := tmp_path / "photos").mkdir()
        for n, noise in enumerate(np.random.default_rng(0).integers(0, 256, (130, 20, 30, 3))):
            (source / f"{n}.png").write_bytes(encoded(noise.astype(np.uint8)))
    run(source, tmp_path / "store", descriptor=descriptor, rerank="none")
    browser.goto(serve(tmp_path / "store"))
    browser.get_by_text("Next").click()
    expect(browser.locator(".tile")).to_have_count(10)
    browser.click(".tile")
    expect(browser.locator("#raw .tile")).to_have_count(20)
    expect(browser.locator("main img")).to_have_count(pictures)
    expect(browser.locator("#comparison")).to_be_empty()
