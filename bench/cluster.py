"""A scheduler and executors on this machine. As a program, it runs one query on two executors and stops them."""

import os
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

_DEMO_QUERY = """
select region, count(*) as sales, sum(amount) as total, var(amount) as variance
from '*.parquet' group by region order by region
"""


class Cluster:
    """Its processes listen on free ports of the loopback interface, and keep their files in `folder`."""

    def __init__(self, program: Path, folder: Path) -> None:
        self.program, self.folder = program, folder
        self.url = ""
        self.processes: list[subprocess.Popen[str]] = []

    def start(self, *arguments: str) -> str:
        """Starts a service, and returns what it says once it is ready."""
        environment = os.environ | {"TMPDIR": str(self.folder)}
        process = subprocess.Popen([self.program, *arguments], stdout=subprocess.PIPE, text=True, env=environment)
        self.processes.append(process)
        assert process.stdout is not None
        with process.stdout:
            if not (line := process.stdout.readline()):
                raise RuntimeError(f"the {arguments[0]} ended with status {process.wait()}")
        return line.strip()

    def add_executor(self, *options: str) -> subprocess.Popen[str]:
        """Starts an executor, and returns its process."""
        self.start("executor", "--cluster", self.url, *options)
        return self.processes[-1]

    @contextmanager
    def watching_files(self) -> Iterator[dict[Path, int]]:
        """The size of each file that is written meanwhile. A query's shuffle files last only until it ends."""
        sizes: dict[Path, int] = {}
        earlier, done = self._sizes(), threading.Event()

        def watch() -> None:
            while not done.wait(0.005):
                sizes.update({path: size for path, size in self._sizes().items() if path not in earlier})

        watcher = threading.Thread(target=watch)
        watcher.start()
        try:
            yield sizes
        finally:
            done.set()
            watcher.join()

    def _sizes(self) -> dict[Path, int]:
        sizes = {}
        for path in (Path(folder, name) for folder, _, names in os.walk(self.folder) for name in names):
            with suppress(FileNotFoundError):
                sizes[path.relative_to(self.folder)] = path.stat().st_size
        return sizes


@contextmanager
def cluster(program: Path, executors: int, scheduler_options: Sequence[str] = ()) -> Iterator[Cluster]:
    """A running cluster, which is stopped on the way out."""
    with tempfile.TemporaryDirectory() as folder:
        running = Cluster(program, Path(folder))
        try:
            running.url = running.start("scheduler", "--port", "0", *scheduler_options).split()[-1]
            for _ in range(executors):
                running.add_executor()
            yield running
        finally:
            for process in reversed(running.processes):
                process.kill()
                process.wait()


def main(program: Path) -> None:
    with tempfile.TemporaryDirectory() as folder, cluster(program, 2) as running:
        for part in range(4):
            rows = f"select value % 5 as region, 1e9 + sqrt(value) as amount from range({part}, 200000, 4)"
            subprocess.run(
                [program, "-c", f"copy ({rows}) to '{part}.parquet'"], cwd=folder, check=True, capture_output=True
            )
        for place, options in [(f"two executors at {running.url}", ["--cluster", running.url]), ("one process", [])]:
            print(f"On {place}:", flush=True)
            subprocess.run([program, *options, "-c", _DEMO_QUERY], cwd=folder, check=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
