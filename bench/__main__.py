"""`python -m bench`: runs the selected rows and prints each as it finishes."""

import sys
from fnmatch import fnmatchcase
from importlib.metadata import PackageNotFoundError, version

import twinarrow as ta
from bench import ours, report
from bench.bandwidth import copy_bandwidth, usable_cores
from bench.data import Data, data_for
from bench.measure import Outcome, describe, measure
from bench.options import parse
from bench.peers import CPU_PEERS, installed
from bench.row import Row
from bench.rows import FAMILIES


def main(argv: list[str]) -> int:
    options = parse(argv)
    rows = _select(options.names, options.family or [])
    if options.list:
        print("\n".join(f"{family:<14}{row.name}" for family, row in rows))
        return 0

    targets = ours.targets(options.device or [str(device) for device in ta.devices()], options.mode, options.interface)
    if not targets:
        sys.exit("nothing to run: the cpu mode needs the cpu device, and the other modes need a GPU")
    resident_on_cuda = any(target.device.startswith("cuda") and target.mode == "resident" for target in targets)
    peers = [peer for peer in installed(options.peers) if resident_on_cuda or peer in CPU_PEERS]
    _print_setting(targets, peers)
    if options.csv:
        report.start_csv(options.csv)

    done: set[tuple[str, Data]] = set()  # A row of capped size would otherwise repeat at each larger size.
    failed: list[str] = []
    for size in options.size:
        for family, row in rows:
            try:
                data = data_for(row, size, options.scale_factor, options.data)
                if (row.name, data) in done:
                    continue
                done.add((row.name, data))
                outcome = measure(row, data, targets, peers, options.seconds)
            except Exception as error:
                outcome = Outcome(failures=[describe(error)])
            print("\n".join(report.lines(row.name, outcome)), flush=True)
            if options.csv:
                report.append_csv(options.csv, family, row.name, outcome)
            if outcome.failures:
                failed.append(row.name)
    if failed:
        print(f"failed: {' '.join(failed)}", file=sys.stderr)
    return 1 if failed else 0


def _select(patterns: list[str], families: list[str]) -> list[tuple[str, Row]]:
    rows = [(family, row) for family, members in FAMILIES.items() for row in members]
    for pattern in patterns:
        if not any(fnmatchcase(row.name, pattern) for _, row in rows):
            sys.exit(f"no row is named {pattern!r}; --list prints the names")
    if not patterns and not families:
        return rows
    return [
        (family, row)
        for family, row in rows
        if family in families or any(fnmatchcase(row.name, pattern) for pattern in patterns)
    ]


def _print_setting(targets: list[ours.Target], peers: list[str]) -> None:
    print(f"{usable_cores()} cores; peers: {', '.join(map(_with_version, peers)) or 'none'}")
    for device in dict.fromkeys(target.device for target in targets if target.device != "auto"):
        bandwidth = copy_bandwidth(device)
        print(f"copy on {device}: " + (f"{bandwidth / 1e9:.0f} GB/s" if bandwidth else "not measured (needs CuPy)"))
    print(report.HEADER, flush=True)


def _with_version(library: str) -> str:
    try:
        return f"{library} {version(library)}"
    except PackageNotFoundError:  # CuPy's distribution is named after its CUDA version.
        return library


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
