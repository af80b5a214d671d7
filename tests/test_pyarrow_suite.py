"""pyarrow's own `test_compute.py`, read from its installed package and run with `twinarrow.compute` in its place.

The methods of pyarrow's arrays and tables call twinarrow too. It runs on the CPU, or on each of TWINARROW_TEST_DEVICES.
"""

import importlib.util
import os
import pickle
import warnings
from pathlib import Path
from types import SimpleNamespace

import pyarrow as pa
import pyarrow.compute as pc
import pytest

import twinarrow as ta
import twinarrow.compute as tc

_KERNELS = "It counts the entries of pyarrow's tables of kernels. twinarrow makes a kernel for each call."
_ROW = "A message names the first bad row, and not its value."

# The tests that must fail: how each does, and why.
EXCEPTIONS = {
    "test_get_function_scalar": (AssertionError, _KERNELS),
    "test_get_function_vector": (AssertionError, _KERNELS),
    "test_get_function_scalar_aggregate": (AssertionError, _KERNELS),
    "test_get_function_hash_aggregate": (AssertionError, _KERNELS),
    "test_generated_docstrings": (AssertionError, "It compares the text of pyarrow's own docstrings."),
    "test_is_valid": (pytest.fail.Exception, "Only pyarrow refuses `options=None` where a function has no options."),
    "test_round_to_multiple": (pytest.fail.Exception, "Only pyarrow refuses a multiple of 23 digits."),
    "test_list_contains_null_list_queries": (pytest.fail.Exception, "A row that is null never fails."),
}

# The messages that are worded otherwise, and why. The rest of each test still counts, and so does the class raised.
WORDINGS = {
    "Failed to parse string: '5/1/2020'": ("Failed to parse string .* at row 0", _ROW),
    "Index out of bounds: 9": ("Index out of bounds at row", _ROW),
}


def _raises(expected, *arguments, match=None, **keywords):
    """`pytest.raises`, which requires twinarrow's wording in place of one of pyarrow's."""
    if match in WORDINGS:
        theirs, (match, _) = match, WORDINGS[match]
        keywords["check"] = lambda error: theirs not in str(error)
    return pytest.raises(expected, *arguments, **keywords, **({"match": match} if match else {}))


def _swap(patch):
    patch.setattr(pa, "compute", tc)
    patch.setattr(pa.lib, "__pc", tc)


def _load():
    spec = importlib.util.spec_from_file_location("test_compute", Path(pa.__file__).parent / "tests/test_compute.py")
    module = importlib.util.module_from_spec(spec)
    # It finds the options classes among the module's variables, which they join on first use.
    for name in tc.__all__:
        getattr(tc, name)
    with pytest.MonkeyPatch.context() as patch, warnings.catch_warnings():
        warnings.simplefilter("ignore", pytest.PytestUnknownMarkWarning)
        _swap(patch)
        spec.loader.exec_module(module)
    module.exported_option_classes = [ours for ours in module.exported_option_classes if hasattr(pc, ours.__name__)]
    module.pytest = SimpleNamespace(**vars(pytest) | {"raises": _raises})
    return module


SUITE = _load()
globals().update({name: test for name, test in vars(SUITE).items() if name.startswith("test_")})
for name, (raises, reason) in EXCEPTIONS.items():
    globals()[name] = pytest.mark.xfail(raises=raises, reason=reason, strict=True)(globals()[name])


@pytest.fixture(autouse=True, params=os.environ.get("TWINARROW_TEST_DEVICES", "cpu").replace(" ", "").split(","))
def swapped(request, monkeypatch):
    _swap(monkeypatch)
    # What pyarrow's `conftest.py` would have found out.
    monkeypatch.setattr(request.config, "pyarrow", SimpleNamespace(is_enabled={"timezone_data": True}), raising=False)
    with ta.device(request.param):
        yield


@pytest.fixture
def pickle_module():
    return pickle


def test_the_suite_calls_twinarrow():
    assert SUITE.pc is tc
    assert pa.array([1e100, 1.0, -1e100]).sum().as_py() == 1.0
