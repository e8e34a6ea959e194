"""Strategies for the ways in which files are saved, and spoilt."""

import csv
import io
from typing import NamedTuple

from hypothesis import strategies as st


class Style(NamedTuple):
    separator: str = ","
    decimal_comma: bool = False
    quoting: int = csv.QUOTE_MINIMAL
    newline: str = "\n"
    encoding: str = "utf-8"
    grouped: bool = False
    title: bool = False
    blank_rows: bool = False
    final_newline: bool = True

    def saved(self, rows):
        marks = str.maketrans(",.", ".," if self.decimal_comma else ",.")
        number = "{:,}" if self.grouped else "{}"
        lines = [["Exported from the lab"], []] if self.title else []
        for row in rows:
            lines.append(
                [number.format(c).translate(marks) if type(c) is float else c for c in row]
            )
            lines += [[""] * len(row)] if self.blank_rows else []
        text = io.StringIO()
        options = {"delimiter": self.separator, "lineterminator": self.newline}
        csv.writer(text, quoting=self.quoting, **options).writerows(lines)
        return text.getvalue().rstrip("" if self.final_newline else "\r\n").encode(self.encoding)


styles = st.builds(
    Style,
    st.sampled_from(",;\t|"),
    st.booleans(),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    st.booleans(),
    st.booleans(),
    st.booleans(),
    st.booleans(),
)
names = st.builds(
    "{}{}.png".format,
    st.sampled_from(["a", "ID3", "leaf ", "é", "Größe", "a,b;c", 'the "x" ', "=", "0", "1_", "NA"]),
    st.integers(0, 99),
)


def places(content):
    return st.sampled_from(range(len(content)))


def cut(content):
    return places(content).map(lambda place: content[:place])


def flipped(content, masks=(0x01, 0x10, 0x80, 0xFF)):
    def flip(place, mask):
        return content[:place] + bytes([content[place] ^ mask]) + content[place + 1 :]

    return st.builds(flip, places(content), st.sampled_from(masks))


def mistyped(content):
    """With a stray character, or with one too few."""

    def slip(place, stray):
        return content[:place] + stray + content[place + (not stray) :]

    strays = [b"", b'"', b"x", b",", b";", b" ", b"\t", b"\n", b"\0", b"\xff", b"#"]
    return st.builds(slip, places(content), st.sampled_from(strays))
