//! A plan so far, and what its column names stand for.
//!
//! A name stands for an expression over the plan's columns, so projections add no operator. A value is computed where
//! something first needs it stored, which is after the filters and limits that follow it.

use foldhash::HashSet;
use twinarrow_device::{Error, Result};
use twinarrow_functions::Kind;

use crate::catalog::Catalog;
use crate::expr::{Fold, Reach, Term};
use crate::logical::{Definition, Id, Node, Op};
use crate::{Expr, col};

pub(super) struct Frame {
    pub node: Node,
    /// Row-wise values, under distinct names.
    pub columns: Vec<Expr>,
}

impl Frame {
    /// A frame of the columns that `op` defines.
    pub fn start(op: Op, inputs: Vec<Node>, catalog: &Catalog) -> Self {
        let columns = op.defined().into_iter().map(|id| catalog.field(id)).collect();
        Self { node: Node::new(op, inputs), columns }
    }

    pub fn position(&self, name: &str) -> Result<usize> {
        position(&self.columns, name)
    }

    /// Makes every name stand for a column of the plan.
    pub fn store(&mut self, catalog: &mut Catalog) -> Vec<Id> {
        let ids = self.node.compute(&self.columns, catalog);
        for (column, &id) in self.columns.iter_mut().zip(&ids).filter(|(column, _)| column.id().is_none()) {
            *column = catalog.field(id);
        }
        ids
    }

    pub fn select(&mut self, written: &[Expr], catalog: &mut Catalog) -> Result<()> {
        if !written.is_empty() && written.iter().all(Expr::is_scalar) {
            return self.group(&[], written, catalog);
        }
        distinct(written)?;
        let written = masked(written, false);
        let changes_length = Reach::of(&written).whole;
        self.columns = if changes_length { self.reshape(&written, catalog)? } else { self.resolve(&written, catalog)? };
        Ok(())
    }

    pub fn add(&mut self, written: &[Expr], catalog: &mut Catalog) -> Result<()> {
        distinct(written)?;
        for column in self.resolve(written, catalog)? {
            match self.columns.iter_mut().find(|known| known.name() == column.name()) {
                Some(known) => *known = column,
                None => self.columns.push(column),
            }
        }
        Ok(())
    }

    /// Aggregates with the outermost calls. Those within them are windows over the keys.
    pub fn group(&mut self, keys: &[Expr], aggregates: &[Expr], catalog: &mut Catalog) -> Result<()> {
        if let Some(plain) = aggregates.iter().find(|aggregate| !aggregate.is_scalar()) {
            return Err(Error::Invalid(format!(
                "{plain} has a value for each row; aggregate it to get one for each group"
            )));
        }
        distinct(keys.iter().chain(aggregates))?;
        let aggregates = masked(aggregates, !keys.is_empty());
        match aggregates.iter().find(|aggregate| aggregate.reach().whole) {
            Some(whole) if !keys.is_empty() => return Err(not_by_group(whole)),
            Some(_) => return self.reshape(&aggregates, catalog).map(|columns| self.columns = columns),
            None => {}
        }
        let is_aggregate = |expr: &Expr| expr.kind() == Kind::Aggregate;
        let (mut written, mut fold) = (keys.to_vec(), Fold::down_to(is_aggregate));
        for root in &aggregates {
            fold.run(root, |expr, _| {
                for argument in expr.arguments().iter().filter(|_| is_aggregate(expr)).cloned() {
                    let is_plain = keys.is_empty() || argument.reach().is_row_wise();
                    written.push(if is_plain { argument } else { argument.over(keys.iter().cloned()) });
                }
            });
        }
        // The second walk meets the calls in the order of the first.
        let mut resolved = self.resolve(&written, catalog)?.into_iter();
        let (mut own_keys, mut calls, mut fold) = (Vec::new(), Vec::new(), Fold::down_to(is_aggregate));
        self.columns = resolved.by_ref().take(keys.len()).map(|key| define(&mut own_keys, key, catalog)).collect();
        for root in &aggregates {
            let value = fold.run(root, |expr, arguments| match is_aggregate(expr) {
                true => {
                    let call = expr.with_arguments(resolved.by_ref().take(expr.arguments().len()).collect());
                    define_once(&mut calls, call.alias(root.shared_name()), catalog)
                }
                false => expr.with_arguments(arguments),
            });
            self.columns.push(value.alias(root.shared_name()).into_column());
        }
        self.node.push(Op::Aggregate { keys: own_keys, calls });
        Ok(())
    }

