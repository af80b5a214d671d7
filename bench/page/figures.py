"""twinarrow's times in the result files, each with those of the peers in the same run."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from statistics import geometric_mean

from bench.matrix import MATRIX, Entry
from bench.results import Run, records
from bench.rows import FAMILIES

RESIDENT, AUTO, UPLOADED = "GPU resident", "Host to host, auto", "Host to host, GPU"
IMPORTED = "Host to host, CPU"
NO_KERNEL = {row.name for rows in FAMILIES.values() for row in rows if not row.reads_input}
# The rows of the matrix that its means are over.
HEADLINE = [entry for entry in MATRIX if entry.is_largest and entry.row not in NO_KERNEL]
_OWN_SECTIONS = ("tpch", "tpch-parquet", "h2o", "start")


@dataclass(frozen=True)
class Figure:
    """Times are in ms."""

    family: str
    row: str
    size: int
    mode: str
    is_through_polars: bool
    scale_factor: float
    wall: float
    peak_bytes: int | None
    copy_share: float | None
    cpu_peers: dict[str, float] = field(compare=False)
    gpu_peers: dict[str, float] = field(compare=False)
    named_devices: dict[str, float] = field(compare=False)
    """twinarrow from host to host on each device that the run named."""

    @property
    def peer_wall(self) -> float:
        return min(self.cpu_peers.values())

    @property
    def speedup(self) -> float:
        return self.peer_wall / self.wall


def mean_speedup(figures: Iterable[Figure]) -> float:
    return geometric_mean(figure.speedup for figure in figures)


def total_speedup(figures: list[Figure]) -> float:
    return sum(figure.peer_wall for figure in figures) / sum(figure.wall for figure in figures)


class Figures:
    """Where runs overlap the latest counts, unless it timed no peer, or `auto` beside no named device."""

    def __init__(self, paths: list[Path]) -> None:
        self.runs = dict(sorted(((path, Run.of(path)) for path in paths), key=lambda pair: pair[1].date))
        found = (figure for path, run in self.runs.items() for figure in _read(path, run))
        self._by_key = {
            (figure.row, figure.size, figure.mode, figure.is_through_polars): figure
            for figure in sorted(found, key=lambda figure: (bool(figure.cpu_peers), _can_judge_auto(figure)))
        }
        self.all = list(self._by_key.values())
        self.cpu_modes = [_cpu_mode(cores) for cores in sorted({run.cores for run in self.runs.values()}, reverse=True)]
        present = {figure.mode for figure in self.all}
        self.modes = [mode for mode in (RESIDENT, AUTO, UPLOADED, *self.cpu_modes) if mode in present]

    def get(self, row: str, size: int, mode: str) -> Figure | None:
        return self._by_key.get((row, size, mode, False))

    def of_matrix(self, entries: Iterable[Entry], mode: str) -> list[Figure]:
        """Those that were timed beside a peer."""
        found = (self.get(entry.row, entry.size, mode) for entry in entries)
        return [figure for figure in found if figure and figure.cpu_peers]

    def of_family(self, family: str, mode: str, is_through_polars: bool = False) -> list[Figure]:
        key = (family, mode, is_through_polars)
        return [figure for figure in self.all if (figure.family, figure.mode, figure.is_through_polars) == key]

    def of_tpch(self, family: str, mode: str, is_through_polars: bool, scale_factor: float) -> list[Figure]:
        found = self.of_family(family, mode, is_through_polars)
        return [figure for figure in found if figure.scale_factor == scale_factor]

    def of_h2o(self, mode: str) -> list[Figure]:
        return _largest(self.of_family("h2o", mode, is_through_polars=True))

    def outside_matrix(self, mode: str) -> list[Figure]:
        """Rows that run a kernel and have no section of their own."""
        left_out = NO_KERNEL | {entry.row for entry in MATRIX}
        families = (self.of_family(family, mode) for family in FAMILIES if family not in _OWN_SECTIONS)
        return _largest(figure for family in families for figure in family if figure.row not in left_out)

    def headline(self) -> dict[str, dict[str, list[Figure]]]:
        """For each family of the matrix, and last for all, the figures of each mode that has any."""
        families: defaultdict[str, list[Entry]] = defaultdict(list)
        for entry in HEADLINE:
            families[entry.family].append(entry)
        return {
            family: {mode: found for mode in self.modes if (found := self.of_matrix(entries, mode))}
            for family, entries in {**families, "all": HEADLINE}.items()
        }


def _can_judge_auto(figure: Figure) -> bool:
    return figure.mode == AUTO and bool(figure.named_devices)


def _largest(figures: Iterable[Figure]) -> list[Figure]:
    """Each row at the largest size at which it was timed beside a peer."""
    ascending = sorted((figure for figure in figures if figure.cpu_peers), key=lambda figure: figure.size)
    return list({figure.row: figure for figure in ascending}.values())


def _cpu_mode(cores: int) -> str:
    return f"CPU, {cores} cores"


def _read(path: Path, run: Run) -> Iterator[Figure]:
    found = records(path)
    peers: defaultdict[tuple[str, str, str], dict[str, float]] = defaultdict(dict)
    for record in found:
        if not record["contender"].startswith("twinarrow"):
            peers[record["row"], record["size"], record["mode"]][record["contender"]] = float(record["wall_ms"])
        elif record["mode"] == "host" and record["device"] != "auto":
            peers[record["row"], record["size"], "named"][record["device"]] = float(record["wall_ms"])
    for record in found:
        if record["contender"].startswith("twinarrow"):
            host = {"auto": AUTO, "cpu": IMPORTED}.get(record["device"], UPLOADED)
            yield Figure(
                record["family"],
                record["row"],
                int(record["size"]),
                {"resident": RESIDENT, "host": host, "cpu": _cpu_mode(run.cores)}[record["mode"]],
                record["contender"] == "twinarrow-polars",
                run.scale_factor,
                float(record["wall_ms"]),
                int(record["peak_bytes"]) if record["peak_bytes"] else None,
                float(record["copy_share"]) if record["copy_share"] else None,
                peers[record["row"], record["size"], "cpu"],
                peers[record["row"], record["size"], "resident"],
                peers[record["row"], record["size"], "named"],
            )
