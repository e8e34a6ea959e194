import pytest

from dshape.errors import InputError, UnusableImage
from dshape.inputs.sources import open_source

LEAF, STONE = [[0, 0], [4.5, 0], [3, -8]], [[1, 1], [5, 1], [5, 7]]
POINTS = [("007", *point) for point in LEAF] + [("NA", *point) for point in STONE]


@pytest.fixture
def outlines(tmp_path):
    def read(text):
        (tmp_path / "points.csv").write_bytes(text.encode())
        source = open_source(tmp_path / "points.csv")
        names = [entry.name for entry in source.entries()]
        return {
            name: points if isinstance(points, UnusableImage) else points.tolist()
            for name, points in zip(names, source.read(names), strict=True)
        }

    return read


def sheet(header, row, points=POINTS):
    return header + "".join(row.format(*point, n=n) for n, point in enumerate(points))


@pytest.mark.parametrize(
    "text",
    [
        sheet("id,x,y\n", "{},{},{}\n"),
        sheet("", "{}  {} {}\n"),
        sheet("\ufeffLeaves\r\n\r\nName;X (px);Y (px)\r\n", "{};{};{}\r\n").replace(".", ","),
        sheet(",y,x,specimen\n", '{n},{2},{1},"{0}"\n\n'),
        sheet("id\tx\ty\tclass\n\tpx\tpx\t\n", "{}\t{}\t{}\tleaf\n"),
        sheet("index,shape-type,vertex-index,axis-0,axis-1\n", "{0},polygon,{n},{2},{1}\n"),
        sheet("id,x,y\n", "{},{},{}\n", [POINTS[index] for index in (3, 0, 4, 1, 5, 2)]),
    ],
)
def test_layouts_give_the_same_outlines(outlines, text):
    assert outlines(text) == {"007": LEAF, "NA": STONE}


def test_a_point_column_gives_the_order(outlines):
    assert outlines("point,x,y\n2,3,-8\n0,0,0\n1,4.5,0\n") == {"points.csv": LEAF}


def test_objects_are_named_within_their_files(outlines):
    found = outlines(sheet("file,object,x,y\n", "a.png,{},{},{}\n") + "b.png,1,0,0\n")
    assert list(found) == ["a.png#007", "a.png#NA", "b.png#1"]
    assert isinstance(found["b.png#1"], UnusableImage)


def test_only_the_changed_outline_has_a_new_stamp(outlines, tmp_path):
    entries = []
    for extra in ("", "NA,2,7\n"):
        outlines(sheet("id,x,y\n", "{},{},{}\n") + extra)
        entries.append(open_source(tmp_path / "points.csv").entries())
    assert [old == new for old, new in zip(*entries, strict=True)] == [True, False]


@pytest.mark.parametrize("row", ["NA;1;nan", "NA;1", "NA;one;1", ";1;1", "NA;1;2;3", "NA;1,200;1"])
def test_a_flawed_point_is_refused_by_its_line(outlines, row):
    with pytest.raises(InputError, match="line 9"):
        outlines(sheet("Title\nid;x;y\n", "{};{};{}\n") + row)
