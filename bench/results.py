"""A run's files: a CSV with a record for each contender, and a JSON file beside it that says how it was made."""

import csv
import json
import platform
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from bench import host
from bench.bandwidth import copy_share
from bench.measure import Outcome

_HEADER = "family,row,size,contender,device,mode,runs,wall_ms,cpu_ms,copy_share,best_cpu_peer,speedup,peak_bytes"


@dataclass
class Run:
    """What the JSON file holds."""

    date: str
    processor: str
    cores: int
    gpu: str
    versions: dict[str, str]
    scale_factor: float
    commands: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)

    @classmethod
    def here(cls, peers: list[str], scale_factor: float) -> "Run":
        versions = {"python": platform.python_version()} | {name: host.version(name) for name in ("twinarrow", *peers)}
        date = datetime.now(UTC).isoformat(timespec="seconds")
        return cls(date, host.processor(), host.usable_cores(), host.gpu(), versions, scale_factor)

    @classmethod
    def of(cls, path: Path) -> "Run":
        """That of the CSV at `path`."""
        return cls(**json.loads(path.with_suffix(".json").read_text()))

    @property
    def setting(self) -> tuple[object, ...]:
        """All that must be the same for two runs to share a file."""
        return self.processor, self.cores, self.gpu, self.versions, self.scale_factor


def records(path: Path) -> list[dict[str, str]]:
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


class Recorder:
    """Writes each row as it ends, so that a run cut short keeps its finished rows."""

    def __init__(self, path: Path, run: Run, command: str, is_resumed: bool) -> None:
        self._path, self._run = path, Run.of(path) if is_resumed else run
        if self._run.setting != run.setting:
            raise ValueError(f"{path} was made with other hardware, libraries or scale factor, so it cannot be resumed")
        if not is_resumed:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(_HEADER + "\n")
        self._run.commands.append(command)
        self._describe()

    def add(self, family: str, name: str, outcome: Outcome) -> None:
        if outcome.failures:
            self._run.failures += [f"{name}: {failure}" for failure in outcome.failures]
            self._describe()
        best = outcome.fastest("cpu")
        with self._path.open("a", newline="") as file:
            writer = csv.writer(file, lineterminator="\n")
            for result in outcome.ours + outcome.peers:
                contender, timing = result.contender, result.timing
                share = copy_share(contender, result.bytes_moved, timing.wall)
                writer.writerow(
                    [
                        *(family, name, outcome.size, contender.name, contender.device, contender.mode, timing.runs),
                        f"{timing.wall * 1e3:.5g}",
                        f"{timing.cpu * 1e3:.4g}",
                        "" if share is None else f"{share:.3f}",
                        best.contender.name if best else "",
                        f"{best.timing.wall / timing.wall:.3f}" if best else "",
                        result.peak_bytes,
                    ]
                )

    def _describe(self) -> None:
        self._path.with_suffix(".json").write_text(json.dumps(asdict(self._run), indent=2) + "\n")
