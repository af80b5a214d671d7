"""Runs one row: checks each contender's answer, then times it."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import pyarrow as pa

from bench import answers, ours
from bench.contender import Contender, Timing
from bench.data import Data, read_is_timed
from bench.peers import CPU_PEERS, PEERS, installed
from bench.row import Row

# A CPU peer is dropped when its first run is both this many times the best first run, and long enough to matter.
DROP_RATIO = 4
DROP_SECONDS = 0.05


@dataclass(frozen=True)
class Result:
    contender: Contender
    timing: Timing


@dataclass
class Outcome:
    """All that one row gave."""

    size: int = 0
    bytes_moved: int | None = None
    ours: list[Result] = field(default_factory=list)
    peers: list[Result] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)


def measure(row: Row, data: Data, targets: list[ours.Target], peers: list[str], seconds: float) -> Outcome:
    """A contender that raises or answers wrongly is recorded as a failure, and the others still run."""
    outcome = Outcome(size=data.size)
    reference, expected, reference_timing = _reference(row, data, peers)
    if row.reads_input and data.size and not read_is_timed(data):
        outcome.bytes_moved = data.nbytes + expected.nbytes

    best_first_run = reference_timing.wall
    for contender in (*ours.contenders(row, data, targets), *_contenders(row, data, peers)):
        try:
            if contender.name == reference.name:
                answer, timing = expected, reference_timing
            else:
                answer, timing = contender.run_once()
            if contender.library in CPU_PEERS:
                best_first_run = min(best_first_run, timing.wall)
            if contender.library not in CPU_PEERS or timing.wall <= max(DROP_RATIO * best_first_run, DROP_SECONDS):
                if answer is not expected:
                    answers.check(answers.as_table(answer), expected, row.keys, row.approximate.get(contender.library))
                del answer
                timing = contender.repeat(seconds)
        except Exception as error:
            against = f" (checked against {reference.name})" if isinstance(error, answers.WrongAnswer) else ""
            outcome.failures.append(f"{contender.name} on {contender.device}: {describe(error)}{against}")
        else:
            (outcome.ours if contender.library == "twinarrow" else outcome.peers).append(Result(contender, timing))
    return outcome


def describe(error: Exception) -> str:
    return f"{type(error).__name__}: {error}"


def _contenders(row: Row, data: Data, libraries: list[str]) -> Iterator[Contender]:
    for library in libraries:
        yield from PEERS[library](row, data)


def _reference(row: Row, data: Data, peers: list[str]) -> tuple[Contender, pa.Table, Timing]:
    """The answer to match. It comes from a peer that is to be timed anyway, if one of those is exact."""
    exact = [library for library in installed(list(CPU_PEERS)) if library not in row.approximate]
    contender = next(_contenders(row, data, sorted(exact, key=lambda library: library not in peers)), None)
    if contender is None:
        raise LookupError("no installed peer gives an exact answer to check against")
    answer, timing = contender.run_once()
    return contender, answers.as_table(answer), timing
