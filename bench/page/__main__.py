"""`python -m bench.page`: rewrites the benchmark page."""

import argparse
from pathlib import Path

from bench.page import DOCS, RESULTS, render

parser = argparse.ArgumentParser(prog="python -m bench.page", description="Write the benchmark page and its chart.")
parser.add_argument("--results", type=Path, default=RESULTS, metavar="FOLDER", help="default: bench/results")
parser.add_argument("--into", type=Path, default=DOCS, metavar="FOLDER", help="default: docs")
options = parser.parse_args()
if not any(options.results.glob("*.csv")):
    parser.error(f"{options.results} has no results: python -m bench --csv FILE writes them")
options.into.mkdir(parents=True, exist_ok=True)
for name, text in render(options.results).items():
    (options.into / name).write_text(text, encoding="utf-8")
