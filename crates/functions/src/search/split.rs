//! Cuts a text at its matches.

use arrow_schema::DataType;
use twinarrow_column::Column;
use twinarrow_device::Result;
use twinarrow_ir::{Machine, Text, V, Var, repeat_while};
use twinarrow_kernels::{Builder, Counted, Cut, Lane, RowFunction, Vector, row};

use super::matching::count_matches;
use super::pattern::with_finder;
use super::wordwise::Spaces;
use super::{Encoding, Finder, Pattern, Table, address, literal};
use crate::call::result;
use crate::strings::Strings;

/// Which matches separate pieces, where there are more than are wanted.
#[derive(Clone, Copy)]
pub(crate) enum Separators {
    First(u64),
    Last(u64),
}

/// Lists of the pieces between matches. An empty match separates nothing.
pub(crate) fn split(
    builder: &mut Builder,
    strings: &Strings,
    pattern: &Pattern,
    separators: Separators,
) -> Result<Vector> {
    let (kind, table) = pattern.finder()?;
    let functions = with_finder!(kind, F => [row!(count_matches::<F>), row!(cut_forward::<F>)]);
    Ok(split_with(builder, strings, &table, functions, separators))
}

/// [`split`] at runs of whitespace, that of ASCII or of all Unicode.
pub(crate) fn split_at_spaces(
    builder: &mut Builder,
    strings: &Strings,
    unicode: bool,
    separators: Separators,
) -> Result<Vector> {
    type Ascii = Spaces<false>;
    type Unicode = Spaces<true>;
    let (run, functions) = if unicode {
        (r"[[:space:]\x1c-\x1f\x85\pZ]+", [row!(count_matches::<Unicode>), row!(cut_forward::<Unicode>)])
    } else {
        ("[[:space:]]+", [row!(count_matches::<Ascii>), row!(cut_forward::<Ascii>)])
    };
    let (_, dfa) = Pattern::regex(run.as_bytes(), Encoding::Utf8, false).finder()?;
    Ok(split_with(builder, strings, &dfa, functions, separators))
}

fn split_with(
    builder: &mut Builder,
    strings: &Strings,
    table: &Column,
    [counter, cutter]: [RowFunction; 2],
    separators: Separators,
) -> Vector {
    let table = address(builder, table);
    let [skipped, limit] = match separators {
        Separators::First(limit) => [builder.constant(0u64), builder.literal(limit)],
        Separators::Last(limit) => {
            let (count, limit) = (builder.map(counter, &strings.and(&[table])), builder.literal(limit));
            [builder.map(row!(excess), &[count, limit]), limit]
        }
    };
    lists(builder, strings, cutter, &[table, skipped, limit])
}

/// [`split`] at plain text that is sought from the end, which finds other matches if they overlap.
pub(crate) fn split_backward(builder: &mut Builder, strings: &Strings, separator: &[u8], limit: u64) -> Result<Vector> {
    let (table, limit) = (address(builder, &literal::table(separator)?), builder.literal(limit));
    Ok(lists(builder, strings, row!(cut_backward), &[table, limit]))
}

fn lists(builder: &mut Builder, strings: &Strings, cutter: RowFunction, others: &[Lane]) -> Vector {
    let form = builder.pieces(cutter, &strings.and(others), strings.data_type.clone());
    result(DataType::new_list(strings.data_type.clone(), true), form)
}

#[inline(always)]
fn excess<M: Machine>(count: V<M, u64>, limit: V<M, u64>) -> V<M, u64> {
    count - count.min(limit)
}

#[inline(always)]
fn cut_forward<M: Machine, F: Finder>(
    text: Text<M>,
    table: Table<M>,
    (skipped, limit): (V<M, u64>, V<M, u64>),
    cut: Cut<M>,
) -> Counted<M> {
    cut.collect_or_count(
        F::IS_WORDWISE.then_some(
            #[inline(always)]
            || F::count(table, text).min(limit) + 1,
        ),
        #[inline(always)]
        |pieces| {
            let (start, seen) = (Var::<M, u64>::new(0), Var::<M, u64>::new(0));
            F::take_matches(
                table,
                text,
                limit,
                #[inline(always)]
                |found| {
                    let separates = !found.is_empty() & seen.get().ge(skipped);
                    seen.set(seen.get() + 1);
                    separates.then(
                        #[inline(always)]
                        || {
                            pieces.push(text.slice(start.get(), found.start));
                            start.set(found.end);
                        },
                    );
                    separates
                },
            );
            pieces.push(text.skip(start.get()));
        },
    )
}

#[inline(always)]
fn cut_backward<M: Machine>(text: Text<M>, table: Table<M>, limit: V<M, u64>, cut: Cut<M>) -> Counted<M> {
    cut.collect(|pieces| {
        let (end, more) = (Var::<M, u64>::new(text.len()), Var::<M, bool>::new(true));
        repeat_while(
            || more.get() & pieces.count().lt(limit),
            || {
                let found = literal::find_last(table, text.slice(0, end.get()));
                more.set(found.is_found());
                found.is_found().then(|| {
                    pieces.push_front(text.slice(found.end, end.get()));
                    end.set(found.start);
                });
            },
        );
        pieces.push_front(text.slice(0, end.get()));
    })
}
