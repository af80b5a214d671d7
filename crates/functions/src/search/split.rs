//! Cuts a text at its matches.

use arrow_schema::DataType;
use twinarrow_column::Column;
use twinarrow_device::Result;
use twinarrow_ir::gpu::{self, Val, Variable};
use twinarrow_ir::{Machine, SUBGROUP, Text, Trace, V, Var, repeat_while};
use twinarrow_kernels::together::{Direction, Sharing};
use twinarrow_kernels::{Builder, Counted, Cut, Lane, RowFunction, Vector, row};

use super::barriers::in_own_part;
use super::matching::counter;
use super::pattern::{Wanted, with_finder};
use super::wordwise::Spaces;
use super::{Encoding, Finder, NOWHERE, Pattern, Span, Table, address, literal};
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
    let count = builder.map(counter::<F>(), &strings.and(&[table]));
    let (Separators::First(limit) | Separators::Last(limit)) = separators;
    let limit = builder.literal(limit);
    let skipped = match separators {
        Separators::First(_) => builder.constant(0u64),
        Separators::Last(_) => builder.map(row!(excess), &[count, limit]),
    };
    let cutter = row!(cut_forward::<F>).sharing(Sharing::Outliers, cut_forward_together::<F>);
    let total = F::IS_WORDWISE.then(|| builder.map(row!(piece_count), &[count, limit]));
    lists(builder, strings, cutter, &[table, skipped, limit], total)
}

/// [`split`] at plain text that is sought from the end, which finds other matches if they overlap.
pub(crate) fn split_backward(builder: &mut Builder, strings: &Strings, separator: &[u8], limit: u64) -> Result<Vector> {
    let (table, limit) = (address(builder, &literal::table(separator)?), builder.literal(limit));
    Ok(lists(
        builder,
        strings,
        row!(cut_backward).sharing(Sharing::Outliers, cut_backward_together),
        &[table, limit],
        None,
    ))
}

fn lists(
    builder: &mut Builder,
    strings: &Strings,
    cutter: RowFunction,
    others: &[Lane],
    total: Option<Lane>,
) -> Vector {
    let (arguments, item_type) = (strings.and(others), strings.data_type.clone());
    let form = match total {
        Some(total) => builder.counted_pieces(cutter, &arguments, total, item_type),
        None => builder.pieces(cutter, &arguments, item_type),
    };
    result(DataType::new_list(strings.data_type.clone(), true), form)
}

#[inline(always)]
fn excess<M: Machine>(count: V<M, u64>, limit: V<M, u64>) -> V<M, u64> {
    count - count.min(limit)
}

#[inline(always)]
fn piece_count<M: Machine>(separators: V<M, u64>, limit: V<M, u64>) -> V<M, u64> {
    separators.min(limit) + 1
}

