"""CSV as people save it: each form reads as the clean file does, or the error says what settles it."""

import csv
import gzip
import io
import lzma
import re
from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.csv
import pytest

import twinarrow as ta

CLEAN = {"id": [1, 2, 3], "name": ["pen", "ink", None], "price": [1.5, None, 30.25]}
TEXT = "id,name,price\n1,pen,1.5\n2,ink,\n3,,30.25\n"
EUROPEAN = TEXT.replace(",", ";").replace(".", ",")


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        path = tmp_path / "data.csv"
        path.write_bytes(text.encode() if isinstance(text, str) else text)
        return pa.table(ta.scan_csv(path, **options).collect())

    return read


SAVED = {
    "clean": TEXT,
    "byte-order mark": "\ufeff" + TEXT,
    "CRLF": TEXT.replace("\n", "\r\n"),
    "CR": TEXT.replace("\n", "\r"),
    "no last line end": TEXT.rstrip(),
    "semicolons": TEXT.replace(",", ";"),
    "tabs": TEXT.replace(",", "\t"),
    "bars": TEXT.replace(",", "|"),
    "decimal commas": EUROPEAN,
    "sep line": "sep=^\r\n" + TEXT.replace(",", "^"),
    "empty lines": "\n" + TEXT.replace("\n", "\n\n  \n"),
    "NA": TEXT.replace("ink,", "ink,NA"),
    "title": "Prices in May\n\n" + TEXT,
    "padded title": "Prices in May;;\n;;\n" + EUROPEAN,
    "trailing separators": TEXT.replace("\n", ",\n"),
    "trailing separators in rows": TEXT.replace("\n", ",\n").replace("price,", "price"),
    "trailing separator in header": TEXT.replace("price", "price,"),
    "quotes": re.sub(r"[\w.]+", r'"\g<0>"', TEXT),
    "UTF-16": TEXT.encode("utf-16"),
    "gzip in two streams": gzip.compress(TEXT[:9].encode()) + gzip.compress(TEXT[9:].encode()),
    "zstd of UTF-16": pa.compress(TEXT.encode("utf-16"), "zstd", asbytes=True),
    "spaces": TEXT.replace(",", ", ").replace("pen", '"pen"'),
}


@pytest.mark.parametrize("text", SAVED.values(), ids=SAVED)
def test_reads_as_the_clean_file(read, text):
    assert read(text) == pa.table(CLEAN)


