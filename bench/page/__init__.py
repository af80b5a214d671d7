"""Makes docs/benchmarks.md and its chart from the files in bench/results."""

import tomllib
from pathlib import Path

from bench.page import chart, sections
from bench.page.figures import Figures
from bench.page.targets import scores

RESULTS = Path(__file__).parents[1] / "results"
DOCS = Path(__file__).parents[2] / "docs"
CAUSES = tomllib.loads(Path(__file__).with_name("causes.toml").read_text())["cause"]


def render(results: Path) -> dict[str, str]:
    """The text of each file, by its name."""
    figures = Figures(sorted(results.glob("*.csv")))
    scored = scores(figures)
    parts = [
        sections.matrix(figures),
        sections.targets(scored),
        sections.tpch(figures),
        sections.h2o(figures),
        sections.others(figures),
        sections.start(figures),
        sections.memory(figures),
        sections.misses(scored, CAUSES),
        sections.runs(figures),
    ]
    page = "\n\n".join(block for part in parts for block in part) + "\n"
    return {"benchmarks.md": page, "benchmarks.svg": chart.draw(figures)}
