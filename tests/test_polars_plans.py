"""Polars' expressions one by one, and random plans made of them, against Polars itself."""

import random

import pytest

from support import polars_corpus as corpus
from support.polars_plans import assert_agrees, check
from twinarrow.polars import Engine

pytestmark = pytest.mark.filterwarnings("ignore:`cut` is deprecated")

TABLE = corpus.table(random.Random(1), 60)
USES = {
    "rows": (corpus.ROW_WISE, ["select(x=%s)"]),
    "aggregates": (
        corpus.AGGREGATES + corpus.ORDERED_AGGREGATES,
        [
            "select(x=%s)",
            "head(0).select(x=%s)",
            "group_by('i8', 'b', maintain_order=True).agg(x=%s)",
            "select(x=(%s).over('i32'))",
        ],
    ),
    "lists": (corpus.LISTS, ["group_by('i8', maintain_order=True).agg(x=%s)"]),
    "windows": (corpus.WINDOWS, ["select(x=%s)", "select(x=(%s).over('b'))"]),
}


@pytest.mark.parametrize("use", USES)
def test_each_expression_runs_on_twinarrow_and_agrees(use):
    (forms, steps), rng, engine = USES[use], random.Random(use), Engine("cpu", raise_on_fail=True)

    def column(family):
        return f"pl.col({rng.choice([name for name in corpus.COLUMNS if name[0] == family])!r})"

    for family, form in forms:
        for step in steps:
            source = step % corpus.filled(form, column)
            query = eval(f"table.lazy().{source}", corpus.NAMES | {"table": TABLE})
            try:
                assert_agrees(query.collect(engine=engine), query.collect(), rounded=["x"] * (family == corpus.ROUNDED))
            except Exception as error:
                error.add_note(source)
                raise


@pytest.mark.parametrize("first", range(0, 300, 100))
def test_random_plans_agree(first):
    outcomes = [check(seed) for seed in range(first, first + 100)]
    assert outcomes.count("twinarrow") >= 95


def test_random_plans_agree_when_polars_has_part_of_them():
    assert "polars" in [check(seed, opaque_share=0.4) for seed in range(100)]


def test_random_plans_have_the_same_bits_on_every_device(device):
    seeds = [2] if device == "metal-emulated" else range(10)
    assert [check(seed, device) for seed in seeds].count("twinarrow") >= 0.9 * len(seeds)
