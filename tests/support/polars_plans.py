"""Seeded random Polars plans, as source text, and the comparison of the engine's answers with Polars' own.

`python -m support.polars_plans FIRST LAST [DEVICE]`, in `tests`, tries a range of seeds.
"""

import random
import re
import sys
from collections import Counter
from dataclasses import dataclass, replace

import polars as pl
import polars.selectors as cs
import pyarrow as pa
from polars.testing import assert_frame_equal

from support import polars_corpus as corpus
from support.compare import assert_same
from twinarrow.polars import Engine, Unsupported

_KEYS = "iiifsdbcem"


def assert_agrees(actual, expected, is_ordered=True, rounded=None):
    """Columns that are `rounded`, by default all floats, may differ by Polars' rounding error."""
    assert actual.schema == expected.schema
    if rounded is None:
        rounded = [name for name, dtype in expected.schema.items() if dtype.is_float()]
    exact = [name for name in expected.columns if name not in rounded]
    if not is_ordered:
        keys = [pl.col(name).cast(pl.String) if expected.schema[name] == pl.Categorical else name for name in exact]
        actual, expected = (frame.sort(*keys, *rounded) for frame in (actual, expected))
    assert_frame_equal(actual.select(exact), expected.select(exact), check_exact=True, categorical_as_str=True)
    for name in rounded:
        tolerance = 1e-4 if expected.schema[name] == pl.Float32 else 1e-9
        assert_frame_equal(actual.select(name), expected.select(name), rel_tol=tolerance, abs_tol=tolerance * 10)


def assert_same_bits(actual, expected):
    def plain(frame):
        return pa.table(frame.with_columns(cs.categorical().cast(pl.String), cs.enum().to_physical()))

    assert_same(plain(actual), plain(expected))


@dataclass(frozen=True)
class Plan:
    """The name of each column starts with the letter of its family."""

    source: str
    columns: tuple[str, ...]
    is_ordered: bool = True

    def then(self, step, columns=None, **changes):
        return replace(self, source=f"{self.source}\n.{step}", columns=tuple(columns or self.columns), **changes)