LATIN = TEXT.replace("ink", "café").encode("cp1252")
DOUBTS = {
    "blank row": (TEXT + ",,\n", 5, {"skip_blank_rows": True}, CLEAN),
    "row of nulls": ("a,b\r\n1,2\r\n,\r\n", 3, {"skip_blank_rows": False}, {"a": [1, None], "b": [2, None]}),
    "NA as null": (TEXT.replace("3,,", "3,NA,"), 4, {"null_values": "NA"}, CLEAN),
    "NA as text": ("code\nNZ\nNA\n", 3, {"null_values": []}, {"code": ["NZ", "NA"]}),
    "short row": (TEXT.replace("ink,", "ink"), 3, {"truncate_ragged_lines": True}, CLEAN),
    "long row": (TEXT.replace("25", "25,x"), 4, {"truncate_ragged_lines": True}, CLEAN),
    "shifted row": (TEXT.replace("ink,", "ink,,"), 3, {"truncate_ragged_lines": True}, CLEAN),
    "title above text": ("People\na,b\nx,y\n", 1, {"skip_lines": 1}, {"a": ["x"], "b": ["y"]}),
    "no header": ("1,x\n2,y\n", 1, {"has_header": False}, {"column_1": [1, 2], "column_2": ["x", "y"]}),
    "years": ("a,2020\nx,1\n", 1, {"has_header": True}, {"a": ["x"], "2020": [1]}),
    "two separators": ("a;b,c\nx;1,5\n", 1, {"separator": ";"}, {"a": ["x"], "b,c": [1.5]}),
    "thousands or comma": ("a;b\nx;7\ny;1,234\n", 3, {"decimal_comma": True}, {"a": ["x", "y"], "b": [7, 1.234]}),
    "thousands or point": ("a;b\nx;1.234\n", 2, {"decimal_comma": False}, {"a": ["x"], "b": [1.234]}),
    "both marks": ("a;b\n1.234;1,5\n", 2, {"decimal_comma": True}, {"a": ["1.234"], "b": [1.5]}),
    "quoted comma": ('a,b\nx,"1,5"\n', 2, {"decimal_comma": True}, {"a": ["x"], "b": [1.5]}),
    "unclosed quote": ('a,b\nx,1\n"y,2\n', 3, {"quote_char": None}, {"a": ["x", '"y'], "b": [1, 2]}),
    "text after a quote": ('a,b\n"x" y,1\n', 2, {"quote_char": None}, {"a": ['"x" y'], "b": [1]}),
    "comment": (TEXT + "# the end\n", 5, {"comment_prefix": "#"}, CLEAN),
    "windows-1252": (LATIN, 3, {"encoding": "cp1252"}, {**CLEAN, "name": ["pen", "café", None]}),
    "totals": (TEXT + "Total:,,31.75\n", 5, {"skip_footer": 1}, CLEAN),
    "totals and a note": (TEXT + ",SUM,31.75\n\nIn euros,,\n\n", 5, {"skip_footer": 2}, CLEAN),
    "label below numbers": ("a,b\n1,x\n2,y\nKaikki,\n", 4, {"skip_footer": 1}, {"a": [1, 2], "b": ["x", "y"]}),
    "bare sums": ("a,b\nx,1\ny,2\nz,4\n,7\n", 5, {"skip_footer": 1}, {"a": [*"xyz"], "b": [1, 2, 4]}),
    "total as data": ("a,b\nx,1\ny,2\nTotal,9\n", 4, {"skip_footer": 0}, {"a": ["x", "y", "Total"], "b": [1, 2, 9]}),
    "units": (TEXT.replace("price\n", "price\n,,EUR\n"), 2, {"skip_rows_after_header": 1}, CLEAN),
    "two headers": ("Item,Item,Money\n" + TEXT, 2, {"skip_lines": 1}, CLEAN),
    "word above numbers": ("a\nlate\n1\n2\n", 2, {"schema_overrides": {"a": str}}, {"a": ["late", "1", "2"]}),
    "repeated header": ("a\n1\na\n2\n", 3, {"infer_schema": False}, {"a": ["1", "a", "2"]}),
    "unmarked UTF-16": (TEXT.encode("utf-16le"), 1, {"encoding": "utf-16le"}, CLEAN),
    "empty": ("", 1, {"schema": {"a": int}}, {"a": []}),
}


@pytest.mark.parametrize(("text", "line", "options", "expected"), DOUBTS.values(), ids=DOUBTS)
def test_doubt_names_the_line_and_the_argument(read, text, line, options, expected):
    with pytest.raises(ValueError, match=rf"data\.csv, line {line}: .*{next(iter(options))}"):
        read(text)
    assert read(text, **options).to_pydict() == expected


@pytest.mark.parametrize(
    "text",
    [
        "a,b\nx,1\nTotal,2\nx,3\nTotal,4\n",
        "a,b\nx,1\ny,2\nz,4\n,8\n",
        "a,b\n1,x\n2,y\nlate,z\n",
        "a,b\nx,5\n1,6\n2,7\n",
    ],
)
def test_rows_that_only_resemble_totals_or_units_are_data(read, text):
    assert read(text).num_rows == text.count("\n") - 1


def test_totals_below_a_large_table(read):
    text = "a,b\n" + "x,1\n" * 100_000 + "Grand Total,100000\n"
    with pytest.raises(ValueError, match=r"line 100002: .*skip_footer=1"):
        read(text)
    assert read(text, skip_footer=1).num_rows == 100_000


def test_files_that_are_damaged_or_of_another_kind(read):
    for packed in (gzip.compress(TEXT.encode()), pa.compress(TEXT.encode(), "zstd", asbytes=True)):
        with pytest.raises(OSError, match=r"data\.csv: "):
            read(packed[:-3])
    with pytest.raises(ValueError, match=r"data\.csv is compressed with xz"):
        read(lzma.compress(TEXT.encode()))
    with pytest.raises(ValueError, match=r"line 3: the text is not valid UTF-16LE"):
        read("a\nb\n\ud800\n".encode("utf-16", "surrogatepass"))


