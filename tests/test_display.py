"""Arrays and tables as text and as HTML."""

from decimal import Decimal
from xml.etree import ElementTree

import pyarrow as pa

import twinarrow as ta


def test_long_arrays_show_their_ends(device):
    array = ta.array(range(1000))
    assert (
        repr(array)
        == f"<twinarrow.Array of 1,000 int64 on {array.device}>\n[0, 1, 2, 3, 4, ..., 995, 996, 997, 998, 999]"
    )


def test_columns_line_up_with_wide_and_combining_characters():
    assert repr(ta.table({"s": ["東京", "e\u0301", None], "n": [1, None, 300]}, device="cpu")).splitlines() == [
        "<twinarrow.Table of 3 rows and 2 columns on cpu>",
        "s           n",
        "string  int64",
        '"東京"      1',
        '"e\u0301"      null',
        "null      300",
    ]


def test_every_value_prints_exactly(device):
    columns = {
        "0.1": pa.array([0.1], pa.float32()),
        "1.50": pa.array([Decimal("1.50")]),
        "true": pa.array([True]),
        "1970-01-01 00:00:00.000000001": pa.array([1], pa.timestamp("ns")),
        "12921-08-18": pa.array([4_000_000], pa.date32()),
        '[{a: 1, b: "x"}, null]': pa.array([[{"a": 1, "b": "x"}, None]]),
        '"k"': pa.array(["k"]).dictionary_encode(),
    }
    for text, column in columns.items():
        assert repr(ta.array(column)).splitlines()[1] == f"[{text}]"


def test_wide_tables_fit_the_terminal(monkeypatch):
    monkeypatch.setenv("COLUMNS", "60")
    _, names, *rows = repr(ta.table({f"column{n}": ["x" * 100 if n == 1 else "y"] for n in range(500)})).splitlines()
    assert names.split() == ["column0", "column1", "..."]
    assert max(map(len, [names, *rows])) <= 60


def test_text_cannot_drive_a_terminal():
    text = repr(ta.table({"a\x1b[2J": ["two\nlines\x07\u202e"]}))
    assert text.splitlines()[1:] == ["a\\x1b[2J", "string", '"two\\nlines\\x07\\u202e"']


def test_text_stays_text_in_a_notebook():
    html = ta.table({"<b>": ["<script>alert(1)</script>"], "n": [7]})._repr_html_()
    rows = [[cell.text for cell in row] for row in ElementTree.fromstring(html).iter("tr")]
    assert rows == [["<b>", "n"], ["string", "int64"], ['"<script>alert(1)</script>"', "7"]]


def test_empty_tables_print():
    assert repr(ta.table({}, device="cpu")) == "<twinarrow.Table of 0 rows and 0 columns on cpu>"
    assert repr(ta.table({"a": pa.array([], pa.int8())})).splitlines()[1:] == ["   a", "int8"]
