"""The examples of the README and of the docs run, and print what they say."""

import re

import pytest

import twinarrow as ta
from support.process import REPOSITORY, python

# Ray starts servers, and asks clouds' metadata services where it is. This has the three calls that the recipe makes.
RAY_STAND_IN = """
import pickle, sys, types
import pyarrow, twinarrow

def map_batches(rows, function, batch_format):
    assert batch_format == "pyarrow"
    sent = {name: pickle.dumps(value) for name, value in globals().items() if isinstance(value, twinarrow.Expr)}
    remote = types.FunctionType(function.__code__, globals() | {name: pickle.loads(sent[name]) for name in sent})
    return types.SimpleNamespace(take_all=pyarrow.concat_tables([remote(rows[:8]), remote(rows[8:])]).to_pylist)

def dataset(count):
    return types.SimpleNamespace(map_batches=types.MethodType(map_batches, pyarrow.table({"id": range(count)})))

sys.modules["ray"] = types.SimpleNamespace(data=types.SimpleNamespace(range=dataset))
"""


def example(page, after, language="python"):
    return (REPOSITORY / page).read_text().partition(after)[2].partition(f"```{language}\n")[2].partition("```")[0]


@pytest.mark.parametrize(
    ("page", "after", "prelude"),
    [
        ("README.md", "#", ""),
        ("docs/serialising.md", "#", ""),
        ("docs/interchange.md", "### pandas", ""),
        ("docs/interchange.md", "### DuckDB", ""),
        pytest.param("docs/interchange.md", "### Ray Data", RAY_STAND_IN, id="Ray Data"),
    ],
)
def test_the_example_prints_what_its_comment_says(page, after, prelude):
    code = example(page, after)
    assert python("-c", prelude + code).stdout.strip() == code.rpartition("# ")[2].strip()


def test_the_plan_that_is_written_by_hand():
    sales, shops = {"shop": [1, 2, 3, 1], "price": [1, 2, 4, 8]}, {"id": [1, 2, 3], "city": ["x", "y", "y"]}
    plan = example("docs/serialising.md", "## The format", "json")
    result = ta.LazyFrame.deserialize(plan, inputs={"sales": sales, "shops": shops}).collect()
    assert result.to_pydict() == {"city": ["x", "y"], "total": [8, 6]}


# What the examples take for granted.
SAMPLES = """
import os, sys
from datetime import datetime, timedelta
import polars as pl, pyarrow as pa
import twinarrow, twinarrow as ta, twinarrow.compute as tc, twinarrow.polars

os.chdir(sys.argv[1])
numbers, words = [1.0, 2.0, 4.0], ["a", "b", "a"]
columns = dict.fromkeys("a v w price units amount total l_quantity l_extendedprice l_discount".split(), numbers)
columns |= dict.fromkeys("k shop account ticker customer l_returnflag".split(), words)
table = pa.table(columns | {"year": [2024] * 3, "time": [datetime(2024, 1, day) for day in (1, 2, 3)]})
t = orders = ta.table(table)
x, q, frame, customers = t["v"], t.lazy(), t.lazy(), ta.table({"customer": ["a"], "country": ["NZ"]})
u = ta.table({"k": ["a"], "v": ta.array([1], "int32"), "items": [[1, 2]]})
for folder in ("sales", "events", "lineitem"):
    os.mkdir(folder)
    q.sink_parquet(f"{folder}/1.parquet")
pl.DataFrame(table).write_ndjson("events.jsonl")
"""
PRELUDES = {"csv.md": "q.sink_csv('sales/1.csv')", "polars.md": "frame = pl.DataFrame(table)"}
# These need a card or a server, are tested above, or are not programs.
NOT_RUN = {"interchange.md", "urls.md", "benchmarking.md", "hashing.md"}
EXAMPLES = {
    page.name: blocks
    for page in sorted((REPOSITORY / "docs").glob("*.md"))
    if page.name not in NOT_RUN and (blocks := re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL))
}


@pytest.mark.parametrize("page", EXAMPLES)
def test_the_examples_of_a_page_run(page, tmp_path):
    code = "\n".join([SAMPLES, PRELUDES.get(page, ""), *EXAMPLES[page]]).replace('"cuda"', '"cpu"')
    assert not python("-W", "error", "-c", code, tmp_path).stderr
