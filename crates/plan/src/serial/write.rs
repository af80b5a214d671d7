//! From a query to chains of steps. Nothing here recurses.

use std::sync::Arc;

use foldhash::HashMap;
use twinarrow_column::Table;
use twinarrow_device::{Error, Result};

use super::document::{Asof, Document, Expression, Join, Step};
use super::expressions::{ExpressionWriter, sort_key};
use super::values::Tables;
use super::{Writing, deeper};
use crate::{AsofOptions, ConcatOptions, Explode, Expr, JoinOptions, Operation, Query, Slice, Source};

/// What tells the parts of a query apart. Every scan of one table is the same part.
type Identity = Vec<usize>;

fn identity(query: &Query) -> Identity {
    let Operation::Scan(Source::Table(table)) = query.operation() else { return vec![query.address()] };
    let columns = table.columns().iter().map(|column| column.chunks().as_ptr().addr());
    columns.chain([Arc::as_ptr(table.schema()).addr(), table.rows()]).collect()
}

/// A part of a query, and the places of its inputs among the parts before it.
struct Part<'a> {
    query: &'a Query,
    inputs: Vec<usize>,
    name: Option<&'a str>,
    readers: usize,
    depth: usize,
}

/// Each part once, with the whole last. A named part has no inputs.
fn parts<'a>(root: &'a Query, named: &'a [(String, Query)]) -> Result<Vec<Part<'a>>> {
    let names = HashMap::from_iter(named.iter().map(|(name, query)| (identity(query), name.as_str())));
    let (mut parts, mut places, mut pending) = (Vec::<Part>::new(), HashMap::default(), vec![(root, false)]);
    while let Some((query, has_inputs_placed)) = pending.pop() {
        let own = identity(query);
        let name = names.get(&own).copied();
        let inputs = if name.is_some() { &[] } else { query.inputs() };
        if has_inputs_placed {
            let inputs: Vec<usize> = inputs.iter().map(|input| places[&identity(input)]).collect();
            inputs.iter().for_each(|&input| parts[input].readers += 1);
            let depth = deeper(inputs.iter().map(|&input| parts[input].depth))?;
            places.insert(own, parts.len());
            parts.push(Part { query, inputs, name, readers: 0, depth });
        } else if !places.contains_key(&own) {
            pending.push((query, true));
            pending.extend(inputs.iter().rev().map(|input| (input, false)));
        }
    }
    match named.iter().find(|(_, query)| !places.contains_key(&identity(query))) {
        Some((name, _)) => Err(Error::Key(format!("the query does not read the input '{name}'"))),
        None => Ok(parts),
    }
}

impl Query {
    /// The tables that it scans, each once.
    pub fn tables(&self) -> Result<Vec<Table>> {
        let table = |Part { query, .. }| match query.operation() {
            Operation::Scan(Source::Table(table)) => Some(table.clone()),
            _ => None,
        };
        Ok(parts(self, &[])?.into_iter().filter_map(table).collect())
    }

    /// It as JSON, with a note of whether it is to be optimised.
    pub fn serialize(&self, optimise: bool, writing: &Writing) -> Result<String> {
        let parts = parts(self, &writing.inputs)?;
        let (mut expressions, mut tables) = (ExpressionWriter::default(), Tables::default());
        for part in parts.iter().filter(|part| !part.inputs.is_empty()) {
            let mut count = |expr, _: &mut Tables| expressions.count(expr).map(|()| Expression::default());
            operation(part.query.operation(), &[0], &mut Tables::default(), &mut count)?;
        }
        // A part's chain stays open for its one reader to go on with, or else becomes a frame.
        let (mut chains, mut frames) = (Vec::<Vec<Step>>::new(), Vec::new());
        let mut frame_of = |chain: &mut Vec<Step>| match chain[..] {
            [Step::Frame(number)] => number,
            _ => {
                frames.push(std::mem::replace(chain, vec![Step::Frame(frames.len())]));
                frames.len() - 1
            }
        };
        for &Part { query, ref inputs, name, .. } in &parts {
            let (mut chain, others) = match (&inputs[..], query.operation()) {
                (all @ [], _) | (all, Operation::Concat(_)) => (Vec::new(), all),
                ([first, others @ ..], _) if parts[*first].readers == 1 => {
                    (std::mem::take(&mut chains[*first]), others)
                }
                ([first, others @ ..], _) => (vec![Step::Frame(frame_of(&mut chains[*first]))], others),
            };
            let others = Vec::from_iter(others.iter().map(|&input| frame_of(&mut chains[input])));
            chain.push(match (name, query.files(), query.operation()) {
                (Some(name), ..) => Step::Input(name.into()),
                (_, Some(files), _) => files.write(writing)?,
                (.., own) => operation(own, &others, &mut tables, &mut |expr, tables| expressions.write(expr, tables))?,
            });
            chains.push(chain);
        }
        let (steps, optimise) = (chains.pop().unwrap_or_default(), (!optimise).then_some(false));
        let (expressions, tables) = (expressions.shared, tables.encoded()?);
        Document { optimise, expressions, frames, steps, tables, ..Document::default() }.to_text()
    }
}

