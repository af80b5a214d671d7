"""The command line."""

import argparse
from collections.abc import Callable, Collection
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
    add("--list", action="store_true", help="print the selected rows and stop")
    add("--size", type=_sizes, default=[10**7], metavar="LIST", help="input lengths, as in 1k,50M (default: 10M)")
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
    add("--csv", type=Path, metavar="FILE", help="also write every contender's figures here")
    return parser.parse_intermixed_args(argv)


def _list_of(choices: Collection[str]) -> Callable[[str], list[str]]:
    def split(text: str) -> list[str]:
        items = text.split(",")
        for item in items:
            if item not in choices:
                raise argparse.ArgumentTypeError(f"{item!r} is not one of {', '.join(choices)}")
        return items

    return split


def _sizes(text: str) -> list[int]:
    try:
        sizes = [int(float(item.lower().replace("k", "e3").replace("m", "e6"))) for item in text.split(",")]
    except (ValueError, OverflowError):
        sizes = []
    if not sizes or min(sizes) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a list of sizes such as 1k,50M")
    return sizes
