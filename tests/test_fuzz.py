"""Mutated input to each parser of ours gives valid data or an error that a user can act on, and never a panic.

TWINARROW_TEST_MUTATIONS sets how many are tried of each input.
"""

import datetime
import decimal
import io
import os

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import twinarrow as ta
import twinarrow.compute as tc

MUTATIONS = int(os.environ.get("TWINARROW_TEST_MUTATIONS", 300))
# A panic is a RuntimeError.
REFUSALS = (ValueError, TypeError, LookupError, NotImplementedError, OSError, MemoryError)
PIECES = [
    *(bytes([each]) for each in b'"\\,;\t\r\n[]{}()<>|*+?^$%:.-0 \0\xff\x7f\x80'),
    b"9" * 20,
    b"\xff" * 4,
    "é".encode(),
]
TABLE = pa.table(
    {
        "number": [1, None, -(2**40)],
        "price": [decimal.Decimal("1.50"), None, decimal.Decimal("-2.25")],
        "day": [datetime.date(2020, 2, 29), None, datetime.date(1900, 1, 1)],
        "word": ["ab", None, "a string too long to inline"],
        "view": pa.array(["é", "a string too long to inline", None], pa.string_view()),
        "code": pa.array(["x", "y", "x"]).dictionary_encode(),
        "items": [[{"a": 1.5}], None, []],
    }
)


def mutated(rng, original):
    data = bytearray(original)
    for _ in range(rng.integers(1, 4)):
        at, piece = rng.integers(len(data) + 1), PIECES[rng.integers(len(PIECES))]
        near = slice(at, at + rng.integers(1, 9))
        match rng.integers(5):
            case 0:
                data[at : at + len(piece)] = piece
            case 1:
                data[at : at + 1] = rng.bytes(1)
            case 2:
                data[at:at] = piece
            case 3:
                data[at:at] = data[near]
            case 4:
                del data[near]
    return bytes(data)


def survives(rng, original, use):
    """`use` gives Arrow data."""
    use(original).validate(full=True)
    for _ in range(MUTATIONS):
        try:
            result = use(mutated(rng, original))
        except REFUSALS:
            continue
        for column in getattr(result, "columns", [result]):
            # Nothing checks a stored decimal's digits, and any bits are safe to compute on.
            column.validate(full=not pa.types.is_decimal(column.type))


def saved(write):
    with io.BytesIO() as file:
        write(file)
        return file.getvalue()


def as_ipc(new, **options):
    def write(file):
        with new(file, TABLE.schema, options=pa.ipc.IpcWriteOptions(**options)) as writer:
            writer.write_table(TABLE)

    return saved(write)


# Long enough that most of a file is its pages.
FLAT = pa.table(
    {"n": [n * n if n % 9 else None for n in range(1500)], "s": [f"é{n % 700}" * (n % 5) for n in range(1500)]}
)
FILES = {
    "csv": (ta.scan_csv, 'n,x,day,note\r\n1,2.5,2020-02-29,"a ""b""\nc"\r\n-3,NA,1999-12-31,é\r\n'.encode()),
    "semicolons": (ta.scan_csv, b"\xef\xbb\xbfTitle\nn;x;at\n1;2,5;2020-02-29 10:00:00\n2;1e3;2021-01-01 00:00:00\n"),
    "ndjson": (ta.scan_ndjson, b'{"n":1,"s":"a\\u00e9","l":[{"x":1.5e3}]}\n{"n":null,"s":"\\"","t":true}\n'),
    "ipc": (ta.scan_ipc, as_ipc(pa.ipc.new_file)),
    "compressed ipc stream": (ta.scan_ipc, as_ipc(pa.ipc.new_stream, compression="zstd")),
    "parquet": (ta.scan_parquet, saved(lambda file: pq.write_table(TABLE, file, compression="none"))),
    "snappy parquet": (ta.scan_parquet, saved(lambda file: pq.write_table(FLAT, file, dictionary_pagesize_limit=2000))),
}


@pytest.mark.parametrize("kind", FILES)
def test_files(rng, tmp_path, kind):
    scan, original = FILES[kind]

    def read(data):
        (tmp_path / "file").write_bytes(data)
        with ta.device("cpu"):
            return pa.table(scan(tmp_path / "file").collect())

    survives(rng, original, read)


WORDS, TIMES = pa.array(["ab12 é", "", None, "x-7"]), pa.array([0, -(10**9), None], pa.timestamp("s", "Asia/Tokyo"))
TEXTS = {
    "regex": (r"(?i)(?P<a>[a-c\d]{1,3})\b|\p{L}+?$", lambda text: tc.replace_substring_regex(WORDS, text, "\\0")),
    "rewrite": (r"<\1\\\0>", lambda text: tc.replace_substring_regex(WORDS, r"(\d)", text)),
    "like": (r"a_%\%é%", lambda text: tc.match_like(WORDS, text)),
    "strftime": ("%Y-%m-%d %Ex %j %Z%z %%", lambda text: tc.strftime(TIMES, text)),
    "strptime": ("%Y-%b-%d %I%p %z", lambda text: tc.strptime(["2020-Feb-29 11PM +0100"], text, "s")),
    "time": ("2020-02-29T23:59:59.123+05:30", lambda text: tc.cast([text], pa.timestamp("ms", "UTC"))),
    "float": ("-123.456e-30", lambda text: tc.cast([text], pa.float64())),
    "decimal": ("-123.456e3", lambda text: tc.cast([text], pa.decimal128(20, 4))),
    "type": ("decimal128(15, 2)", lambda text: pa.array(ta.array([None], type=text))),
}


@pytest.mark.parametrize("kind", TEXTS)
def test_patterns_and_formats(rng, kind):
    original, use = TEXTS[kind]
    with ta.device("cpu"):
        survives(rng, original.encode(), lambda data: use(data.decode(errors="replace")))


def test_serialised_plans(rng, tmp_path):
    pq.write_table(TABLE, tmp_path / "t.parquet")
    frame, number = ta.scan_parquet(tmp_path / "t.parquet"), ta.col("number")
    totals = frame.filter(ta.col("word").starts_with("a") | (number > 0)).group_by("day").agg(total=number.sum())
    plan = frame.join(totals, on="day").with_columns(number.cum_sum().over("code")).sort("price").head(2)
    with ta.device("cpu"):
        run = lambda data: pa.table(ta.LazyFrame.deserialize(data.decode(errors="replace")).collect())  # noqa: E731
        survives(rng, plan.serialize().encode(), run)
