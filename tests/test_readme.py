"""The examples of the README and of the docs run, and print what they say."""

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
