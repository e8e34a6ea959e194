import csv

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dshape.errors import InputError
from dshape.inputs.labels import Labels, folder_labels, mapped_labels, read_labels
from dshape.inputs.sources import open_source

FILES = ["set/0", "set/1", "set/a b", "set/é,x"]
NAMES = [f"{file}.png" for file in FILES]
CLASSES = ["big cat", "crème", "big cat", "crème"]


@pytest.fixture
def labels(tmp_path):
    def read(text, names=NAMES, encoding="utf-8"):
        (tmp_path / "labels.csv").write_bytes(text.encode(encoding))
        return read_labels(tmp_path / "labels.csv", names)

    return read


def sheet(header, row):
    return header + "".join(
        row.format(f=file, base=file[4:], upper=file.upper(), c=label, n=n, code=n % 2)
        for n, (file, label) in enumerate(zip(FILES, CLASSES, strict=True))
    )


@pytest.mark.parametrize(
    "text",
    [
        sheet("file,class\n", '"{f}.png",{c}\n'),
        sheet("", '"{f}.png", {c} \r'),
        sheet("sep=;\r\nMy labels\r\n\r\nDatei;Klasse\r\n", "{f}.png;{c}\r\n;\r\n"),
        sheet("Exported,today\nLabel\tImage\n", "{c}\t{base}\n"),
        sheet("", "{base}.gif:{c}\n"),
        sheet("", "C:\\data\\set\\{base}.png|{c}\n"),
        sheet("", "./{upper}.PNG;{c};\n"),
        sheet(",file,species\n", '{n},"{f}.png",{c}\n'),
        sheet("path;class_id;class_name;checked\n", "{f};{code};{c};yes\n"),
        sheet("", "{n};{f}.png;{c};yes\n"),
        sheet("", "{f}.png;{c}\n").replace("é", "e\u0301").replace("è", "e\u0300", 1),
        sheet("", "{f}.png;{c}\n").replace("a b", "a\N{NO-BREAK SPACE}b"),
    ],
)
def test_layouts_give_the_same_labels(labels, text):
    assert labels(text) == Labels(CLASSES, [])


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_encodings_give_the_same_labels(labels, encoding):
    assert labels(sheet("file;class\n", "{f}.png;{c}\n"), encoding=encoding) == Labels(CLASSES, [])


@given(st.text(st.characters(categories=["L", "S"], min_codepoint=0xA0), min_size=1, max_size=5))
def test_utf8_is_never_taken_for_something_else(tmp_path_factory, word):
    path = tmp_path_factory.mktemp("words") / "labels.csv"
    path.write_text(f"a.png,1\n{word}.png,1\n", encoding="utf-8")
    assert read_labels(path, ["a.png"]).unmatched == [f"{word}.png"]


def test_strays_are_reported_and_the_unlabelled_have_no_class(labels):
    found = labels("gone.png,dog\nset/0.png,cat\nset/1.png,NA\nother/a b.png,cat\n")
    assert found == Labels(["cat", None, None, None], ["gone.png", "other/a b.png"])


def test_an_exact_name_overrules_a_loose_one(labels):
    assert labels("a.jpg,dog\na.png,cat\n", ["a.png"]) == Labels(["cat"], ["a.jpg"])


def test_names_as_spreadsheets_change_them(labels):
    names = ["007.png", "=1+1.png", "v1.left.png"]
    assert labels("7,a\n'=1+1.png,b\nv1.left,c\n", names) == Labels(["a", "b", "c"], [])


def test_a_dict_is_matched_like_a_file():
    classes = {"C:\\cells\\a.tif": "cell", "b": 7, "c.png": None, "gone.png": "dust"}
    found = mapped_labels(classes, ["a.tif#1", "b.png", "c.png"])
    assert found == Labels(["cell", "7", None], ["gone.png"])


def test_objects_have_their_own_label_or_their_files(labels):
    names = ["a.tif#1", "a.tif#2", "b.tif#1"]
    assert labels("a.tif,cell\na#2,dust\n", names) == Labels(["cell", "dust", None], [])


@pytest.mark.parametrize(
    "text",
    [
        "file,class\n3,2\n0,1\n1,2\n2,1\n",
        "1 1\n2 2\n3 1\n4 2\n",
        "file,class\nd.png,1\nc.png,2\nb.png,1\na.png,2\n",
        "d.png:1\nc.png:2\nb.png:1\na.png:2\n",
        "d.png,1\nc.png,2\nb.png,1\na.png,2\n",
        "1\n2\n1\n2\n",
        "class\n1\n2\n1\n2\n",
        ",0\n0,1\n1,2\n2,1\n3,2\n",
    ],
)
def test_rows_of_a_table_are_labelled_by_number_or_in_order(labels, text):
    assert labels(text, list("0123")) == Labels(list("1212"), [])


def test_a_lone_column_keeps_its_words_together(labels):
    assert labels("\n".join(CLASSES), list("0123")).classes == CLASSES


@pytest.mark.parametrize(
    ("text", "names", "cause"),
    [
        ("b.png,x\n1.png,x\n", ["a/1.png", "b/1.png", "b.png"], "line 2.*'a/1.png' or 'b/1.png'"),
        ("a,x\n", ["a.png", "a.gif"], "'a.png' or 'a.gif'"),
        ("a.png,x\na.png,y\n", ["a.png"], "line 2.*already has 'x'"),
        ("cat/1.png,cat\ndog/1.png,dog\n", ["1.png"], "already has 'cat'"),
        ("file,u,v\na,1,1\nb,1,2\nc,2,1\n", list("abc"), "'u' or 'v'"),
        ("a,cat\nb,cat\nc,Cat\n", list("abc"), "'Cat' once"),
        ("x.png,1\ny.png,1\n", ["a.png", "b.png"], "no name.*'a.png'"),
        ("file,class\nx.png,1\ny.png,1\n", list("012"), "2 labels for 3 rows"),
        ('a,cat\nb,"cat\nc,dog\n', list("abc"), "line 2 on.*quote"),
        ("file,class\n", ["a.png"], "no classes"),
        ("", ["a.png"], "empty"),
        ("PK\3\4\0\0\0\0\x08\0", ["a.png"], "save it as CSV"),
    ],
)
def test_doubtful_files_are_refused(labels, text, names, cause):
    with pytest.raises(InputError, match=cause):
        labels(text, names)


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["test/cat/1", "train/cat/1", "test/dog/1", "loose"], ["cat", "cat", "dog", None]),
        (["cat/masks/1", "dog/masks/1"], ["cat", "dog"]),
        (["all/1", "all/2"], [None, None]),
        (["1", "2"], [None, None]),
    ],
)
def test_folders_are_classes(names, expected):
    assert folder_labels(names).classes == expected


@pytest.mark.parametrize(
    "source", ["mpeg7", "kimia99", "kimia216", "wang", "eth80.zip", "plankton.zip", "scenes7.zip"]
)
def test_public_collections_are_fully_labelled(data, source):
    path = data / f"{source.removesuffix('.zip')}.labels.csv"
    expected = dict(list(csv.reader(path.read_text().splitlines()))[1:])
    names = [entry.name for entry in open_source(data / source).entries()]
    assert sorted(expected) == names
    assert read_labels(path, names) == Labels([expected[name] for name in names], [])
    assert read_labels(path, list(map(str, range(len(names))))) == Labels(
        list(expected.values()), []
    )
