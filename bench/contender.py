"""One library's way to run one row, and how it is timed."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Any

MAX_RUNS = 2000


@dataclass(frozen=True)
class Effort:
    """The least time and the fewest runs for which a contender is repeated."""

    seconds: float
    runs: int


@dataclass(frozen=True)
class Timing:
    """Medians, in seconds. `cpu` counts every thread of the process."""

    wall: float
    cpu: float
    runs: int


@dataclass(frozen=True)
class Contender:
    library: str
    run: Callable[[], Any]
    """Returns the answer, and only when the work is complete."""
    variant: str = ""
    device: str = "cpu"
    mode: str = "cpu"
    scope: Callable[[], AbstractContextManager[Any]] = nullcontext
    """Entered around the runs, outside the clock."""
    settle: Callable[[], None] | None = None
    """Called before the repeats, outside the clock."""

    @property
    def name(self) -> str:
        return f"{self.library}-{self.variant}" if self.variant else self.library

    def run_once(self) -> tuple[Any, Timing]:
        with self.scope():
            return self._clock()

    def repeat(self, effort: Effort) -> Timing:
        """Each answer is dropped before the next run, so its memory can be reused."""
        timings: list[Timing] = []
        with self.scope():
            if self.settle:
                self.settle()
            deadline = time.perf_counter() + effort.seconds
            while len(timings) < effort.runs or (len(timings) < MAX_RUNS and time.perf_counter() < deadline):
                timings.append(self._clock()[1])
        return Timing(
            wall=statistics.median_low(timing.wall for timing in timings),
            cpu=statistics.median_low(timing.cpu for timing in timings),
            runs=len(timings),
        )

    def _clock(self) -> tuple[Any, Timing]:
        cpu_start = time.process_time()
        start = time.perf_counter()
        answer = self.run()
        wall = time.perf_counter() - start
        return answer, Timing(wall, time.process_time() - cpu_start, runs=1)


def in_fresh_interpreter(library: str, script: str, device: str = "cpu") -> Contender:
    def run() -> None:
        environment = os.environ | {"TWINARROW_DEVICE": device}
        subprocess.run([sys.executable, "-c", script.format(library=library)], env=environment, check=True)

    return Contender(library, run, device=device, mode="cpu" if device == "cpu" else "host")
