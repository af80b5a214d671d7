"""Past a stated limit the refusal is clear, and takes little time or memory."""

from functools import reduce

import pyarrow as pa
import pytest

import twinarrow as ta
import twinarrow.compute as tc
from support.process import python

CAPPED = """
import resource
from functools import reduce
import pyarrow as pa, twinarrow as ta, twinarrow.compute as tc
resource.setrlimit(resource.RLIMIT_DATA, (4 << 30,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (20,) * 2)
frame, a = ta.table({"a": [1, 2, 3]}).lazy(), ta.col("a")
def times(count, step, first): return reduce(lambda value, _: step(value), range(count), first)
"""
REFUSED = {
    "frame.select(times(50_001, lambda x: x + 1, a)).collect()": "at most 50000 calls",
    "frame.join(frame, on=times(10**6, abs, a)).collect()": "at most 50000 calls",
    "times(50_001, lambda x: x.filter(a > 0), frame).collect()": "at most 50000 operations",
    "ta.array(times(10**5, lambda x: [x], 1))": "at most 64 deep",
    "ta.array([times(10**5, lambda x: {'a': x}, 1)])": "at most 64 deep",
    "cycle = []; cycle.append(cycle); ta.array(cycle)": "at most 64 deep",
    "tc.is_null(pa.nulls(1, times(65, pa.list_, pa.int8())))": "at most 64 deep",
    "tc.match_substring_regex(['a'], '(a{1000}){1000}')": "repetition size",
    "tc.binary_repeat(['abc'] * 1000, 10**12)": "too long",
    "tc.random(10**13)": "cannot allocate",
    "wide = ta.table({'a': range(10**6)}).lazy(); wide.join(wide, how='cross').collect()": "1000000000000 rows",
}


@pytest.mark.parametrize("call", REFUSED)
def test_a_limit_is_an_error(call):
    assert REFUSED[call] in python("-c", CAPPED + call, status=1, TWINARROW_DEVICE="cpu").stderr


def test_long_chains_and_deep_values_work():
    frame, a = ta.table({"a": [1, 2, 3]}).lazy(), ta.col("a")
    calls = frame.select(reduce(lambda total, _: total + 1, range(5000), a))
    operations = reduce(lambda plan, _: plan.with_columns(a + 1), range(5000), frame)
    assert calls.collect().to_pydict() == operations.collect().to_pydict() == {"a": [5001, 5002, 5003]}
    deep = reduce(lambda value, _: [value], range(60), 1)
    assert tc.take(pa.array([deep, None]), [0]).to_pylist() == ta.array([deep]).to_pylist() == [deep]
