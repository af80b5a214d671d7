//! Cuts a text at its matches.

use arrow_schema::DataType;
use twinarrow_column::Column;
use twinarrow_device::Result;
use twinarrow_ir::{Machine, SUBGROUP, Text, Trace, V, Var, gpu, repeat_while};
use twinarrow_kernels::together::Sharing;
use twinarrow_kernels::{Builder, Counted, Cut, Lane, RowFunction, Vector, row};

use super::barriers::in_own_part;
use super::matching::counter;
use super::pattern::{Wanted, with_finder};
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
    let (kind, table) = pattern.finder(Wanted::All)?;
    Ok(with_finder!(kind, F => split_with::<F>(builder, strings, &table, separators)))
}

/// [`split`] at runs of whitespace, that of ASCII or of all Unicode.
pub(crate) fn split_at_spaces(
    builder: &mut Builder,
    strings: &Strings,
    unicode: bool,
    separators: Separators,
) -> Result<Vector> {
    let run = if unicode { r"[[:space:]\x1c-\x1f\x85\pZ]+" } else { "[[:space:]]+" };
    let (_, dfa) = Pattern::regex(run.as_bytes(), Encoding::Utf8, false).finder(Wanted::First)?;
    let split = if unicode { split_with::<Spaces<true>> } else { split_with::<Spaces<false>> };
    Ok(split(builder, strings, &dfa, separators))
}

fn split_with<F: Finder + 'static>(
    builder: &mut Builder,
    strings: &Strings,
    table: &Column,
    separators: Separators,
) -> Vector {
    let table = address(builder, table);
    let [skipped, limit] = match separators {
        Separators::First(limit) => [builder.constant(0u64), builder.literal(limit)],
        Separators::Last(limit) => {
            let (count, limit) = (builder.map(counter::<F>(), &strings.and(&[table])), builder.literal(limit));
            [builder.map(row!(excess), &[count, limit]), limit]
        }
    };
    let mut cutter = row!(cut_forward::<F>);
    if let Separators::First(u64::MAX) = separators {
        cutter = cutter.sharing(Sharing::Outliers, cut_together::<F>);
    }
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

/// [`cut_forward`] at every separator, by a whole subgroup.
fn cut_together<F: Finder>(
    text: Text<Trace>,
    table: Table<Trace>,
    (_, limit): (V<Trace, u64>, V<Trace, u64>),
    cut: Cut<Trace>,
) -> Counted<Trace> {
    let start = Var::<Trace, u64>::new(0);
    let cut_own_part = |take: &dyn Fn(Text<Trace>)| {
        in_own_part(table, text, |part, offset| {
            F::take_matches(table, part, limit, |found| {
                (!found.is_empty()).then(|| {
                    take(text.slice(start.get(), offset + found.start));
                    start.set(offset + found.end);
                });
                V::lit(false)
            });
        });
    };
    let count = Var::<Trace, u64>::new(0);
    cut_own_part(&|_| count.set(count.get() + 1));
    // A thread's first piece starts after the last separator that any thread before it has.
    let before = gpu::ballot(count.get().gt(0)) & ((V::lit(1) << gpu::lane()) - 1);
    start.set(before.eq(0).select(0, gpu::shuffle(start.get(), V::lit(31) - (before | 1).leading_zeros())));
    let is_last = gpu::lane().eq(SUBGROUP - 1);
    cut.collect_together(count.get() + is_last.count::<u64>(), |pieces| {
        cut_own_part(&|piece| pieces.push(piece));
        is_last.then(|| pieces.push(text.skip(start.get())));
    })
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