type Write<'a, 'b> = &'b mut dyn FnMut(&'a Expr, &mut Tables) -> Result<Expression>;

/// `frames` are its inputs, less the one whose chain it goes on with.
fn operation<'a>(
    operation: &'a Operation,
    frames: &[usize],
    tables: &mut Tables,
    write: Write<'a, '_>,
) -> Result<Step> {
    let mut writer = Writer { tables, write };
    Ok(match operation {
        Operation::Scan(Source::Table(table)) => Step::Table(writer.tables.add(table.clone())),
        Operation::Scan(Source::Files(_)) => {
            return Err(Error::Invalid("a scan of a stream is serialised only as one of the named inputs".into()));
        }
        &Operation::Concat(ConcatOptions { diagonal, relaxed }) => {
            Step::Concat { frames: frames.into(), diagonal, relaxed }
        }
        Operation::Filter(predicate) => Step::Filter(writer.one(predicate)?),
        Operation::Select(columns) => Step::Select(writer.all(columns)?),
        Operation::WithColumns(columns) => Step::WithColumns(writer.all(columns)?),
        &Operation::Drop { ref names, strict } => Step::Drop { names: names.clone(), strict },
        &Operation::Rename { ref names, strict } => Step::Rename { names: names.clone(), strict },
        Operation::DropNulls { subset } => Step::DropNulls { subset: writer.subset(subset)? },
        &Operation::WithRowIndex { ref name, offset } => Step::WithRowIndex { name: name.clone(), offset },
        Operation::GroupBy { keys, aggregates } => {
            Step::GroupBy { keys: writer.all(keys)?, aggregates: writer.all(aggregates)? }
        }
        Operation::Sort(keys) => {
            Step::Sort(keys.iter().map(|key| Ok(sort_key(key, writer.one(&key.by)?))).collect::<Result<_>>()?)
        }
        &Operation::Slice(Slice { offset, from_end, len }) => {
            Step::Slice { offset, from_end, length: (len < usize::MAX).then_some(len) }
        }
        &Operation::Unique { ref subset, keep } => Step::Unique { subset: writer.subset(subset)?, keep },
        &Operation::Explode { ref names, options: Explode { empty_as_null, keep_nulls } } => {
            Step::Explode { names: names.clone(), empty_as_null, keep_nulls }
        }
        Operation::Join(options) => Step::Join(writer.join(frames[0], options)?.into()),
        Operation::JoinAsof(options) => Step::JoinAsof(writer.asof(frames[0], options)?.into()),
    })
}

struct Writer<'a, 'b> {
    tables: &'b mut Tables,
    write: Write<'a, 'b>,
}

impl<'a> Writer<'a, '_> {
    fn one(&mut self, expr: &'a Expr) -> Result<Expression> {
        (self.write)(expr, self.tables)
    }

    fn all(&mut self, exprs: &'a [Expr]) -> Result<Vec<Expression>> {
        exprs.iter().map(|expr| self.one(expr)).collect()
    }

    fn subset(&mut self, exprs: &'a Option<Vec<Expr>>) -> Result<Option<Vec<Expression>>> {
        exprs.as_deref().map(|exprs| self.all(exprs)).transpose()
    }

    fn pair(&mut self, (left, right): &'a (Expr, Expr)) -> Result<(Expression, Expression)> {
        Ok((self.one(left)?, self.one(right)?))
    }

    fn join(&mut self, right: usize, options: &'a JoinOptions) -> Result<Join> {
        let &JoinOptions { kind: how, ref on, ref predicate, ref suffix, nulls_equal, coalesce, order } = options;
        let on = on.iter().map(|pair| self.pair(pair)).collect::<Result<_>>()?;
        let predicate = predicate.as_ref().map(|predicate| self.one(predicate)).transpose()?;
        Ok(Join { right, how, on, predicate, suffix: suffix.clone(), nulls_equal, coalesce, order })
    }

    fn asof(&mut self, right: usize, options: &'a AsofOptions) -> Result<Asof> {
        let AsofOptions { on, by, direction, tolerance, allow_exact_matches, nulls_equal, suffix, coalesce } = options;
        Ok(Asof {
            right,
            on: self.pair(on)?,
            by: by.iter().map(|pair| self.pair(pair)).collect::<Result<_>>()?,
            strategy: *direction,
            tolerance: tolerance.as_ref().map(|value| self.tables.write_present(value)).transpose()?,
            allow_exact_matches: *allow_exact_matches,
            nulls_equal: *nulls_equal,
            suffix: suffix.clone(),
            coalesce: *coalesce,
        })
    }
}