def test_numbers_of_every_length_are_exact(read, rng):
    def digits(most):
        return "".join(map(str, rng.integers(10, size=rng.integers(1, most + 1))))

    integers = [f"{'-' * (row % 2)}{int(digits(18))}" for row in range(5000)]
    floats = [f"{'-' * (row % 2)}{int(digits(12))}.{digits(20 if row % 3 else 6)}" for row in range(5000)]
    # These lie halfway between two doubles, or just beside that.
    floats[:4] = ["9007199254740993.0", "9007199254740993.001", "4503599627370497.5", "-0.0000000000000000"]
    table = read("i,f\n" + "".join(f"{i},{f}\n" for i, f in zip(integers, floats, strict=True)))
    assert table["i"].to_pylist() == list(map(int, integers))
    assert [value.hex() for value in table["f"].to_pylist()] == [float(text).hex() for text in floats]
    assert read("a\n" + "-9\n-99\n" * 30, null_values="-99")["a"].to_pylist() == [-9, None] * 30


def test_random_text_is_split_as_python_splits_it(read, rng):
    def written(value):
        return '"' + value.replace('"', '""') + '"' if re.search(r'[,\r\n]|^ *"', value) else value

    pieces = ["a", "é", "bcd" * 9, " ", ",", '"', "\n", "\r\n", "\r"]
    for ending in ("\n", "\r\n", "\r"):
        rows = [["".join(rng.choice(pieces, rng.integers(6))) + "z" for _ in "abc"] for _ in range(2000)]
        lines = [",".join(map(written, row)) for row in [[*"abc"], *rows]]
        assert list(csv.reader(io.StringIO(ending.join(lines), newline="")))[1:] == rows
        assert [list(row.values()) for row in read(ending.join(lines), separator=",").to_pylist()] == rows


def test_a_sample_that_starts_within_a_long_quoted_field(read):
    note = "no, not, data\n" * 800_000
    assert read(f'a,b\n1,x\n2,"{note}"\n3,y\n').to_pydict() == {"a": [1, 2, 3], "b": ["x", note, "y"]}


def test_an_error_names_its_row_of_the_file(tmp_path):
    (tmp_path / "t.csv").write_text("x\n" + "1\n" * 200_000 + "0\n")
    frame, ratio = ta.scan_csv(tmp_path / "t.csv"), ta.lit(1).divide_checked(ta.col("x"))
    for query in (frame.filter(ratio > 0), frame.select(ratio.sum())):
        with pytest.raises(ValueError, match="at row 200000"):
            query.collect()


@pytest.mark.parametrize("name", ["out.csv.gz", "out.csv.zst"])
def test_a_sink_compresses_as_its_name_says(tmp_path, name):
    table = pa.table({"a": range(300_000)})
    ta.table(table).lazy().sink_csv(tmp_path / name)
    assert pyarrow.csv.read_csv(tmp_path / name) == table
    assert pa.table(ta.scan_csv(tmp_path / name).collect()) == table


@pytest.mark.parametrize("odd", ["007", "-01.5", "+441632960000", "12345678901234567890", "1e999", "12%", "true"])
def test_values_that_a_number_would_change_stay_text(read, odd):
    for first in ("1", "1.5"):
        text = f"a\n{first}\n{odd}\n"
        assert read(text)["a"].to_pylist() == [first, odd]
        with pytest.raises(ValueError, match=r"line 3: .* in column 'a' .*infer_schema_length=None"):
            read(text, infer_schema_length=1)


def test_a_double_never_rounds_an_integer(read):
    assert read(f"a\n{2**53 + 1}\n")["a"].to_pylist() == [2**53 + 1]
    assert read(f"a\n0.5\n{2**53 + 1}\n")["a"].to_pylist() == ["0.5", str(2**53 + 1)]


