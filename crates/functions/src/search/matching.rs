//! Whether, where and how often a pattern matches.

use arrow_schema::DataType;
use twinarrow_column::Column;
use twinarrow_device::Result;
use twinarrow_ir::gpu::{self, Val, Variable};
use twinarrow_ir::{Machine, Text, Trace, Type, V};
use twinarrow_kernels::together::{self, Direction, Sharing};
use twinarrow_kernels::{Builder, Lane, RowFunction, Vector, row};

use super::barriers::in_own_part;
use super::dfa::{self, matches as dfa_matches};
use super::literal::{Literal, agreement, ends, equals, needle, starts};
use super::nfa::matches as nfa_matches;
use super::pattern::{Automaton, TestKind, Wanted, with_finder, with_nfa};
use super::{Finder, NOWHERE, Pattern, Table, address};
use crate::call::plain;
use crate::strings::Strings;

/// A boolean.
pub(crate) fn matches(builder: &mut Builder, [start, len]: [Lane; 2], pattern: &Pattern) -> Result<Lane> {
    let Some((tables, [mut at_start, at_end])) = pattern.sequence()? else {
        let (kind, table) = &*pattern.test()?;
        let text = worth_searching(builder, [start, len], pattern)?;
        return Ok(test(builder, text, *kind, table));
    };
    let (last, earlier) = tables.split_last().expect("a sequence has texts");
    let mut rest = [start, len];
    for table in earlier {
        let table = address(builder, table);
        let function = match std::mem::take(&mut at_start) {
            true => row!(after_prefix),
            false => row!(after_first).sharing(Sharing::Outliers, |text: Text<Trace>, table: Table<Trace>| {
                text.skip(Literal::first_together(table, text).end)
            }),
        };
        rest = builder.apply(function, &[rest[0], rest[1], table]);
    }
    Ok(test(builder, rest, TestKind::Literal([false, at_end]), last))
}

/// A part of the text that has a match if the text does. It is empty if the pattern's landmark is missing.
fn worth_searching(builder: &mut Builder, [start, len]: [Lane; 2], pattern: &Pattern) -> Result<[Lane; 2]> {
    let Some((table, leads)) = pattern.landmark()? else { return Ok([start, len]) };
    let table = address(builder, &table);
    let function = row!(first_match::<Literal>).sharing(Sharing::Outliers, first_match_together::<Literal>);
    let [found, _] = builder.apply(function, &[start, len, table]);
    Ok(builder.apply(if leads { row!(from_place) } else { row!(if_found) }, &[start, len, found]))
}

fn test(builder: &mut Builder, [start, len]: [Lane; 2], kind: TestKind, table: &Column) -> Lane {
    let function = match kind {
        TestKind::Literal([true, true]) => row!(equals),
        TestKind::Literal([true, false]) => row!(starts),
        TestKind::Literal([false, true]) => row!(ends),
        TestKind::Literal([false, false]) => row!(contains).sharing(Sharing::Long, contains_together),
        TestKind::Automaton(Automaton::Dfa | Automaton::MindfulDfa) => {
            row!(dfa_matches).sharing(Sharing::Outliers, dfa::matches_together)
        }
        TestKind::Automaton(Automaton::Nfa(size)) => with_nfa!(size, N => {
            row!(nfa_matches::<N>).sharing(Sharing::Outliers, |text: Text<Trace>, table: Table<Trace>| {
                first_match_together::<N>(text, table).1.ne(NOWHERE)
            })
        }),
    };
    let table = address(builder, table);
    builder.map(function, &[start, len, table])
}

/// The bounds of the first match as `u64`s, which are all ones if there is none.
pub(crate) fn first(builder: &mut Builder, [start, len]: [Lane; 2], pattern: &Pattern) -> Result<[Lane; 2]> {
    let (kind, table) = &pattern.finder(Wanted::First)?;
    let table = address(builder, table);
    let function =
        with_finder!(kind, F => row!(first_match::<F>).sharing(Sharing::Outliers, first_match_together::<F>));
    Ok(builder.apply(function, &[start, len, table]))
}

/// The number of matches that do not overlap, a `u64`.
pub(crate) fn count(builder: &mut Builder, [start, len]: [Lane; 2], pattern: &Pattern) -> Result<Lane> {
    let (kind, table) = &pattern.finder(Wanted::All)?;
    let table = address(builder, table);
    Ok(builder.map(with_finder!(kind, F => counter::<F>()), &[start, len, table]))
}

/// A `u64` place or count as the type of the strings' offsets.
pub(crate) fn offset(builder: &mut Builder, strings: &Strings, lane: Lane) -> Vector {
    if strings.is_large() {
        return plain(DataType::Int64, lane.reinterpret(Type::I64));
    }
    plain(DataType::Int32, builder.map(row!(narrow), &[lane]))
}

#[inline(always)]
fn narrow<M: Machine>(word: V<M, u64>) -> V<M, i32> {
    word.cast()
}

#[inline(always)]
fn contains<M: Machine>(text: Text<M>, table: Table<M>) -> V<M, bool> {
    Literal::find(table, text, V::lit(0)).is_found()
}

/// What follows the needle at the start, which is nothing if it is not there.
#[inline(always)]
fn after_prefix<M: Machine>(text: Text<M>, table: Table<M>) -> Text<M> {
    text.skip(starts(text, table).select(needle(table).len(), NOWHERE))
}

/// What follows the needle's first match, which is nothing if it has none.
#[inline(always)]
fn after_first<M: Machine>(text: Text<M>, table: Table<M>) -> Text<M> {
    text.skip(Literal::find(table, text, V::lit(0)).end)
}

#[inline(always)]
fn from_place<M: Machine>(text: Text<M>, place: V<M, u64>) -> Text<M> {
    text.skip(place)
}

#[inline(always)]
fn if_found<M: Machine>(text: Text<M>, place: V<M, u64>) -> Text<M> {
    text.skip(place.eq(NOWHERE).select(NOWHERE, 0))
}

fn contains_together(text: Text<Trace>, table: Table<Trace>) -> Val<bool> {
    let (reach, mark) = (needle(table).len() - 1, agreement(table));
    together::any_marked(text, reach, mark, |piece| contains(text.slice(piece.start, piece.end + reach), table))
}

#[inline(always)]
fn first_match<M: Machine, F: Finder>(text: Text<M>, table: Table<M>) -> (V<M, u64>, V<M, u64>) {
    let found = F::find(table, text, V::lit(0));
    (found.start, found.end)
}

fn first_match_together<F: Finder>(text: Text<Trace>, table: Table<Trace>) -> (Val<u64>, Val<u64>) {
    let found = F::first_together(table, text);
    (found.start, found.end)
}

/// The number of matches, from a text and a table.
pub(super) fn counter<F: Finder + 'static>() -> RowFunction {
    row!(count_matches::<F>).sharing(Sharing::Outliers, |text: Text<Trace>, table: Table<Trace>| {
        let count = Variable::new(0);
        in_own_part(table, text, Direction::Forward, |part, _| count.set(F::count(table, part)));
        gpu::subgroup_reduce(count.get(), |a, b| a + b)
    })
}

#[inline(always)]
fn count_matches<M: Machine, F: Finder>(text: Text<M>, table: Table<M>) -> V<M, u64> {
    F::count(table, text)
}
