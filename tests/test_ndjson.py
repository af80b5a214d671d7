"""Files with a JSON object on each line."""

import gzip
import json
from datetime import date
from decimal import Decimal

import pyarrow as pa
import pytest

import twinarrow as ta


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        path = tmp_path / "data.jsonl"
        path.write_bytes(text.encode() if isinstance(text, str) else text)
        return pa.table(ta.scan_ndjson(path, **options).collect())

    return read


def lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


ROWS = [
    {"id": 1, 'é"': 'a\n"😀', "tags": [], "at": None, "none": None},
    {"tags": [[1, None], None], "id": 2, "at": {"x": 1, "to": [{"a": True}]}},
    {"id": None, "at": {"y": "", "x": 0.5, "to": [None, {}]}, "late": False},
]


@pytest.mark.parametrize(
    "text",
    [lines(ROWS), "\ufeff" + lines(ROWS), lines(ROWS).rstrip(), "\n" + lines(ROWS).replace("\n", " \r\n\r\n")],
)
def test_nested_values_and_late_fields(read, text):
    assert read(text) == pa.Table.from_struct_array(pa.array(ROWS))


def test_what_no_type_holds_is_kept_as_text(read):
    rows = [{"mixed": 1.5, "long": 2**64, "rounded": 0.5}, {"mixed": {"a": [1]}, "long": 1, "rounded": 2**53 + 1}]
    expected = {"mixed": ["1.5", '{"a": [1]}'], "long": [str(2**64), "1"], "rounded": ["0.5", str(2**53 + 1)]}
    assert read(lines(rows)).to_pydict() == expected


@pytest.mark.parametrize("late", [{"a": 1.5}, {"a": "1"}, {"a": [1]}, {"b": 1}, {"s": {"y": 1}}, {"s": 1}])
def test_what_inference_missed_is_an_error(read, late):
    text = lines([{"a": 1, "s": {"x": 1}}, late])
    with pytest.raises(ValueError, match=r"data\.jsonl, line 2: .*infer_schema_length=None"):
        read(text, infer_schema_length=1)
    assert read(text, infer_schema_length=None).num_rows == 2


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b'{"a": 1', "not valid JSON"),
        (b'{"a": 1} {"a": 2}', "not valid JSON"),
        (b'{"a": NaN}', "not valid JSON"),
        (b'{"a": "\\ud800"}', "not valid JSON"),
        (b"[1]", "one JSON object"),
        (b'{"a": 1, "a": 2}', "'a' twice"),
        (b'{"a": "\xe9"}', "encoding="),
        (b'{"a": ' + b"[" * 5000 + b"]" * 5000 + b"}", "nested"),
    ],
    ids=range(8),
)
def test_errors_name_the_line(read, line, cause):
    with pytest.raises(ValueError, match=rf"data\.jsonl, line 3: .*{cause}"):
        read(b'{"a": 1}\r\n\n' + line + b"\n")


def test_declared_types(read):
    text = '{"day": "2024-02-29", "price": 0.10, "at": {"x": 1, "y": 2}}\n'
    schema = {"price": "decimal128(5, 2)", "day": "date32", "at": pa.struct([("y", pa.int8())]), "absent": int}
    expected = {"price": Decimal("0.10"), "day": date(2024, 2, 29), "at": {"y": 2}, "absent": None}
    assert read(text, schema=schema).to_pylist() == [expected]
    assert read(text, schema_overrides={"at": str})["at"].to_pylist() == ['{"x": 1, "y": 2}']
    with pytest.raises(ValueError, match=r"line 1: '0\.10' in column 'price'"):
        read(text, schema_overrides={"price": int})
    with pytest.raises(ValueError, match="pass schema"):
        read("\n")


def test_a_large_file_is_searched_for_a_field_that_shows_no_type(read):
    rows = [{"row": row, "rare": None, "text": "x" * 1000} for row in range(12_000)]
    rows[2500]["rare"] = [1]
    assert read(lines(rows)) == pa.Table.from_pylist(rows)


def test_files_share_their_fields(tmp_path, device):
    (tmp_path / "1.jsonl").write_text(lines([{"v": 1}, {"v": 2}]))
    (tmp_path / "2.jsonl").write_text(lines([{"k": "x", "v": 0.5}]))
    sums = ta.scan_ndjson(tmp_path).group_by("k").agg(ta.col("v").sum())
    assert pa.table(sums.collect()).to_pydict() == {"k": [None, "x"], "v": [3, 0.5]}


def test_a_changed_line_is_valid_exactly_when_json_says_so(read, rng):
    line = '{"a": -10.25, "b":"a text that is long enough\\n" ,"c":[0,1e2,{"d":null}],"e":true}'
    for _ in range(300):
        place = rng.integers(1, len(line))
        changed = line[:place] + rng.choice(["", *' ,:"\\.e-0{}[]\t']) + line[place + rng.integers(2) :]
        try:
            expected = json.loads(changed)
        except ValueError:
            with pytest.raises(ValueError, match="line 1"):
                read(changed, schema={"a": float, "b": str})
        else:
            found = read(changed, schema={"a": float, "b": str}).to_pylist()
            assert found == [{"a": expected.get("a"), "b": expected.get("b")}], changed


def test_a_compressed_file(read):
    assert read(gzip.compress(lines(ROWS).encode())) == read(lines(ROWS))
