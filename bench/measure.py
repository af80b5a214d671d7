"""Runs one row: checks each contender's answer, then times it."""

import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from types import ModuleType

import pyarrow as pa

from bench import answers, ours
from bench.contender import Contender, Effort, Timing
from bench.data import Data, read_is_timed
from bench.peers import CPU_PEERS, PEERS, installed
from bench.row import Row
from twinarrow._native import read_memory

# A CPU peer is hopeless when it is many times slower than the best, and slow enough to matter. Fixed costs blur a small
# input's times, so there the ratio must be greater.
HOPELESS_RATIO = 2.5
HOPELESS_RATIO_IF_SMALL = 4
SMALL = 10**7
# A hopeless first run of this many seconds is not repeated.
NOT_REPEATED_FROM = 0.05
# A hopeless time of this many seconds keeps a peer out of the row's larger sizes.
DROPPED_FROM = 0.015


@dataclass(frozen=True)
class Result:
    contender: Contender
    timing: Timing
    bytes_moved: int | None = None
    """The input and this contender's own answer, where a share of bandwidth would mean something."""
    peak_bytes: int | None = None
    """The most memory that twinarrow held on its device in the first run, answer included and input not."""


@dataclass
class Outcome:
    """All that one row gave."""

    size: int = 0
    ours: list[Result] = field(default_factory=list)
    peers: list[Result] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)

    def fastest(self, mode: str) -> Result | None:
        """Of the peers."""
        rivals = (peer for peer in self.peers if peer.contender.mode == mode)
        return min(rivals, key=lambda peer: peer.timing.wall, default=None)


def try_peers(row: Row, data: Data, peers: list[str]) -> Outcome:
    """Times only the CPU peers, and checks nothing. What they raise is reported at the row's real size."""
    outcome = Outcome(size=data.size)
    for contender in _contenders(row, data, [peer for peer in peers if peer in CPU_PEERS]):
        with suppress(Exception):
            _, timing = contender.run_once()
            if timing.wall < NOT_REPEATED_FROM:
                _, timing = contender.run_once()
            outcome.peers.append(Result(contender, timing))
    return outcome


def hopeless(outcome: Outcome) -> set[str]:
    """The names of the peers that need not be timed at a larger size."""
    walls = {peer.contender.name: peer.timing.wall for peer in outcome.peers if peer.contender.mode == "cpu"}
    return {name for name, wall in walls.items() if wall > max(_limit(min(walls.values()), outcome.size), DROPPED_FROM)}


def _limit(best_seconds: float, size: int) -> float:
    return best_seconds * (HOPELESS_RATIO_IF_SMALL if size < SMALL else HOPELESS_RATIO)


def measure(
    row: Row, data: Data, targets: list[ours.Target], peers: list[str], effort: Effort, dropped: Collection[str]
) -> Outcome:
    """A contender that raises or answers wrongly is recorded as a failure, and the others still run."""
    outcome = Outcome(size=data.size)
    if not (found := _reference(row, data, peers)):
        return Outcome(skipped=["no installed peer has the function, so there is no answer to check against"])
    reference, reference_table, reference_bytes, reference_timing = found
    expected = answers.Expected(reference_table, row.keys, row.is_bag)
    input_bytes = data.nbytes if row.reads_input and data.size and not read_is_timed(data) else None
    best_first_run = reference_timing.wall

    def try_out(contender: Contender) -> Result:
        nonlocal best_first_run
        is_reference, is_ours = contender.name == reference.name, contender.library == "twinarrow"
        is_metered = is_ours and not row.script and contender.device != "auto"
        held, _ = read_memory(contender.device) if is_metered else (0, 0)
        answer, timing = (None, reference_timing) if is_reference else contender.run_once()
        peak = read_memory(contender.device)[1] - held if is_metered else None
        if contender.library in CPU_PEERS:
            best_first_run = min(best_first_run, timing.wall)
            if timing.wall > max(_limit(best_first_run, outcome.size), NOT_REPEATED_FROM):
                return Result(contender, timing)
        answer_bytes = reference_bytes
        if not is_reference:
            answer, answer_bytes = answers.as_table(answer)
            meaning = "polars" if contender.variant == "polars" else contender.library
            expected.check(answer, row.approximate.get(meaning))
        del answer
        moved = None if input_bytes is None else input_bytes + answer_bytes
        return Result(contender, contender.repeat(effort), moved, peak)

    # The reference is last, when it is known whether it is worth repeating.
    rivals = sorted(_contenders(row, data, peers, dropped), key=lambda rival: rival.name == reference.name)
    for contender in (*ours.contenders(row, data, targets), *rivals):
        try:
            (outcome.ours if contender.library == "twinarrow" else outcome.peers).append(try_out(contender))
        except Exception as error:
            if function := _lacking(contender, error):
                outcome.skipped.append(f"{contender.name} has no {function}")
                continue
            against = f" (checked against {reference.name})" if isinstance(error, answers.WrongAnswer) else ""
            outcome.failures.append(f"{contender.name} on {contender.device}: {describe(error)}{against}")
    return outcome


def describe(error: Exception) -> str:
    return f"{type(error).__name__}: {error}"


def _contenders(row: Row, data: Data, libraries: list[str], dropped: Collection[str] = ()) -> Iterator[Contender]:
    for library in libraries:
        if library not in dropped:  # Which saves loading its input.
            yield from (contender for contender in PEERS[library](row, data) if contender.name not in dropped)


def _reference(row: Row, data: Data, peers: list[str]) -> tuple[Contender, pa.Table, int, Timing] | None:
    """The answer to match, and its size. It comes from a peer that is to be timed anyway, if one of those is exact."""
    exact = [library for library in installed(list(CPU_PEERS)) if library not in row.approximate]
    contender = None
    for contender in _contenders(row, data, sorted(exact, key=lambda library: library not in peers)):
        try:
            answer, timing = contender.run_once()
            return contender, *answers.as_table(answer), timing
        except Exception as error:
            if not _lacking(contender, error):
                raise
    if contender is None:
        raise LookupError("no installed peer gives an exact answer to check against")
    return None


def _lacking(contender: Contender, error: Exception) -> str | None:
    """The function that the installed version of a peer does not have, if that is what it raised."""
    if contender.library == "twinarrow":
        return None
    if isinstance(error, AttributeError) and isinstance(error.obj, ModuleType):
        return error.name
    unknown = re.search(r"No function registered with name: (\w+)", str(error))
    return unknown[1] if unknown else None