def test_types_that_show_late_in_a_large_file(read):
    lines = [f"1,,{'x' * 1000}\n"] * 12_000
    lines[2600], lines[-1] = "1,7,x\n", "0.5,,x\n"
    assert read("a,b,c\n" + "".join(lines)).schema.types == [pa.float64(), pa.int64(), pa.string()]
    lines[2600] = "late,7,x\n"
    with pytest.raises(ValueError, match=r"line 2602: 'late'.*infer_schema_length=None"):
        read("a,b,c\n" + "".join(lines))
    assert read("a,b,c\n" + "".join(lines), infer_schema_length=None)["a"][2600].as_py() == "late"


def test_names(read):
    names = read("a,a,,a_duplicated_0, b \nx,x,x,x,x\n").column_names
    assert names == ["a", "a_duplicated_1", "column_3", "a_duplicated_0", "b"]
    assert read(",a\n0,x\n1,y\n").column_names == ["column_1", "a"]
    assert read(TEXT, new_columns=["key"]).column_names == ["key", "name", "price"]
    assert read("a,b\n").to_pydict() == {"a": [], "b": []}


def test_dates_and_declared_types(read):
    text = "day,at,zip,price\n2024-02-29,2024-01-01T01:00:00+01:00,007,1.25\n"
    table = read(text, try_parse_dates=True, schema_overrides={"zip": "int8", "price": "decimal128(5, 2)"})
    at = datetime(2024, 1, 1, tzinfo=UTC)
    assert table.to_pylist() == [{"day": date(2024, 2, 29), "at": at, "zip": 7, "price": Decimal("1.25")}]
    assert set(read(text, infer_schema=False).schema.types) == {pa.string()}
    with pytest.raises(ValueError, match=r"line 4: '1\.25' in column 'a'"):
        read("a\n1.5\n\n1.25\n2\n", schema={"a": "decimal128(5, 1)"})


def test_skipping_and_limits(read):
    table = read(
        'x "\n"a\nb"\n' + TEXT, skip_lines=1, skip_rows=1, skip_rows_after_header=1, n_rows=1, row_index_name="n"
    )
    assert table.to_pylist() == [{"n": 0, "id": 2, "name": "ink", "price": None}]


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"schema_overrides": {"prize": float}}, KeyError, "prize"),
        ({"null_values": {"prize": "-"}}, KeyError, "prize"),
        ({"schema": {"id": int}}, ValueError, "schema's 1 fields"),
        ({"schema": {"name": str, "id": str, "price": str}}, ValueError, "another place"),
        ({"schema_overrides": {"id": pa.list_(pa.int8())}}, NotImplementedError, "column 'id'"),
        ({"separator": '"'}, ValueError, "separator"),
        ({"encoding": "runes"}, ValueError, "not an encoding"),
        ({"infer_schema_length": -1}, ValueError, "infer_schema_length"),
    ],
)
def test_bad_arguments(read, options, error, message):
    with pytest.raises(error, match=message):
        read(TEXT, **options)


