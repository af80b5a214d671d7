"""The speed and memory targets, and how the figures meet them."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from statistics import geometric_mean

from bench.matrix import MATRIX
from bench.page.figures import AUTO, HEADLINE, NO_KERNEL, RESIDENT, UPLOADED, Figure, Figures, total_speedup

TPCH_SCALE_FACTOR = 10
# What a call may take beyond its peer's, in ms, where the target allows for that.
_SLACK = 0.005
_SORTS = ("sort-int", "sort-float", "argsort-int", "argsort-float")
_FIXED_WIDTH = ("element-wise", "temporal", "decimal")
_TEXT_TIMES = ("strftime", "strptime")
_COSTLY = """exp-float32 ln sin year month day week days-between strftime strptime assume-timezone local-timestamp
is-dst print-int parse-int"""
# Below this, a peak is mostly fixed costs and the pool's rounding.
_LEAST_PEAK = 10**6

Ratios = dict[Figure, float]


@dataclass(frozen=True)
class Score:
    """One target. `key` names it in causes.toml."""

    key: str
    title: str
    ratios: Ratios
    each: float | None = None
    """What every row should reach."""
    overall: float | None = None
    """What the geometric mean should reach, or the ratio of the sums if `is_summed`."""
    is_summed: bool = False
    is_ceiling: bool = False
    """Less is better."""
    has_slack: bool = False

    @property
    def achieved(self) -> float:
        return total_speedup(list(self.ratios)) if self.is_summed else geometric_mean(self.ratios.values())

    @property
    def misses(self) -> Ratios:
        """The worst first."""
        ordered = sorted(self.ratios.items(), key=lambda pair: pair[1], reverse=self.is_ceiling)
        return {figure: ratio for figure, ratio in ordered if self._is_missed(figure, ratio)}

    def _is_missed(self, figure: Figure, ratio: float) -> bool:
        if self.each is None or (self.has_slack and figure.wall <= figure.peer_wall + _SLACK):
            return False
        return ratio > self.each if self.is_ceiling else ratio < self.each


def scores(figures: Figures) -> list[Score]:
    parts = (_resident, _gpu_peers, _cpu, _auto, _tpch, _growth)
    return [score for part in parts for score in part(figures)]


def _speedups(figures: Iterable[Figure]) -> Ratios:
    return {figure: figure.speedup for figure in figures if figure.cpu_peers}


def _over(figures: Iterable[Figure], is_peer: Callable[[str], bool], on_gpu: bool = False) -> Ratios:
    """Speed-ups over the fastest of some peers."""
    ratios = {}
    for figure in figures:
        if walls := [
            wall for name, wall in (figure.gpu_peers if on_gpu else figure.cpu_peers).items() if is_peer(name)
        ]:
            ratios[figure] = min(walls) / figure.wall
    return ratios


def _is_polars(peer: str) -> bool:
    return peer.startswith("polars")


def _resident(figures: Figures) -> Iterator[Score]:
    largest = figures.of_matrix(HEADLINE, RESIDENT)
    yield Score("resident", "GPU resident, largest size", _speedups(largest), each=10, overall=60)
    at_10m = [entry for entry in MATRIX if entry.size == 10**7 and entry.row not in NO_KERNEL]
    yield Score("resident", "GPU resident, 10M rows", _speedups(figures.of_matrix(at_10m, RESIDENT)), each=3)
    views = _speedups(figures.of_matrix([entry for entry in MATRIX if entry.row in NO_KERNEL], RESIDENT))
    yield Score("no-kernel", "GPU resident, no kernel: or within 5 µs", views, each=1, has_slack=True)
    yield Score("resident", "GPU resident, outside the matrix", _speedups(figures.outside_matrix(RESIDENT)), each=10)
    fixed = [entry for entry in HEADLINE if entry.family in _FIXED_WIDTH and entry.row not in _TEXT_TIMES]
    shares = {figure: figure.copy_share for figure in figures.of_matrix(fixed, RESIDENT) if figure.copy_share}
    yield Score("bandwidth", "GPU resident, fixed-width rows: share of copy bandwidth", shares, each=0.75)


def _gpu_peers(figures: Figures) -> Iterator[Score]:
    largest = figures.of_matrix(HEADLINE, RESIDENT)
    ratios = _over(largest, lambda _: True, on_gpu=True)
    yield Score("gpu-peers", "GPU resident, over PyTorch, CuPy and CUB", ratios, each=0.95, overall=2)
    sorts = filter(None, (figures.get(row, 50 * 10**6, RESIDENT) for row in _SORTS))
    yield Score("cub", "Sorts of 50M 64-bit keys, over CUB", _over(sorts, "cub".__eq__, on_gpu=True), each=1.5)
    grouped = [figure for figure in figures.outside_matrix(RESIDENT) if figure.family == "group-by"]
    yield Score("gpu-peers", "Grouped float sums, over PyTorch", _over(grouped, "torch".__eq__, on_gpu=True), each=3)


def _cpu(figures: Figures) -> Iterator[Score]:
    for mode in figures.cpu_modes:
        every = figures.of_matrix([entry for entry in MATRIX if entry.row not in NO_KERNEL], mode)
        yield Score("cpu", f"{mode}, every size", _speedups(every), each=0.9, overall=2)
        views = _speedups(figures.of_matrix([entry for entry in MATRIX if entry.row in NO_KERNEL], mode))
        yield Score("no-kernel", f"{mode}, no kernel: or within 5 µs", views, each=0.9, has_slack=True)
        costly = figures.of_matrix([entry for entry in HEADLINE if entry.row in _COSTLY.split()], mode)
        yield Score("cpu", f"{mode}: maths, calendars, parsing and printing", _speedups(costly), each=2)
        yield Score("cpu", f"{mode}, outside the matrix", _speedups(figures.outside_matrix(mode)), each=0.9)
        grouped = _over([figure for figure in figures.of_h2o(mode) if "group" in figure.row], _is_polars)
        yield Score("cpu", f"{mode}, H2O group-bys, over Polars", grouped, overall=1.5)


def _auto(figures: Figures) -> Iterator[Score]:
    every = figures.of_matrix(MATRIX, AUTO)
    yield Score("auto", "Host to host, `auto`: or within 5 µs", _speedups(every), each=0.9, has_slack=True)
    large = [figure for figure in every if figure.size >= 10**7 and figure.row not in NO_KERNEL]
    yield Score("auto", "Host to host, `auto`, from 10M rows", _speedups(large), overall=2)
    names = {entry.row for entry in MATRIX if entry.family != "latency"}
    small = [each for each in figures.all if each.mode == AUTO and each.row in names and each.size <= 10**6]
    yield Score("auto-small", "Host to host, `auto`, 1,000 to 1M rows", _speedups(small), each=0.9, has_slack=True)
    judged = (figure for figure in every if figure.named_devices and figure.row not in NO_KERNEL)
    ratios = {figure: figure.wall / min(figure.named_devices.values()) for figure in judged}
    yield Score("auto-choice", "`auto`'s time over that of a named device", ratios, each=1.15, is_ceiling=True)


def _tpch(figures: Figures) -> Iterator[Score]:
    def score(title: str, family: str, mode: str, is_polars: bool, overall: float, each: float | None = None) -> Score:
        ratios = _speedups(figures.of_tpch(family, mode, is_polars, TPCH_SCALE_FACTOR))
        return Score(family, f"TPC-H {title}", ratios, each, overall, is_summed=True)

    yield score("resident", "tpch", RESIDENT, False, 20)
    yield score("from Parquet, on the GPU", "tpch-parquet", UPLOADED, False, 3)
    yield score("through Polars, resident", "tpch", RESIDENT, True, 15, each=5)
    yield score("through Polars, from host frames", "tpch", AUTO, True, 2)
    for mode in figures.cpu_modes[:1]:
        yield score(f"through Polars, {mode}", "tpch", mode, True, 1)


def _growth(figures: Figures) -> Iterator[Score]:
    for mode in (RESIDENT, *figures.cpu_modes[:1]):
        ascending = sorted((figure for figure in figures.all if figure.mode == mode), key=lambda figure: figure.size)
        # Each row's largest pair of sizes.
        pairs = {
            large.row: (small, large)
            for large in ascending
            if large.size and not large.is_through_polars and (small := figures.get(large.row, large.size // 10, mode))
        }.values()
        times = {large: large.wall / small.wall for small, large in pairs}
        yield Score("time-growth", f"{mode}: time for ten times the rows", times, each=12, is_ceiling=True)
        peaks = {
            large: large.peak_bytes / small.peak_bytes
            for small, large in pairs
            if large.peak_bytes and small.peak_bytes and small.peak_bytes >= _LEAST_PEAK
        }
        yield Score("memory-growth", f"{mode}: memory for ten times the rows", peaks, each=10, is_ceiling=True)
        sorts = figures.of_matrix([entry for entry in HEADLINE if entry.row in _SORTS], mode)
        peaks = {figure: figure.peak_bytes / (16 * figure.size) for figure in sorts if figure.peak_bytes}
        yield Score("sort-memory", f"{mode}: a sort's memory over its keys and indices", peaks, each=3, is_ceiling=True)