#[inline(always)]
fn cut_forward<M: Machine, F: Finder>(
    text: Text<M>,
    table: Table<M>,
    (skipped, limit): (V<M, u64>, V<M, u64>),
    cut: Cut<M>,
) -> Counted<M> {
    cut.collect(
        #[inline(always)]
        |pieces| {
            let (start, seen) = (Var::<M, u64>::new(0), Var::<M, u64>::new(0));
            F::take_matches(
                table,
                text,
                limit.min(cut.later_pieces()),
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

fn cut_forward_together<F: Finder>(
    text: Text<Trace>,
    table: Table<Trace>,
    wanted: (Val<u64>, Val<u64>),
    cut: Cut<Trace>,
) -> Counted<Trace> {
    cut_together(text, table, Direction::Forward, wanted, cut, &|part, limit, take| {
        F::take_matches(table, part, limit, |found| {
            (!found.is_empty()).then(|| take(found));
            !found.is_empty()
        })
    })
}

fn cut_backward_together(text: Text<Trace>, table: Table<Trace>, limit: Val<u64>, cut: Cut<Trace>) -> Counted<Trace> {
    let separators: Search = &|part, limit, take| take_backward(table, part, limit, take);
    cut_together(text, table, Direction::Backward, (V::lit(0), limit), cut, separators)
}

/// Gives its last argument up to some number of a text's separators, and tells how many there were.
type Search<'a> = &'a dyn Fn(Text<Trace>, Val<u64>, &dyn Fn(Span<Trace>)) -> Val<u64>;

/// Cuts at up to `limit` separators after the first `skipped`, by a whole subgroup.
fn cut_together(
    text: Text<Trace>,
    table: Table<Trace>,
    direction: Direction,
    (skipped, limit): (Val<u64>, Val<u64>),
    cut: Cut<Trace>,
    search: Search,
) -> Counted<Trace> {
    // Places are distances in `direction` from here on. `edge` is past the last separator that was met.
    let (edge, count) = (Variable::<u64>::new(0), Variable::<u64>::new(0));
    let search_own_part = |most: Val<u64>, take: &dyn Fn(Val<u64>)| {
        in_own_part(table, text, direction, |part, offset| {
            count.set(search(part, most, &|found| {
                let separator = direction.piece(text, offset + found.start..offset + found.end);
                take(separator.start);
                edge.set(separator.end);
            }));
        });
    };
    let past = skipped + limit;
    search_own_part(past, &|_| ());
    let earlier = gpu::subgroup_running_sum(count.get()) - count.get();
    let [own_skipped, own_past] = [skipped, past].map(|number| (number - number.min(earlier)).min(count.get()));

    // A thread's first piece starts after the last cut of the threads before it, and the last to cut has the rest.
    let cutting = gpu::ballot(own_skipped.lt(own_past));
    let last_of = |lanes: Val<u32>| V::lit(SUBGROUP - 1) - (lanes | 1).leading_zeros();
    let before = cutting & ((V::lit(1) << gpu::lane()) - 1);
    let first_edge = before.eq(0).select(0, gpu::shuffle(edge.get(), last_of(before)));
    let has_rest = gpu::lane().eq(last_of(cutting));
    cut.collect_together(own_past - own_skipped + has_rest.count::<u64>(), |pieces| {
        let push = |start, end| {
            let piece = direction.piece(text, start..end);
            let piece = text.slice(piece.start, piece.end);
            if direction == Direction::Forward { pieces.push(piece) } else { pieces.push_front(piece) }
        };
        let seen = Variable::<u64>::new(0);
        let start = || seen.get().gt(own_skipped).select(edge.get(), first_edge);
        search_own_part(own_past, &|end| {
            seen.get().ge(own_skipped).then(|| push(start(), end));
            seen.set(seen.get() + 1);
        });
        has_rest.then(|| push(start(), text.len()));
    })
}

/// As [`Finder::take_matches`], for plain text that is sought from the end.
#[inline(always)]
fn take_backward<M: Machine>(table: Table<M>, text: Text<M>, limit: V<M, u64>, take: impl Fn(Span<M>)) -> V<M, u64> {
    let (end, taken) = (Var::<M, u64>::new(text.len()), Var::<M, u64>::new(0));
    repeat_while(
        || end.get().ne(NOWHERE) & taken.get().lt(limit),
        || {
            let found = literal::find_last(table, text.slice(0, end.get()));
            end.set(found.start);
            found.is_found().then(|| {
                take(found);
                taken.set(taken.get() + 1);
            });
        },
    );
    taken.get()
}

#[inline(always)]
fn cut_backward<M: Machine>(text: Text<M>, table: Table<M>, limit: V<M, u64>, cut: Cut<M>) -> Counted<M> {
    cut.collect(|pieces| {
        let end = Var::<M, u64>::new(text.len());
        take_backward(table, text, limit, |found| {
            pieces.push_front(text.slice(found.end, end.get()));
            end.set(found.start);
        });
        pieces.push_front(text.slice(0, end.get()));
    })
}
