"""NVRTC accepts the CUDA source of every function and operator. It needs no GPU."""

import sys

import pytest

from support.process import python


@pytest.mark.skipif(sys.platform != "linux", reason="NVRTC is built for Linux")
def test_every_selftest_kernel_compiles_for_cuda():
    report = python("-m", "twinarrow", "selftest", "metal-emulated", TWINARROW_CHECK_CUDA="sm_90").stdout
    assert "metal-emulated" in report