class Generator:
    def __init__(self, seed, opaque_share=0.0):
        """`opaque_share` of the steps are followed by a Python function, which splits the plan."""
        self._opaque_share = opaque_share
        self.rng, self.tables, self._count = random.Random(seed), {}, 0

    def plan(self, steps):
        plan = self._table()
        for _ in range(steps):
            choices = [self._filter, self._with_columns, self._select, self._group_by, self._join] * 2
            choices += [self._aggregate, self._sort, self._unique, self._concat, self._self_join, self._explode]
            choices += [self._slice, self._window, self._as_of, self._over_time] * plan.is_ordered
            plan = self.rng.choice(choices)(plan) or plan
            if self._opaque_share and self.rng.random() < self._opaque_share:
                plan = plan.then("map_batches(lambda frame: frame)")
        return plan

    def _table(self):
        rng, name = self.rng, f"t{len(self.tables)}"
        names = [each for each in corpus.COLUMNS if each in ("i64", "b") or rng.random() < 0.7]
        frame = corpus.table(rng, rng.choice([0, 1, 5, 20, 20, 70]), names, rng.choice([0, 0.15, 0.15, 0.6]))
        cut = rng.randrange(frame.height + 1)
        self.tables[name] = pl.concat([frame[:cut], frame[cut:]], rechunk=False)
        return Plan(f"{name}.lazy()", tuple(names))

    def _name(self, family):
        self._count += 1
        return f"{family}_{self._count}"

    def _pick(self, plan, forms, depth, family=None):
        """A family and an expression of it, or `None` if the plan lacks the columns for any."""
        have = {name[0] for name in plan.columns}
        fit = [form for form in forms if family in (None, form[0]) and set(re.findall(r"{([a-z])}", form[1])) <= have]
        if not fit:
            return None
        family, text = self.rng.choice(fit)
        return family, f"({corpus.filled(text, lambda each: self._operand(plan, each, depth))})"

    def _operand(self, plan, family, depth):
        if depth and self.rng.random() < 0.35 and (picked := self._pick(plan, corpus.ROW_WISE, depth - 1, family)):
            return picked[1]
        return f"pl.col({self.rng.choice([name for name in plan.columns if name[0] == family])!r})"

    def _named(self, plan, forms, most, suffix=""):
        picked = filter(None, (self._pick(plan, forms, 2) for _ in range(self.rng.randint(1, most))))
        named = {self._name(family): text + suffix for family, text in picked}
        return list(named), ", ".join(f"{name}={text}" for name, text in named.items())

    def _keys(self, plan, most=2):
        names = [name for name in plan.columns if name[0] in _KEYS]
        return self.rng.sample(names, min(len(names), self.rng.randint(1, most)))

    def _flag(self):
        return self.rng.random() < 0.5

    def _filter(self, plan):
        picked = self._pick(plan, corpus.ROW_WISE, 2, "b")
        return picked and plan.then(f"filter({picked[1]})")

    def _with_columns(self, plan):
        forms, keys = self.rng.choice([corpus.ROW_WISE] * 3 + [corpus.AGGREGATES]), self._keys(plan)
        names, text = self._named(plan, forms, 3, f".over({keys})" if forms is corpus.AGGREGATES and keys else "")
        return plan.then(f"with_columns({text})", [*plan.columns, *names])

    def _select(self, plan):
        kept = [name for name in plan.columns if self._flag()]
        names, text = self._named(plan, corpus.ROW_WISE, 3)
        return names and plan.then(f"select({kept}, {text})", [*kept, *names])

    def _window(self, plan):
        keys, order = self._keys(plan), self._keys(plan, 1)
        overs = ["", f".over({keys})", f".over({keys}, order_by={order}, descending={self._flag()})"]
        names, text = self._named(
            plan, corpus.WINDOWS + corpus.ORDERED_AGGREGATES, 2, self.rng.choice(overs) if keys else ""
        )
        return plan.then(f"with_columns({text})", [*plan.columns, *names])

    def _aggregate(self, plan):
        names, text = self._named(plan, corpus.AGGREGATES + corpus.ORDERED_AGGREGATES * plan.is_ordered, 3)
        return plan.then(f"select({text})", names, is_ordered=True)

    def _group_by(self, plan):
        keys, is_ordered = self._keys(plan), plan.is_ordered and self._flag()
        forms = corpus.AGGREGATES + (corpus.ORDERED_AGGREGATES + corpus.LISTS) * plan.is_ordered
        names, text = self._named(plan, forms, 4)
        step = f"group_by({keys}, maintain_order={is_ordered}).agg({text})"
        return keys and plan.then(step, [*keys, *names], is_ordered=is_ordered)

    def _sort(self, plan):
        keys = self._keys(plan, 3)
        flags = [[self._flag() for _ in keys] for _ in range(2)]
        return keys and plan.then(f"sort({keys}, descending={flags[0]}, nulls_last={flags[1]}, maintain_order=True)")

    def _slice(self, plan):
        name = self._name("i")
        if self._flag():
            return plan.then(f"with_row_index({name!r}, {self.rng.randrange(3)})", [name, *plan.columns])
        return plan.then(f"slice({self.rng.randint(-9, 4)}, {self.rng.choice([None, 0, 1, 6, 30])})")

    def _unique(self, plan):
        keys, keep = self._keys(plan), self.rng.choice(["first", "last", "none"])
        if not plan.is_ordered:
            return keys and plan.then(f"select({keys}).unique()", keys)
        return keys and plan.then(f"unique({keys}, keep={keep!r}, maintain_order=True)")

    def _concat(self, plan):
        other = self._filter(plan) or plan
        return replace(plan, source=f"pl.concat([({plan.source}), ({other.source})])")

    def _explode(self, plan):
        if "l" in plan.columns:
            name = self._name("i")
            step = f"explode('l', empty_as_null={self._flag()}).rename({{'l': {name!r}}})"
            return plan.then(step, [name if each == "l" else each for each in plan.columns])
        return None

    def _other_side(self, plan, other):
        """Some keys that both have, and the other with new names for a few of its other columns."""
        shared = Plan("", tuple(name for name in plan.columns if name in other.columns))
        keys = self._keys(shared)
        rest = {self._name(name[0]): name for name in other.columns if self.rng.random() < 0.25}
        text = ", ".join(f"{new}={old!r}" for new, old in rest.items())
        return keys, other.then(f"select({keys}, {text})", rest or ["#"]), list(rest)

    def _join(self, plan, other=None):
        keys, other, added = self._other_side(plan, other or self.plan(self.rng.randrange(2)))
        how = self.rng.choice(["inner", "inner", "left", "right", "full", "semi", "anti", "where", "cross"])
        columns = [*plan.columns, *added] if how not in ("semi", "anti") else plan.columns
        if not keys:
            return None
        if how in ("where", "cross"):
            if not (plan.is_ordered and other.is_ordered):
                return None
            on = f"pl.col({keys[0]!r}) {self.rng.choice(['<', '>='])} pl.col('{keys[0]}_right')"
            step = (
                f"join_where(({other.source}).head(4), {on})"
                if how == "where"
                else f"join(({other.source}).head(3), how='cross')"
            )
            return plan.then(f"{step}.select({columns})", columns, is_ordered=False)
        is_ordered = plan.is_ordered and other.is_ordered and how in ("inner", "left", "semi", "anti") and self._flag()
        options = f"how={how!r}, nulls_equal={self._flag()}, maintain_order={'left_right' if is_ordered else 'none'!r}"
        options += ", coalesce=True" * (how == "full")
        return plan.then(f"join(({other.source}), on={keys}, {options})", columns, is_ordered=is_ordered)

    def _self_join(self, plan):
        return self._join(plan, self._group_by(plan))

    def _over_time(self, plan):
        index, keys = self.rng.choice(["d", "tus"]), [name for name in self._keys(plan, 1) if self._flag()]
        if index not in plan.columns or index in keys:
            return None
        forms = [("i", "pl.len()"), ("i", "{i}.sum()"), ("i", "{s}.count()"), ("f", "{f}.min()"), ("r", "{i}.mean()")]
        names, text = self._named(plan, forms, 3)
        span, closed = self.rng.choice(["1mo", "2y", "400d"]), self.rng.choice(["left", "right", "both", "none"])
        windows = (
            f"rolling({index!r}, period={span!r}, closed={closed!r}"
            if self._flag()
            else f"group_by_dynamic({index!r}, every={span!r}"
        )
        in_order = f"drop_nulls({index!r}).sort({index!r}, maintain_order=True)"
        step = f"{in_order}.{windows}, group_by={keys or None}).agg({text})"
        return plan.then(step, [*keys, index, *names], is_ordered=not keys)

    def _as_of(self, plan):
        on, other, name = self.rng.choice(["i64", "d", "tus"]), self._table(), self._name("i")
        if on not in plan.columns or on not in other.columns:
            return None
        by = ["b"] if "b" in plan.columns and self._flag() else []
        in_order = f"drop_nulls({on!r}).sort({on!r}, maintain_order=True)"
        other = other.then(f"{in_order}.select({[on, *by]}, {name}=pl.int_range(pl.len()))")
        options = (
            f"strategy={self.rng.choice(['backward', 'forward', 'nearest'])!r}, allow_exact_matches={self._flag()}"
        )
        options += f", by={by}, check_sortedness=False" * bool(by)
        options += f", tolerance={2 if on == 'i64' else '400d'!r}" * self._flag()
        return plan.then(f"{in_order}.join_asof(({other.source}), on={on!r}, {options})", [*plan.columns, name])


