"""`ta.batch()` changes when the device is waited for, and nothing else."""

import pyarrow as pa
import pytest

import twinarrow as ta
import twinarrow.compute as tc
from support.compare import assert_same
from support.generate import MANY_BLOCKS, column


def test_dependent_calls_give_the_unbatched_answer(run, rng):
    values = column(rng, pa.int64(), MANY_BLOCKS, within=(-1000, 1000))

    def chain():
        x = ta.array(values)
        kept = tc.filter(x, x > 0)
        return tc.take(kept * kept, tc.sort_indices(kept))

    def batched():
        with ta.batch():
            return chain()

    assert_same(run(batched), run(chain))


def test_temporaries_dropped_inside_a_batch_outlive_their_kernels(device):
    x = ta.array(list(range(1000)))
    with ta.batch():
        for _ in range(300):
            x = x + 1
    assert x.to_pylist() == list(range(300, 1300))


def test_results_can_be_read_inside_nested_batches(device):
    with ta.batch():
        x = ta.array([1, 2]) + 1
        with ta.batch():
            assert tc.sum(x).as_py() == 5
        y = x + 1
        ta.synchronize()
    assert y.to_pylist() == [3, 4]


def test_the_first_error_is_raised_by_the_end_of_the_batch(device):
    x, zeros = ta.array([1, 2**63 - 1]), ta.array([0, 0])
    with pytest.raises(pa.ArrowInvalid, match=r"overflow"), ta.batch():
        tc.add_checked(x, x)
        tc.divide(x, zeros)
    assert (x - 1).to_pylist() == [0, 2**63 - 2]


def test_a_python_exception_ends_the_batch(device):
    with pytest.raises(ZeroDivisionError), ta.batch():
        x = ta.array([1, 2]) + 1
        raise ZeroDivisionError
    assert x.to_pylist() == [2, 3]
