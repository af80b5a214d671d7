"""What is done on all cores before any clock starts: generating inputs, starting GPU peers and compiling kernels."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from threading import Lock

from bench import ours
from bench.columns import generate, keep_only
from bench.data import Data
from bench.gpu_peers import start
from bench.host import usable_cores
from bench.schedule import Job

# Loads are cached, and two at once would do the same work.
_LOADING = Lock()


def prepare(jobs: list[Job], data_of: Callable[[Job], Data], peers: list[str], compiled: list[ours.Target]) -> None:
    """Errors are left for the row that meets them to report."""

    def run_once(job: Job, target: ours.Target) -> None:
        with suppress(Exception):
            with _LOADING:
                contenders = list(ours.contenders(job.row, data_of(job), [target]))
            for contender in contenders:
                contender.run_once()

    columns = {column for job in jobs for column in job.columns}
    keep_only(columns)
    with ThreadPoolExecutor() as starters, ThreadPoolExecutor(usable_cores()) as pool:
        for peer in peers:
            if any(getattr(job.row, peer, None) for job in jobs):
                starters.submit(start, peer)
        for generation in [pool.submit(generate, *column) for column in sorted(columns, key=lambda each: -each[1])]:
            generation.exception()
        # Which kernels a row needs depends on its data, so it runs at its full size.
        for job in jobs:
            for target in [] if job.is_trial or job.row.script or job.row.sink else compiled:
                pool.submit(run_once, job, target)
