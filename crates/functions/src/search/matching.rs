//! Whether, where and how often a pattern matches.

use arrow_schema::DataType;
use twinarrow_device::Result;
use twinarrow_ir::{Machine, Text, Type, V};
use twinarrow_kernels::{Builder, Lane, Vector, row};

use super::dfa::matches as dfa_matches;
use super::literal::{Literal, ends, equals, starts};
use super::nfa::matches as nfa_matches;
use super::pattern::{Automaton, TestKind, with_finder, with_nfa};
use super::{Finder, Pattern, Table, address};
use crate::call::plain;
use crate::strings::Strings;

/// A boolean.
pub(crate) fn matches(builder: &mut Builder, [start, len]: [Lane; 2], pattern: &Pattern) -> Result<Lane> {
    let (kind, table) = &*pattern.test()?;
    let function = match kind {
        TestKind::Literal([true, true]) => row!(equals),
        TestKind::Literal([true, false]) => row!(starts),
        TestKind::Literal([false, true]) => row!(ends),
        TestKind::Literal([false, false]) => row!(contains),
        TestKind::Automaton(Automaton::Dfa) => row!(dfa_matches),
        TestKind::Automaton(Automaton::Nfa(size)) => with_nfa!(size, N => row!(nfa_matches::<N>)),
    };
    let table = address(builder, table);
    Ok(builder.map(function, &[start, len, table]))
}

/// The bounds of the first match as `u64`s, which are all ones if there is none.
pub(crate) fn first(builder: &mut Builder, [start, len]: [Lane; 2], pattern: &Pattern) -> Result<[Lane; 2]> {
    let (kind, table) = &pattern.finder()?;
    let table = address(builder, table);
    Ok(builder.apply(with_finder!(kind, F => row!(first_match::<F>)), &[start, len, table]))
}

/// The number of matches that do not overlap, a `u64`.
pub(crate) fn count(builder: &mut Builder, [start, len]: [Lane; 2], pattern: &Pattern) -> Result<Lane> {
    let (kind, table) = &pattern.finder()?;
    let table = address(builder, table);
    Ok(builder.map(with_finder!(kind, F => row!(count_matches::<F>)), &[start, len, table]))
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

#[inline(always)]
fn first_match<M: Machine, F: Finder>(text: Text<M>, table: Table<M>) -> (V<M, u64>, V<M, u64>) {
    let found = F::find(table, text, V::lit(0));
    (found.start, found.end)
}

#[inline(always)]
pub(super) fn count_matches<M: Machine, F: Finder>(text: Text<M>, table: Table<M>) -> V<M, u64> {
    F::count(table, text)
}
