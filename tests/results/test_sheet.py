import pickle

import numpy as np
import pandas
from PIL import Image

from dshape.inputs.images import decode
from dshape.results.thumbnails import as_data_url
from tests.collections import shape


def test_a_notebook_shows_thumbnails_of_a_plain_frame(collection, tmp_path):
    shape(100).save(file := tmp_path / "<img src=x>.png")
    frame = collection.query(file, k=3)
    page = frame._repr_html_()
    own = as_data_url(decode(file.read_bytes()).image().facts()["thumbnail"])
    found = map(as_data_url, collection.dataset.thumbnail.sel(name=list(frame.name)).values)
    assert [part.partition('"')[0] for part in page.split('<img src="')[1:]] == [own, *found]
    assert "<table" in page
    assert "<img src=x>" not in page
    assert type(frame) is pandas.DataFrame
    pandas.testing.assert_frame_equal(pickle.loads(pickle.dumps(frame)), frame)

    file.unlink()
    assert frame._repr_html_() == frame.copy()._repr_html_()


def test_many_answers_stay_bounded(cli, collection, tmp_path):
    page = collection.query(collection.names, k=48)._repr_html_()
    assert page.count("<img") == 10 * (1 + 12)
    assert "The first 10 of 48 queries and 12 of 48 results" in page
    out = tmp_path / "many.png"
    assert cli("query", collection.location, *collection.names, "-k", 48, "--plot", out).status == 0
    assert np.less(Image.open(out).size, (1300, 6500)).all()


def test_the_plot_starts_with_the_query(cli, collection, tmp_path):
    red = Image.composite(
        *(Image.new("RGB", shape(100).size, c) for c in ("red", "black")), shape(100).convert("L")
    )
    red.save(tmp_path / "red.png")
    out = tmp_path / "plot.png"
    assert cli("query", collection.location, tmp_path / "red.png", "--plot", out).status == 0
    _, columns = np.nonzero((np.asarray(Image.open(out)) == (255, 0, 0)).all(axis=2))
    assert 0 < columns.max() < 112
    assert cli("query", collection.location, tmp_path / "red.png", "--plot", "a.doc").status == 2
