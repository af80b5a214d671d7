"""The order of a run. Rows with the same input are neighbours, so that each library loads it once."""

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from bench import matrix
from bench.columns import Column
from bench.data import capped, generated
from bench.row import Lineitem, Row

# Peers are first tried at this size, where that is far below the row's least.
TRIAL_SIZE = 10**6
_TRIED_FROM = 4 * TRIAL_SIZE
# A guess at the bytes of a value, for telling how many columns fit in memory.
_VALUE_BYTES = 12


@dataclass(frozen=True)
class Job:
    """One row at one size. A row of TPC-H has no size of its own."""

    family: str
    row: Row
    size: int
    is_trial: bool = False

    @property
    def columns(self) -> set[tuple[Column, int]]:
        """What must be generated for it."""
        if isinstance(self.row.inputs, Lineitem):
            return set()
        data = generated(self.row, self.size)
        return {(column, table.size) for table in (data, data.right) if table for _, column in table.columns}


def schedule(
    rows: list[tuple[str, Row]], sizes: list[int | str], done: Collection[tuple[str, int]], is_spread: bool
) -> list[Job]:
    """If `is_spread`, every start of the list has about the same share of each family."""
    batches: dict[tuple[str, str], list[list[Job]]] = {}
    for family, row in rows:
        if jobs := _jobs(family, row, sizes, done):
            batches.setdefault((family, repr((row.inputs, row.right))), []).append(jobs)
    order = _spread(list(batches)) if is_spread else list(batches)
    return [
        job for key in order for job in sorted((job for jobs in batches[key] for job in jobs), key=lambda job: job.size)
    ]


def _jobs(family: str, row: Row, sizes: list[int | str], done: Collection[tuple[str, int]]) -> list[Job]:
    if isinstance(row.inputs, Lineitem):
        return [] if any(name == row.name for name, _ in done) else [Job(family, row, 0)]
    own = matrix.sizes_of(family, row)
    named = {"matrix": own, "largest": own[-1:]}
    wanted = {capped(row, each) for size in sizes for each in (named[size] if isinstance(size, str) else [size])}
    jobs = [Job(family, row, size) for size in sorted(wanted) if (row.name, size) not in done]
    if jobs and jobs[0].size >= _TRIED_FROM and not row.saved_as and not row.sink:
        jobs.insert(0, Job(family, row, TRIAL_SIZE, is_trial=True))
    return jobs


def _spread(batches: list[tuple[str, str]]) -> list[tuple[str, str]]:
    """Multiples of the golden ratio fall evenly, so the first batches of a family come from all over it."""
    seen: Counter[str] = Counter()
    turns = {}
    for family, inputs in batches:
        turns[family, inputs] = seen[family] * 0.6180339887 % 1
        seen[family] += 1
    return sorted(batches, key=turns.__getitem__)


def waves(jobs: list[Job], budget: int) -> Iterator[list[Job]]:
    """Stretches of jobs whose columns take about `budget` bytes at most."""
    wave: list[Job] = []
    columns: set[tuple[Column, int]] = set()
    for job in jobs:
        if wave and job.columns - columns and sum(size for _, size in columns | job.columns) * _VALUE_BYTES > budget:
            yield wave
            wave, columns = [], set()
        wave.append(job)
        columns |= job.columns
    if wave:
        yield wave