def test_files_share_their_types(tmp_path, device):
    (tmp_path / "1.csv").write_text("k,v\nx,1\ny,2\n")
    (tmp_path / "2.csv").write_text("k;v\nx;0.5\n")
    sums = ta.scan_csv(tmp_path / "*.csv").group_by("k").agg(ta.col("v").sum())
    assert pa.table(sums.collect()).to_pydict() == {"k": ["x", "y"], "v": [1.5, 2]}
    (tmp_path / "3.csv").write_text("k,w\nx,1\n")
    with pytest.raises(ValueError, match=r"3\.csv has"):
        ta.scan_csv(tmp_path)


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_parts_are_cut_between_records(tmp_path, rng, ending):
    pieces = ['"', '""', ",", "\n", "\r\n", '\n1,"', "\n#", "é", " ", "text " * 40]
    notes = ["x" + "".join(pieces[n] for n in rng.integers(len(pieces), size=12)) for _ in range(12_000)]
    notes[5000] = "long\n" * 500_000
    out = io.StringIO(newline="")
    writer = csv.writer(out, lineterminator=ending, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(["row", "note"])
    for row, note in enumerate(notes):
        if row % 7 == 0:
            notes[row] = '5" disk'
            out.write(f'#,"an open quote{ending}{row},5" disk{ending}')
        else:
            writer.writerow([row, note])
    path = tmp_path / "notes.csv"
    path.write_bytes(out.getvalue().encode())
    frame = ta.scan_csv(path, comment_prefix="#")
    assert pa.table(frame.collect()).to_pydict() == {"row": list(range(len(notes))), "note": notes}
    assert ta.query(frame, ta.len()).as_py() == len(notes)
    assert ta.query(frame, ta.col("row").sum()).as_py() == sum(range(len(notes)))


def awkward_table():
    columns = {
        "text": (pa.string(), ["", "NA", ' a,"b";\r\n']),
        "views": (pa.string_view(), ["007", "-", "é" * 20]),
        "codes": (pa.dictionary(pa.int32(), pa.string()), ["a", "", "a"]),
        "bytes": (pa.binary(), [b"", b"a", b"\n"]),
        "int8": (pa.int8(), [-128, 0, 127]),
        "uint64": (pa.uint64(), [0, 1, 2**64 - 1]),
        "float": (pa.float32(), [0.1, -1e30, float("inf")]),
        "double": (pa.float64(), [5e-324, 1 / 3, -float("inf")]),
        "bool": (pa.bool_(), [True, False, True]),
        "decimal": (pa.decimal128(20, 3), [Decimal("-0.001"), Decimal(0), Decimal(10**16)]),
        "date": (pa.date32(), [-700_000, 0, 20_000]),
        "local": (pa.timestamp("ns"), [-1, 0, 2**62 + 1]),
        "zoned": (pa.timestamp("ms", "Asia/Kolkata"), [-(2**42), 0, 1]),
        "time": (pa.time32("ms"), [0, 1, 86_399_999]),
        "duration": (pa.duration("us"), [-1, 0, 2**62]),
        "null": (pa.null(), [None] * 3),
    }
    return pa.table({name: pa.array([*values, None], dtype) for name, (dtype, values) in columns.items()})


@pytest.mark.parametrize(
    ("writing", "reading"),
    [
        ({}, {}),
        ({"separator": ";", "decimal_comma": True, "include_bom": True, "line_terminator": "\r\n"}, {}),
        ({"decimal_comma": True}, {"decimal_comma": True}),
        ({"quote_style": "always", "include_header": False}, {"has_header": False}),
        ({"quote_style": "non_numeric", "quote_char": "'"}, {"quote_char": "'"}),
        ({"null_value": "-", "separator": ":"}, {"null_values": "-", "separator": ":"}),
    ],
)
def test_what_is_written_reads_back(tmp_path, writing, reading):
    table, path = awkward_table(), tmp_path / "out.csv"
    ta.table(table).lazy().sink_csv(path, **writing)
    found = pa.table(ta.scan_csv(path, schema=table.schema, **reading).collect())
    assert found.schema == table.schema
    assert found["codes"].to_pylist() == table["codes"].to_pylist()
    assert found.drop_columns("codes") == table.drop_columns("codes")


@pytest.mark.parametrize("values", [[None, "", "NA", None], [None, 1, None], [1.0, 2.0], list(range(300_000))])
def test_a_lone_column_reads_back_without_a_schema(tmp_path, values):
    table, path = pa.table({"a;b": values}), tmp_path / "out.csv"
    ta.table(table).lazy().sink_csv(path)
    assert pa.table(ta.scan_csv(path).collect()) == table
    ta.table(table).lazy().sink_csv(path, include_header=False)
    assert pa.table(ta.scan_csv(path, has_header=False, new_columns=["a;b"]).collect()) == table


@pytest.mark.parametrize(("values", "error"), [([[1]], NotImplementedError), ([b"\xff"], ValueError)])
def test_a_failed_sink_leaves_its_target(tmp_path, values, error):
    path = tmp_path / "out.csv"
    path.write_text(TEXT)
    with pytest.raises(error, match="column 'a'"):
        ta.table(pa.table({"a": values})).lazy().sink_csv(path)
    assert (path.read_text(), list(tmp_path.iterdir())) == (TEXT, [path])
