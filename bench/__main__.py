"""`python -m bench`: runs the selected rows and prints each as it finishes."""

import shlex
import sys
import time
from argparse import Namespace
from collections import defaultdict
from collections.abc import Iterator
from fnmatch import fnmatchcase

import twinarrow as ta
from bench import host, ours, report
from bench.bandwidth import copy_bandwidth
from bench.contender import Effort
from bench.data import Data, data_for
from bench.matrix import MATRIX
from bench.measure import Outcome, describe, hopeless, measure, try_peers
from bench.options import parse
from bench.peers import CPU_PEERS, installed
from bench.prepare import prepare
from bench.results import Recorder, Run, records
from bench.row import Row
from bench.rows import FAMILIES
from bench.schedule import Job, schedule, waves


def main(argv: list[str]) -> int:
    options = parse(argv)
    deadline = time.monotonic() + (float("inf") if options.deadline is None else options.deadline)
    rows = _select(options.names, options.family or [], options.matrix)
    if options.list:
        print("\n".join(f"{family:<14}{row.name}" for family, row in rows))
        return 0

    targets = ours.targets(options.device or [str(device) for device in ta.devices()], options.mode, options.interface)
    if not targets:
        sys.exit("nothing to run: the cpu mode needs the cpu device, and the other modes need a GPU")
    resident_on_cuda = any(target.device.startswith("cuda") and target.mode == "resident" for target in targets)
    peers = [peer for peer in installed(options.peers) if resident_on_cuda or peer in CPU_PEERS]
    run = Run.here(peers, options.scale_factor)
    is_resumed = options.resume and options.csv.exists()
    try:
        recorder = options.csv and Recorder(options.csv, run, f"python -m bench {shlex.join(argv)}", is_resumed)
    except (OSError, ValueError) as error:
        sys.exit(str(error))
    done = {(record["row"], int(record["size"])) for record in records(options.csv)} if is_resumed else set()
    _print_setting(targets, peers, run)

    jobs = schedule(rows, options.size, done, is_spread=options.deadline is not None)
    left, failed = sum(not job.is_trial for job in jobs), []
    for job, outcome in _outcomes(jobs, targets, peers, options):
        print("\n".join(report.lines(job.row.name, outcome)), flush=True)
        if recorder:
            recorder.add(job.family, job.row.name, outcome)
        if outcome.failures:
            failed.append(job.row.name)
        if (left := left - 1) and time.monotonic() > deadline:
            print(f"the deadline has passed with {left} left, which --resume runs", file=sys.stderr)
            break
    if failed:
        print(f"failed: {' '.join(failed)}", file=sys.stderr)
    return 1 if failed else 0


def _outcomes(
    jobs: list[Job], targets: list[ours.Target], peers: list[str], options: Namespace
) -> Iterator[tuple[Job, Outcome]]:
    def data_of(job: Job) -> Data:
        return data_for(job.row, job.size, options.scale_factor, options.data)

    compiled = [target for target in targets if options.precompile and target.device not in ("cpu", "auto")]
    dropped: defaultdict[str, set[str]] = defaultdict(set)
    for wave in waves(jobs, host.memory_bytes() // 4):
        start = time.monotonic()
        prepare(wave, data_of, peers, compiled)
        print(f"prepared in {time.monotonic() - start:.1f} s", file=sys.stderr)
        for job in wave:
            try:
                if job.is_trial:
                    outcome = try_peers(job.row, data_of(job), peers)
                else:
                    effort = Effort(options.seconds, options.runs)
                    outcome = measure(job.row, data_of(job), targets, peers, effort, dropped[job.row.name])
            except Exception as error:
                outcome = Outcome(failures=[describe(error)])
            dropped[job.row.name] |= hopeless(outcome)
            if not job.is_trial:
                yield job, outcome


def _select(patterns: list[str], families: list[str], has_matrix: bool) -> list[tuple[str, Row]]:
    rows = [(family, row) for family, members in FAMILIES.items() for row in members]
    for pattern in patterns:
        if not any(fnmatchcase(row.name, pattern) for _, row in rows):
            sys.exit(f"no row is named {pattern!r}; --list prints the names")
    patterns = [*patterns, *{entry.row for entry in MATRIX if has_matrix}]
    if not patterns and not families:
        return rows
    return [
        (family, row)
        for family, row in rows
        if family in families or any(fnmatchcase(row.name, pattern) for pattern in patterns)
    ]


def _print_setting(targets: list[ours.Target], peers: list[str], run: Run) -> None:
    print(f"{run.cores} cores; peers: {', '.join(f'{peer} {run.versions[peer]}' for peer in peers) or 'none'}")
    for device in dict.fromkeys(target.device for target in targets if target.device != "auto"):
        bandwidth = copy_bandwidth(device)
        print(f"copy on {device}: " + (f"{bandwidth / 1e9:.0f} GB/s" if bandwidth else "not measured (needs CuPy)"))
    print(report.HEADER, flush=True)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
