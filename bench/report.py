"""Results as lines for a terminal."""

from collections.abc import Iterator

from bench.bandwidth import copy_share
from bench.measure import Outcome, Result

_LINE = "{:<30}{:>6}  {:<23}{:>9}{:>9}{:>6}{:>9}  {}"
HEADER = _LINE.format(
    "row", "size", "device, mode", "wall ms", "cpu ms", "copy", "peak MB", "speed-up over the fastest peer (ms)"
)


def lines(name: str, outcome: Outcome) -> Iterator[str]:
    """One line for each of twinarrow's devices and modes, and one for each skipped peer and each failure."""
    for result in outcome.ours:
        contender, timing = result.contender, result.timing
        share = copy_share(contender, result.bytes_moved, timing.wall)
        # A GPU peer's data is resident, so it stands beside no other mode.
        rivals = (outcome.fastest(mode) for mode in ("cpu", "resident") if mode in ("cpu", contender.mode))
        yield _LINE.format(
            name,
            count(outcome.size),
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


def _against(result: Result, rival: Result) -> str:
    return f"{rival.timing.wall / result.timing.wall:.2f}x {rival.contender.name} ({_milliseconds(rival.timing.wall)})"


def _milliseconds(seconds: float) -> str:
    return f"{seconds * 1e3:.0f}" if seconds >= 0.1 else f"{seconds * 1e3:.3g}"


def count(size: int) -> str:
    for unit, suffix in ((10**6, "M"), (10**3, "k")):
        if size >= unit:
            return f"{size / unit:.3g}{suffix}"
    return str(size or "")
