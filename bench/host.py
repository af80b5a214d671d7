"""Facts about the machine and the libraries of a run."""

import os
import platform
import re
import subprocess
from contextlib import suppress
from importlib import import_module, metadata
from pathlib import Path


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def memory_bytes() -> int:
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")


def processor() -> str:
    with suppress(OSError):
        if model := re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text()):
            return model[1]
    return _first_line("sysctl", "-n", "machdep.cpu.brand_string") or platform.machine()


def gpu() -> str:
    """The first NVIDIA card and its driver, if there is one."""
    return _first_line("nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader").replace(
        ",", ", driver"
    )


def version(library: str) -> str:
    if library == "cub":
        return "of CUDA " + "".join(re.findall(r"release ([\d.]+)", _output("nvcc", "--version")))
    with suppress(metadata.PackageNotFoundError):  # CuPy's distribution is named after its CUDA version.
        return metadata.version(library)
    return str(import_module(library).__version__)


def _first_line(*command: str) -> str:
    return _output(*command).partition("\n")[0]


def _output(*command: str) -> str:
    try:
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout
    except (OSError, subprocess.CalledProcessError):
        return ""
