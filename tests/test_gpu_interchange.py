"""Memory shared with PyTorch and CuPy on a CUDA card: no copies, and no races between their streams and ours."""

import ctypes
import gc

import numpy as np
import pyarrow as pa
import pytest

import twinarrow as ta
import twinarrow.compute as tc
from support import foreign
from support.foreign import ArrowOn, Only

if not str(ta.devices()[0]).startswith("cuda"):
    pytest.skip("there is no CUDA card", allow_module_level=True)
torch, cp = pytest.importorskip("torch"), pytest.importorskip("cupy")

ROWS = 1 << 20
DTYPES = ["bool", "int8", "uint8", "int16", "int32", "int64", "float16", "float32", "float64"]


def stall():
    """Keeps PyTorch's current stream busy for about 50 ms, so that whatever does not wait for it gets ahead."""
    torch.cuda._sleep(100_000_000)


class Described:
    """Has nothing but the CUDA array interface."""

    def __init__(self, source, **entries):
        self.source, self.__cuda_array_interface__ = source, source.__cuda_array_interface__ | entries


def address(array):
    return array.__cuda_array_interface__["data"][0]


@pytest.fixture(autouse=True, scope="module")
def compiled():
    """A kernel that had yet to be built or loaded would hide a race."""
    x = ta.array(torch.zeros(ROWS, dtype=torch.int64, device="cuda").fill_(1).clone())
    tc.sum(x + 1)
    stall()
    torch.cuda.synchronize()


@pytest.mark.parametrize("dtype", DTYPES)
def test_every_type_in_and_out(dtype):
    values = (np.arange(1000) % 7).astype(dtype)
    on_card = cp.asarray(values)
    for rows in [slice(None), slice(3, None), slice(None, None, -3), slice(0)]:
        for source in [on_card[rows], Described(on_card[rows])]:
            x = ta.array(source)
            assert x.device == "cuda:0"
            for returned in [x.to_numpy(), cp.from_dlpack(x).get(), torch.from_dlpack(x).cpu().numpy()]:
                np.testing.assert_array_equal(returned, values[rows], strict=True)
    assert ta.array(torch.from_numpy(values).cuda()[1::2]).to_pylist() == values[1::2].tolist()


def test_nothing_is_copied():
    source = torch.arange(ROWS, device="cuda")[5:]
    for x in [ta.array(source), ta.array(Described(source)), ta.table({"a": source})["a"]]:
        assert address(x) == address(ta.array(Only(x, "__arrow_c_device_array__"))) == source.data_ptr()
    y = x + 1
    views = [torch.from_dlpack(y), torch.as_tensor(y, device="cuda"), cp.from_dlpack(y), cp.asarray(y)]
    assert [address(view) for view in views] == [address(y)] * 4
    assert [int(view[-1]) for view in views] == [ROWS] * 4


def test_a_function_of_tensors_stays_on_the_card():
    result = tc.add(torch.arange(3, device="cuda"), cp.arange(3))
    assert (result.device, result.to_pylist()) == ("cuda:0", [0, 2, 4])


def by_event(source, stream):
    event = torch.cuda.Event()
    event.record(stream)
    handle = ctypes.c_void_p(event.cuda_event)

    def change(exported):
        exported.array.buffers[1], exported.sync_event = source.data_ptr(), ctypes.addressof(handle)

    lent = ArrowOn((2, 0), pa.array(np.zeros(ROWS, np.int64)), change)
    lent.event = event
    return lent


@pytest.mark.parametrize(
    "lend",
    [
        lambda source, stream: source,
        lambda source, stream: Described(source, version=3, stream=stream.cuda_stream),
        lambda source, stream: Described(source, version=2),
        by_event,
    ],
    ids=["dlpack", "interface", "old interface", "arrow"],
)
def test_an_import_waits_for_its_producer(lend):
    source, stream = torch.zeros(ROWS, dtype=torch.int64, device="cuda"), torch.cuda.Stream()
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        stall()
        source.fill_(1)
        assert tc.sum(ta.array(lend(source, stream))).as_py() == ROWS


@pytest.mark.parametrize("borrow", [torch.from_dlpack, lambda x: torch.as_tensor(x, device="cuda")])
def test_memory_is_not_reused_while_a_consumer_reads_it(borrow):
    x, copy = ta.array(np.zeros(ROWS, np.int64), device="cuda"), torch.empty(ROWS, dtype=torch.int64, device="cuda")
    y = x + 1
    lent = address(y[:1])
    with torch.cuda.stream(torch.cuda.Stream()):
        view = borrow(y)
        stall()
        copy.copy_(view)
        del view, y
    assert address(x + 2) == lent
    torch.cuda.synchronize()
    assert int(copy.sum()) == ROWS


def test_memory_is_not_given_back_while_our_kernels_read_it():
    rows = 128 * ROWS
    with ta.batch():
        x = ta.array(torch.ones(rows, dtype=torch.int64, device="cuda"))
        totals = [tc.sum(x) for _ in range(50)]
        del x
        torch.zeros(rows, dtype=torch.int64, device="cuda")
    assert {total.as_py() for total in totals} == {rows}


def test_borrowed_memory_is_given_back():
    gc.collect()
    before = torch.cuda.memory_allocated()
    x = ta.array(torch.ones(ROWS, device="cuda"))
    view = cp.from_dlpack(x)
    del x
    assert torch.cuda.memory_allocated() > before
    del view
    assert torch.cuda.memory_allocated() == before


def test_a_mask_gives_nulls_which_no_tensor_can_have():
    x = ta.array(Described(cp.arange(4), mask=Described(cp.asarray([1, 0, 2, 0]))))
    assert x.to_pylist() == [0, None, 2, None]
    assert not hasattr(x, "__cuda_array_interface__")
    with pytest.raises(BufferError, match="no nulls"):
        torch.from_dlpack(x)


def test_arrow_buffers_are_the_cards():
    _, capsule = ta.array(pa.array([-5, 7], pa.decimal128(9, 0)), device="cuda").__arrow_c_device_array__()
    exported = foreign.device_array(capsule)
    assert (exported.device_type, exported.device_id, exported.sync_event) == (2, 0, None)
    memory = cp.cuda.MemoryPointer(cp.cuda.UnownedMemory(exported.array.buffers[1], 32, capsule), 0)
    assert cp.ndarray(4, cp.int64, memory).tolist() == [-5, -1, 7, 0]


def test_wrong_memory_is_refused_and_the_card_still_works():
    with pytest.raises(ValueError, match="not in the memory of cuda:0"):
        ta.array(ArrowOn((2, 0), pa.array([1, 2])))
    with pytest.raises(TypeError, match="no Arrow type"):
        ta.array(torch.ones(2, dtype=torch.bfloat16, device="cuda"))
    assert ta.array(torch.arange(3).pin_memory()).device == "cpu"
    assert tc.sum(cp.arange(4)).as_py() == 6
