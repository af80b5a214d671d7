"""Results as lines for a terminal and as CSV."""

import csv
from collections.abc import Iterator
from pathlib import Path

from bench.bandwidth import copy_bandwidth
from bench.measure import Outcome, Result

_LINE = "{:<30}{:>6}  {:<23}{:>9}{:>9}{:>6}{:>9}  {}"
HEADER = _LINE.format(
    "row", "size", "device, mode", "wall ms", "cpu ms", "copy", "peak MB", "speed-up over the fastest peer (ms)"
)

_CSV_HEADER = "family,row,size,contender,device,mode,runs,wall_ms,cpu_ms,copy_share,best_cpu_peer,speedup,peak_bytes"


def lines(name: str, outcome: Outcome) -> Iterator[str]:
    """One line for each of twinarrow's devices and modes, and one for each skipped peer and each failure."""
    for result in outcome.ours:
        contender, timing = result.contender, result.timing
        share = _copy_share(result)
        # A GPU peer's data is resident, so it stands beside no other mode.
        rivals = (_fastest(outcome, mode) for mode in ("cpu", "resident") if mode in ("cpu", contender.mode))
        yield _LINE.format(
            name,
            _count(outcome.size),
            " ".join(dict.fromkeys([contender.device, contender.mode, contender.variant])),
            _milliseconds(timing.wall),
            _milliseconds(timing.cpu),
            "" if share is None else f"{share:.0%}",
            "" if result.peak_bytes is None else f"{result.peak_bytes / 1e6:.1f}",
            ", ".join(_against(result, rival) for rival in rivals if rival),
        ).rstrip()
    for reason in outcome.skipped:
        yield f"{name:<30}skipped  {reason}"
    for failure in outcome.failures:
        yield f"{name:<30}FAILED  {failure}"


def start_csv(path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(_CSV_HEADER + "\n")


def append_csv(path: Path, family: str, name: str, outcome: Outcome) -> None:
    """One record for each contender, written at once so that a run cut short keeps its finished rows."""
    best = _fastest(outcome, "cpu")
    with path.open("a", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        for result in outcome.ours + outcome.peers:
            contender, timing, share = result.contender, result.timing, _copy_share(result)
            writer.writerow(
                [
                    *(family, name, outcome.size, contender.name, contender.device, contender.mode, timing.runs),
                    f"{timing.wall * 1e3:.6g}",
                    f"{timing.cpu * 1e3:.6g}",
                    "" if share is None else f"{share:.3f}",
                    best.contender.name if best else "",
                    f"{best.timing.wall / timing.wall:.3f}" if best else "",
                    result.peak_bytes,
                ]
            )


def _fastest(outcome: Outcome, mode: str) -> Result | None:
    rivals = (peer for peer in outcome.peers if peer.contender.mode == mode)
    return min(rivals, key=lambda peer: peer.timing.wall, default=None)


def _against(result: Result, rival: Result) -> str:
    return f"{rival.timing.wall / result.timing.wall:.2f}x {rival.contender.name} ({_milliseconds(rival.timing.wall)})"


def _copy_share(result: Result) -> float | None:
    if result.bytes_moved is None or result.contender.mode == "host":
        return None
    bandwidth = copy_bandwidth(result.contender.device)
    return result.bytes_moved / result.timing.wall / bandwidth if bandwidth else None


def _milliseconds(seconds: float) -> str:
    return f"{seconds * 1e3:.0f}" if seconds >= 0.1 else f"{seconds * 1e3:.3g}"


def _count(size: int) -> str:
    for unit, suffix in ((10**6, "M"), (10**3, "k")):
        if size >= unit:
            return f"{size / unit:.3g}{suffix}"
    return str(size or "")