def check(seed, device="cpu", opaque_share=0.0):
    """Raises if the engine disagrees with Polars. Returns "twinarrow", "polars", or "invalid" if Polars raises."""
    generator = Generator(seed, opaque_share)
    plan = generator.plan(generator.rng.randint(1, 5))
    try:
        query = eval(f"({plan.source})", corpus.NAMES | generator.tables)
        try:
            expected = query.collect(engine="streaming")
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException):
            return "invalid"
        try:
            actual, outcome = query.collect(engine=Engine("cpu", raise_on_fail=True)), "twinarrow"
        except (Unsupported, pl.exceptions.PolarsError):
            actual, outcome = query.collect(engine=Engine("cpu")), "polars"
        rounded = [name for name in plan.columns if name[0] == corpus.ROUNDED]
        try:
            assert_agrees(actual, expected, plan.is_ordered, rounded)
        except AssertionError:
            # Polars' two engines differ here and there, such as in the sign of a zero that was a key.
            assert_agrees(actual, query.collect(engine="in-memory"), plan.is_ordered, rounded)
        if device != "cpu" and outcome == "twinarrow":
            assert_same_bits(query.collect(engine=Engine(device, raise_on_fail=True)), actual)
    except Exception as error:
        error.add_note(f"seed {seed}:\n{plan.source}")
        raise
    return outcome


if __name__ == "__main__":
    print(Counter(check(seed, *sys.argv[3:]) for seed in range(int(sys.argv[1]), int(sys.argv[2]))))
