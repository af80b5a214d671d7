"""Scans and sinks of URLs. Every request goes to a server that the test has started on the loopback interface."""

import gzip
import io
import json
import os
import shutil
import signal
import socket
import ssl
import subprocess
import sys
import threading

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest

import twinarrow as ta
from support.files import nested_table
from support.process import python
from support.server import SECRET, Server, basic_login

X = ta.col("x")
TABLE = pa.table({"x": range(1000), "note": [f"line\n{n}" for n in range(1000)]})
# More than one request of an upload holds.
LARGE = pa.table({"x": [bytes([n]) * 2**20 for n in range(18)]})
FORMATS = ["parquet", "ipc", "csv", "ndjson"]
STORES = ["s3", "gs", "az"]


@pytest.fixture(autouse=True)
def _no_outside_settings(monkeypatch, tmp_path):
    for name in list(os.environ):
        if name.upper().startswith(("AWS_", "AZURE_", "GOOGLE_", "SERVICE_ACCOUNT")) or name.upper().endswith("_PROXY"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("NO_PROXY", "*")
    monkeypatch.setenv("HOME", str(tmp_path))


@pytest.fixture
def server():
    with Server() as server:
        yield server


def saved(kind, table=TABLE, rows=300):
    out = io.BytesIO()
    if kind == "parquet":
        pq.write_table(table, out, row_group_size=rows, write_page_index=True, max_rows_per_page=rows // 10)
    elif kind == "csv":
        pyarrow.csv.write_csv(table, out)
    elif kind == "ndjson":
        out.write("".join(json.dumps(row) + "\n" for row in table.to_pylist()).encode())
    else:
        with (pa.ipc.new_file if kind == "ipc" else pa.ipc.new_stream)(out, table.schema) as writer:
            writer.write_table(table, rows)
    return out.getvalue()


def scan(server, kind, key, scheme="http", **options):
    scan = getattr(ta, f"scan_{kind}")
    return scan(server.url(scheme, key), storage_options=server.options(scheme), **options)


def rows_of(frame):
    return pa.table(frame.collect())


@pytest.mark.parametrize("scheme", ["http", *STORES])
@pytest.mark.parametrize("kind", FORMATS)
def test_every_format_from_every_store(server, kind, scheme):
    server.files["a folder/é.data"] = saved(kind)
    frame = scan(server, kind, "a folder/é.data", scheme)
    assert rows_of(frame) == TABLE
    assert rows_of(frame.filter(X > 990).limit(3)) == TABLE.slice(991, 3)
    assert ta.query(frame, X.sum()).as_py() == sum(range(1000))
    assert pa.table(frame.collect_batches()) == TABLE


@pytest.mark.parametrize("kind", ["parquet", "ipc", "stream"])
def test_each_nested_column_alone(server, kind):
    table = nested_table()
    server.files["t"] = saved(kind, table, 100)
    frame = scan(server, kind.replace("stream", "ipc"), "t")
    for name in table.column_names:
        assert rows_of(frame.select(name))[name].to_pylist() == table[name].to_pylist()


@pytest.mark.parametrize(("kind", "share"), [("parquet", 0.05), ("ipc", 0.15)])
def test_only_the_needed_bytes_are_fetched(server, rng, kind, share):
    table = pa.table({"x": range(100_000)} | {name: rng.random(100_000) for name in "abcdefghi"})
    server.files["t"] = saved(kind, table, 25_000)
    assert rows_of(scan(server, kind, "t").filter(X.is_between(30_000, 30_009)).select("x")).num_rows == 10
    assert sum(server.sent) < share * len(server.files["t"])


def test_the_head_of_a_large_text_is_not_read_whole(server):
    server.files["t"] = b"x,y\n" + (b"1," + b"y" * 1000 + b"\n") * 30_000
    assert rows_of(scan(server, "csv", "t").limit(1))["x"].to_pylist() == [1]
    assert sum(server.sent) < 12 << 20


def test_row_groups_are_fetched_at_once(server):
    server.files["t"] = saved("parquet")
    frame, together = scan(server, "parquet", "t"), threading.Barrier(4, timeout=30)
    server.hook = lambda request: [together.wait(), None][1]
    assert rows_of(frame.select("x")) == TABLE.select(["x"])


@pytest.mark.parametrize("scheme", STORES)
def test_folders_globs_and_partitions(server, scheme):
    keys = ["t/k=1/a.parquet", "t/k=1/b.parquet", "t/k=2/a.parquet", "t/k=a%20b/a.parquet", "t2/k=3/a.parquet"]
    server.files |= {key: saved("parquet", pa.table({"x": [number]})) for number, key in enumerate(keys)}
    server.files |= {"t/_SUCCESS": b"done", "t/k=1/.a.crc": b"sum", "t/_temporary/c.parquet": b"half", "t/k=2/": b""}
    for source, expected in {
        "t": [0, 1, 2, 3],
        "t/": [0, 1, 2, 3],
        "": [0, 1, 2, 3, 4],
        "t/k=?/a.parquet": [0, 2],
        "*/k=[13]": [0, 1, 4],
        "**/a.parquet": [0, 2, 3, 4],
    }.items():
        assert rows_of(scan(server, "parquet", source, scheme))["x"].to_pylist() == expected, source
    assert rows_of(scan(server, "parquet", "t", scheme, hive_partitioning=True))["k"].to_pylist() == [*"112", "a b"]
    for missing in ("t/*.csv", "t/k=1/c.parquet"):
        with pytest.raises(FileNotFoundError, match=f"{scheme}://bucket/t/"):
            scan(server, "parquet", missing, scheme)


def test_urls_and_paths_in_one_list(server, tmp_path):
    server.files["t"] = saved("csv")
    (tmp_path / "a b.csv").write_bytes(saved("csv"))
    sources = [server.url("http", "t"), (tmp_path / "a b.csv").as_uri(), tmp_path / "a b.csv"]
    assert rows_of(ta.scan_csv(sources)) == pa.concat_tables([TABLE] * 3)


@pytest.mark.parametrize("states_length", [True, False])
@pytest.mark.parametrize("kind", FORMATS)
def test_a_server_without_ranges_is_read_whole(server, kind, states_length):
    server.files["t"], server.has_ranges, server.states_length = saved(kind), False, states_length
    assert rows_of(scan(server, kind, "t")) == TABLE


def test_compressed_and_empty_text(server):
    server.files |= {"t.csv.gz": gzip.compress(saved("csv")), "empty": b""}
    assert rows_of(scan(server, "csv", "t.csv.gz")) == TABLE
    assert rows_of(scan(server, "csv", "empty", schema={"x": int})).num_rows == 0


@pytest.mark.parametrize("fault", [503, "cut"])
def test_a_passing_fault_is_retried_and_a_lasting_one_is_an_error(server, fault):
    server.files["t"] = saved("parquet")
    frame, faults = scan(server, "parquet", "t"), [fault]
    server.hook = lambda request: faults.pop() if faults else None
    assert rows_of(frame) == TABLE
    server.hook = lambda request: fault
    with pytest.raises(OSError, match=r"bucket/t: the (server answered 503|transfer failed)"):
        frame.collect()
    server.hook = lambda request: None
    assert rows_of(frame) == TABLE


def test_a_whole_download_that_is_cut_short_is_an_error(server):
    server.files["t"], server.has_ranges, server.hook = saved("csv"), False, lambda request: "cut"
    with pytest.raises(OSError, match="bucket/t: the transfer failed"):
        scan(server, "csv", "t")


@pytest.mark.parametrize("kind", FORMATS)
def test_a_file_that_changes_is_an_error(server, kind):
    content = server.files["t"] = saved(kind)
    frame = scan(server, kind, "t", "s3")
    for changed in (content[::-1], content[:1]):
        server.files["t"] = changed
        with pytest.raises(OSError, match="s3://bucket/t: the file has changed"):
            frame.collect()


def test_a_server_that_is_absent_or_silent():
    with socket.socket() as own:
        own.bind(("127.0.0.1", 0))
        url, options = f"http://127.0.0.1:{own.getsockname()[1]}/t", {"max_retries": 0, "read_timeout": "100ms"}
        with pytest.raises(ConnectionError, match="cannot be reached"):
            ta.scan_csv(url, storage_options=options)
        own.listen()
        with pytest.raises(TimeoutError, match="did not answer in time"):
            ta.scan_csv(url, storage_options=options)


def test_a_password_and_a_signature_are_sent_but_never_shown(server):
    server.files["k=1/t%2F"] = saved("parquet")
    url = server.url("http", "k=1/t%252F?signature=hush%2F1").replace("//", "//me:hush%40@")
    frame = ta.scan_parquet(url, hive_partitioning=True)
    assert rows_of(frame).column_names == ["x", "note", "k"]
    sent = {(method, path, headers["Authorization"]) for method, path, headers in server.requests}
    assert sent == {("GET", "/bucket/k=1/t%252F?signature=hush%2F1", basic_login("me", "hush@"))}
    server.hook = lambda request: 403
    with pytest.raises(PermissionError, match=r"bucket/k=1/t%252F: the server answered 403 Forbidden") as refused:
        frame.collect()
    assert "hush" not in frame.explain() + repr(frame) + str(refused.value)


@pytest.mark.parametrize("scheme", STORES)
def test_a_refusal_shows_only_its_code(server, scheme):
    server.hook = lambda request: 403
    with pytest.raises(PermissionError) as refused:
        scan(server, "csv", "t/", scheme)
    assert str(refused.value) == f"{scheme}://bucket/t/: the server answered 403 Forbidden (Refused)"
    assert all("Authorization" in headers for _, _, headers in server.requests)


@pytest.mark.parametrize(
    ("source", "options", "error", "message"),
    [
        ("s3://key:hush/1@bucket/t", {}, ValueError, "storage_options"),
        ("s3://bucket/t?sig=hush", {}, ValueError, "storage_options"),
        ("s3://bucket/a//b", {}, OSError, "empty part"),
        ("s3://bucket/t", {"aws_secret": "hush"}, ValueError, "'aws_secret'"),
        ("s3://bucket/t", {"allow_http": "hush"}, ValueError, "cannot be opened"),
        ("s3://bucket/t", {"aws_region": "e", "timeout": "hushehush"}, ValueError, "failed to parse"),
        ("s3://bucket/t", {"max_retries": "hush"}, ValueError, "whole number"),
        ("s3://bucket/t", {"token": ["hush"]}, TypeError, "'token'"),
        ("http://me:hush@{}:x/t", {}, ValueError, "valid host"),
        ("ftp://me:hush@{}/t", {}, ValueError, "the schemes are"),
        ("http:/{}/t?sig=hush", {}, ValueError, "two slashes"),
        ("file://hush/t", {}, ValueError, "absolute path"),
    ],
)
def test_bad_urls_and_options(server, source, options, error, message):
    with pytest.raises(error, match=message) as refused:
        ta.scan_csv(source.format(server.root.removeprefix("http://")), storage_options=server.options("s3") | options)
    assert "hush" not in str(refused.value)
    assert SECRET not in str(refused.value)
    assert not server.requests


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl to make a certificate")
def test_a_certificate_is_checked(tmp_path):
    make = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=127.0.0.1 -keyout key -out certificate"
    subprocess.run(make.split(), cwd=tmp_path, check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "certificate", tmp_path / "key")
    with Server(tls) as server:
        server.files["t"] = saved("csv")
        with pytest.raises(ConnectionError, match="certificate"):
            scan(server, "csv", "t")
        trusting = {"allow_invalid_certificates": True}
        assert rows_of(ta.scan_csv(server.url("http", "t"), storage_options=trusting)) == TABLE


@pytest.mark.parametrize("scheme", STORES)
def test_sinks(server, scheme):
    for kind, table in [*((kind, TABLE) for kind in FORMATS[:3]), ("ipc", LARGE)]:
        sink = getattr(ta.table(table).lazy(), f"sink_{kind}")
        sink(server.url(scheme, "out"), storage_options=server.options(scheme))
        assert rows_of(scan(server, kind, "out", scheme)) == table
    assert (list(server.files), server.uploads) == (["out"], {})


@pytest.mark.parametrize("refused", ["PUT", "POST"])
def test_a_failed_upload_leaves_the_target_and_no_parts(server, refused):
    server.files["out"], aborted = b"before", threading.Event()

    def hook(request):
        if request.command == "DELETE":
            aborted.set()
        return 403 if request.command == refused and "uploadId" in request.query else None

    server.hook = hook
    with pytest.raises(PermissionError, match="s3://bucket/out"):
        ta.table(LARGE).lazy().sink_ipc("s3://bucket/out", storage_options=server.options("s3"))
    assert aborted.wait(30)
    assert server.files == {"out": b"before"}


def test_a_sink_to_the_web_is_refused(server):
    with pytest.raises(NotImplementedError, match="half written"):
        ta.table(TABLE).lazy().sink_csv(server.url("http", "out"))
    assert not server.requests


FORKING = """
import os, pathlib, signal, sys, twinarrow as ta
names = lambda: {path.read_text() for path in pathlib.Path("/proc/self/task").glob("*/comm")}
ta.scan_csv(sys.argv[2]).collect()
assert not any("twinarrow-net" in name for name in names())
frame = ta.scan_parquet(sys.argv[1])
assert len(frame.collect()) == 1000
if not (child := os.fork()):
    signal.alarm(60)
    os._exit(len(frame.collect()) + len(ta.scan_parquet(sys.argv[1]).collect()) - 2000)
assert os.waitpid(child, 0)[1] == 0 and len(frame.collect()) == 1000
"""


def test_threads_start_late_and_again_after_a_fork(server, tmp_path):
    server.files["t"] = saved("parquet")
    (tmp_path / "t.csv").write_bytes(saved("csv"))
    python("-c", FORKING, server.url("http", "t"), tmp_path / "t.csv", TWINARROW_DEVICE="cpu")


INTERRUPTED = """
import sys, twinarrow as ta
frame = ta.scan_parquet(sys.argv[1])
print(flush=True)
input()
try:
    frame.collect()
except KeyboardInterrupt:
    sys.exit(3)
"""


def test_ctrl_c_ends_a_wait_for_a_silent_server(server):
    server.files["t"], asked, released = saved("parquet"), threading.Event(), threading.Event()
    command = [sys.executable, "-c", INTERRUPTED, server.url("http", "t")]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
        child.stdout.readline()
        server.hook = lambda request: (asked.set(), released.wait(), None)[-1]
        child.stdin.write(b"\n")
        child.stdin.flush()
        try:
            assert asked.wait(60)
            child.send_signal(signal.SIGINT)
            assert child.wait(60) == 3
        finally:
            released.set()