    /// Rewrites expressions as row-wise values of the plan's columns, adding the operators that this takes.
    pub fn resolve(&mut self, written: &[Expr], catalog: &mut Catalog) -> Result<Vec<Expr>> {
        super::check_depth(Reach::of(written).depth, "calls")?;
        let written = masked(written, false);
        let reach = Reach::of(&written);
        if reach.whole {
            let names = self.columns.iter().map(|column| col(column.shared_name()));
            let (width, all) = (self.columns.len(), names.chain(written).collect::<Vec<_>>());
            self.columns = self.reshape(&all, catalog)?;
            return Ok(self.columns.split_off(width));
        }
        if reach.windows {
            self.store(catalog);
        }
        substitute(&written, &self.columns, |call| Ok(add_call(&mut self.node, call, catalog)))
    }

    /// Replaces the plan's columns with values that may have any one length.
    fn reshape(&mut self, written: &[Expr], catalog: &mut Catalog) -> Result<Vec<Expr>> {
        self.store(catalog);
        let (mut calls, mut outputs) = (Vec::new(), Vec::new());
        let values = substitute(written, &self.columns, |call| Ok(define_once(&mut calls, call, catalog)))?;
        let columns = values.into_iter().map(|value| define(&mut outputs, value, catalog)).collect();
        self.node.push(Op::Reshape { calls, outputs });
        Ok(columns)
    }
}

/// Puts the values of `columns` in place of names, and what `lift` returns in place of each call that is not row-wise.
pub(super) fn substitute(
    written: &[Expr],
    columns: &[Expr],
    mut lift: impl FnMut(Expr) -> Result<Expr>,
) -> Result<Vec<Expr>> {
    let mut fold = Fold::default();
    let resolve = |root| {
        let resolved = fold.try_run(root, |expr, arguments| match expr.term() {
            Term::Column(name) => Ok(columns[position(columns, name)?].clone()),
            Term::Over(..) if Reach::of(expr.window().arguments).whole => Err(not_by_group(expr)),
            _ if expr.kind() == Kind::Rows => Ok(expr.with_arguments(arguments)),
            _ => lift(expr.with_arguments(arguments)),
        })?;
        Ok(resolved.alias(root.shared_name()).into_column())
    };
    written.iter().map(resolve).collect()
}

/// Adds an aggregate or a window function, to the last operator if the two can share a pass.
fn add_call(node: &mut Node, call: Expr, catalog: &mut Catalog) -> Expr {
    let is_independent = |calls: &[Definition]| {
        let reads = call.ids();
        !calls.iter().any(|(id, _)| reads.contains(id))
    };
    match (&node.op, call.kind()) {
        (Op::Broadcast(calls), Kind::Aggregate) if is_independent(calls) => {}
        (Op::Window(calls), Kind::Window) if calls[0].1.window().is_same_as(call.window()) && is_independent(calls) => {
        }
        (_, Kind::Aggregate) => node.push(Op::Broadcast(Vec::new())),
        _ => node.push(Op::Window(Vec::new())),
    }
    let (Op::Broadcast(calls) | Op::Window(calls)) = &mut node.op else { unreachable!("one was just found or added") };
    define_once(calls, call, catalog)
}

/// The column of a call, which is that of an earlier one if they are alike.
fn define_once(calls: &mut Vec<Definition>, call: Expr, catalog: &mut Catalog) -> Expr {
    match calls.iter().find(|(_, known)| known.is_same_as(&call) && !call.calls("random")) {
        Some(&(id, _)) => catalog.field(id),
        None => define(calls, call, catalog),
    }
}

fn define(definitions: &mut Vec<Definition>, value: Expr, catalog: &mut Catalog) -> Expr {
    let id = catalog.define_in(definitions, value);
    catalog.field(id)
}

fn masked(written: &[Expr], is_grouped: bool) -> Vec<Expr> {
    written.iter().map(|expr| expr.with_filters_as_masks(is_grouped)).collect()
}

fn position(columns: &[Expr], name: &str) -> Result<usize> {
    columns.iter().position(|column| column.name() == name).ok_or_else(|| {
        let known = columns.iter().map(Expr::name).collect::<Vec<_>>().join(", ");
        Error::Key(format!("no column is named '{name}'; the columns are: {known}"))
    })
}

pub(super) fn distinct<'a>(columns: impl IntoIterator<Item = &'a Expr>) -> Result<()> {
    let mut seen = HashSet::default();
    match columns.into_iter().map(Expr::name).find(|name| !seen.insert(*name)) {
        Some(name) => Err(Error::Invalid(format!("several columns are named '{name}'; give each its own alias"))),
        None => Ok(()),
    }
}

fn not_by_group(expr: &Expr) -> Error {
    Error::NotImplemented(format!("{expr} calls a function of whole columns within groups, which is not supported"))
}
