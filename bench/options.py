"""The command line."""

import argparse
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path

from bench.ours import INTERFACES, MODES
from bench.peers import PEERS
from bench.rows import FAMILIES


def parse(argv: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="python -m bench",
        description="Check each answer, then time twinarrow beside its peers. A LIST is separated by commas.",
    )
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME", help="rows to run, wildcards allowed (default: all)")
    add("--family", type=_list_of(FAMILIES), metavar="LIST", help=f"add whole families: {', '.join(FAMILIES)}")
    add("--matrix", action="store_true", help="add the rows that the speed targets are about")
    add("--list", action="store_true", help="print the selected rows and stop")
    add(
        "--size",
        type=_sizes,
        default=[10**7],
        metavar="LIST",
        help="input lengths, as in 1k,50M, or each row's own: largest, matrix (default: 10M)",
    )
    add("--scale-factor", type=float, default=1.0, metavar="N", help="of the TPC-H rows (default: 1)")
    add("--data", type=Path, metavar="FOLDER", help="for the TPC-H files (default: the user's cache)")
    add("--device", type=lambda text: text.split(","), metavar="LIST", help="default: every device present")
    add(
        "--mode",
        type=_list_of(MODES),
        default=["resident", "cpu"],
        metavar="LIST",
        help=f"of {', '.join(MODES)} (default: resident,cpu)",
    )
    add(
        "--interface",
        type=_list_of(INTERFACES),
        default=["native"],
        metavar="LIST",
        help=f"how twinarrow is called: {', '.join(INTERFACES)} (default: native)",
    )
    add("--peers", type=_list_of(PEERS), default=list(PEERS), metavar="LIST", help=f"of {', '.join(PEERS)}")
    add("--no-peers", dest="peers", action="store_const", const=[], help="time no peer; one still checks the answer")
    add("--seconds", type=float, default=0.25, metavar="S", help="time spent repeating a contender (default: 0.25)")
    add("--runs", type=int, default=3, metavar="N", help="the fewest repeats of a contender (default: 3)")
    add("--precompile", action="store_true", help="first run the rows side by side on the GPU, to build its kernels")
    add("--deadline", type=float, metavar="S", help="start no row after this long, and take the families in turn")
    add("--csv", type=Path, metavar="FILE", help="also write every contender's figures here")
    add("--resume", action="store_true", help="add to that file only the rows that it lacks")
    options = parser.parse_intermixed_args(argv)
    if options.resume and not options.csv:
        parser.error("--resume needs --csv")
    if options.csv and options.csv.suffix == ".json":
        parser.error("--csv cannot end in .json, which is for the file beside it")
    if options.runs < 1:
        parser.error("--runs must be at least 1")
    return options


def _list_of(choices: Collection[str]) -> Callable[[str], list[str]]:
    def split(text: str) -> list[str]:
        items = text.split(",")
        for item in items:
            if item not in choices:
                raise argparse.ArgumentTypeError(f"{item!r} is not one of {', '.join(choices)}")
        return items

    return split


def _sizes(text: str) -> list[int | str]:
    return [item if item in ("largest", "matrix") else _size(item) for item in text.split(",")]


def _size(text: str) -> int:
    with suppress(ValueError, OverflowError):
        if (size := int(float(text.lower().replace("k", "e3").replace("m", "e6")))) > 0:
            return size
    raise argparse.ArgumentTypeError(f"{text!r} is not a size such as 1k, 50M, largest or matrix")
