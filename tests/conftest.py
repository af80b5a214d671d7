"""Fixtures that run one corpus on every device.

TWINARROW_TEST_DEVICES, a comma-separated list, overrides the choice of devices. On `metal-emulated` each distinct
kernel costs a C++ compile, so a sweep over types goes into one `select`, while lengths and values cost nothing.
"""

import os
import zlib

import numpy as np
import pytest

import twinarrow as ta

pytest.register_assert_rewrite("support")

from support.compare import assert_same, to_arrow  # noqa: E402


def _device_names():
    if chosen := os.environ.get("TWINARROW_TEST_DEVICES"):
        return [name.strip() for name in chosen.split(",")]
    present = {str(device).partition(":")[0] for device in ta.devices()}
    names = ["cpu", "metal-emulated"]
    if "cuda" in present:
        names += ["cuda", "cuda-portable"]
    if "metal" in present:
        names += ["metal"]
    return names


@pytest.fixture(params=_device_names())
def device(request):
    """The name of each device in turn. It is the current device for the length of the test."""
    with ta.device(request.param):
        yield request.param


@pytest.fixture
def run(device):
    """`run(function, *args)` gives the result on the device as a pyarrow object, once it has matched the CPU's bits.

    If the device raises, the CPU must raise the same class with the same message.
    """

    def run(function, *args, **kwargs):
        def call():
            return to_arrow(function(*args, **kwargs))

        if device == "cpu":
            return call()
        try:
            result = call()
        except Exception as error:
            with ta.device("cpu"), pytest.raises(type(error)) as on_cpu:
                call()
            assert str(error) == str(on_cpu.value)
            raise
        with ta.device("cpu"):
            assert_same(result, call(), f"{device} against cpu")
        return result

    return run


@pytest.fixture
def rng(request):
    """A generator seeded by the test's name, so each device sees the same data."""
    return np.random.default_rng(zlib.crc32(request.node.originalname.encode()))
