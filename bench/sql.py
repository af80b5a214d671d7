"""Times TPC-H in SQL from Parquet beside plain DataFusion, or measures what it shuffles on a cluster."""

import argparse
import statistics
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from bench.answers import Expected
from bench.cluster import cluster
from bench.tpch import JOIN_QUERIES
from twinarrow._tpch import Q6, table_files

# The other benchmarks' form of this query rounds its means in DuckDB's dialect.
_Q1 = """
select l_returnflag, l_linestatus, sum(l_quantity) as sum_qty, sum(l_extendedprice) as sum_base_price,
       sum(l_extendedprice * (1 - l_discount)) as sum_disc_price,
       sum(l_extendedprice * (1 - l_discount) * (1 + l_tax)) as sum_charge,
       avg(l_quantity) as avg_qty, avg(l_extendedprice) as avg_price, avg(l_discount) as avg_disc, count(*) as orders
from lineitem where l_shipdate <= date '1998-09-02' group by all order by 1, 2
"""
_UNORDERED = {"q1": _Q1, "q6": Q6.sql} | {query.name: query.sql for query in JOIN_QUERIES}
QUERIES = {f"q{number}": _UNORDERED[f"q{number}"] for number in range(1, 23)}
_TABLES = ["customer", "lineitem", "nation", "orders", "part", "partsupp", "region", "supplier"]

# Small data is planned as large data would be: every scan is divided, and only nation and region are broadcast.
AS_IF_LARGE = """
set datafusion.optimizer.repartition_file_min_size = 1;
set datafusion.optimizer.hash_join_single_partition_threshold = 4096;
set datafusion.optimizer.hash_join_single_partition_threshold_rows = 26;
"""


def quoted(text: object) -> str:
    """As a string in SQL."""
    return "'" + str(text).replace("'", "''") + "'"


def tables(scale_factor: float, folder: Path | None = None) -> str:
    """The statements that name the tables, which are generated on first use."""
    places = {table: quoted(f"{Path(table_files(table, scale_factor, folder)).parent}/") for table in _TABLES}
    return "".join(f"create external table {name} stored as parquet location {at};" for name, at in places.items())


def answer(command: Sequence[str | Path], script: str) -> pa.Table:
    """The one result of a script."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "answer.parquet")
        subprocess.run([*command, "--output", path, "-c", script], check=True)
        return pq.read_table(path)


def _seconds(command: Sequence[str | Path], setup: str, query: str, repeats: int) -> float:
    """The median, with planning and printing, after one run that warms the process."""
    script = setup + f"{query};" * (1 + repeats)
    ran = subprocess.run(
        [*command, "--timing", "--format=csv", "-c", script], check=True, capture_output=True, text=True
    )
    return statistics.median(float(line.split()[0]) for line in ran.stderr.splitlines()[-repeats:])


def _time(program: Path, setup: str, names: list[str], devices: list[str], repeats: int) -> None:
    commands = [[str(program), "--plain"], *([str(program), "--device", name] for name in devices)]
    print("| Query | DataFusion, s | " + " | ".join(f"{name}, s" for name in devices) + " |")
    print("|---" * (1 + len(commands)) + "|")

    def show(name: str, seconds: list[float]) -> None:
        ours = " | ".join(f"{own:.3f} ({seconds[0] / own:.2f}x)" for own in seconds[1:])
        print(f"| {name} | {seconds[0]:.3f} | {ours} |", flush=True)

    rows = []
    for name in names:
        expected = Expected(answer(commands[0], setup + QUERIES[name]), keys=0)
        for command in commands[1:]:
            expected.check(answer(command, setup + QUERIES[name]))
        rows.append([_seconds(command, setup, QUERIES[name], repeats) for command in commands])
        show(name, rows[-1])
    show("All", [sum(column) for column in zip(*rows, strict=True)])


def _shuffle(program: Path, setup: str, names: list[str]) -> None:
    print("| Query | Shuffled, bytes |\n|---|---|")
    total = 0
    with cluster(program, 2) as running:
        for name in names:
            with running.watching_files() as sizes:
                answer([program, "--cluster", running.url], AS_IF_LARGE + setup + QUERIES[name])
            total += sum(sizes.values())
            print(f"| {name} | {sum(sizes.values()):,} |", flush=True)
    print(f"| All | {total:,} |")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.sql", description=__doc__)
    parser.add_argument("queries", nargs="*", help="as in q1 q18 (default: all)")
    parser.add_argument("--program", type=Path, default=Path("target/release/twinarrow-sql"))
    parser.add_argument("--scale-factor", type=float, default=10)
    parser.add_argument("--data", type=Path, help="the folder of generated tables (default: the user's cache)")
    parser.add_argument("--device", action="append", help="may be given several times (default: cpu)")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--shuffle", action="store_true", help="measure bytes on two executors, and no times")
    options = parser.parse_args()
    if unknown := set(options.queries) - set(QUERIES):
        parser.error(f"there is no query {min(unknown)}")
    if not options.program.is_file():
        parser.error(f"there is no {options.program}; run: cargo build --release --package twinarrow-sql")
    setup, names = tables(options.scale_factor, options.data), options.queries or list(QUERIES)
    if options.shuffle:
        _shuffle(options.program, setup, names)
    else:
        _time(options.program, setup, names, options.device or ["cpu"], options.repeats)


if __name__ == "__main__":
    main()
