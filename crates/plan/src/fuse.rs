//! Fuses operations into stages.
//!
//! The open stage keeps each column as an expression over that stage's input. An operation's column names are
//! replaced by those expressions, so filters and projections pile up with nothing stored between them. Grouping,
//! sorting and slicing close the stage.

use std::mem::take;

use arrow_schema::Schema;
use foldhash::HashSet;
use twinarrow_device::{Error, Result};
use twinarrow_functions::Kind;

use crate::expr::{Fold, Reach, Term};
use crate::stage::{Derived, Sink, Slice, Stage};
use crate::{Expr, Operation, SortKey, col};

/// At least one stage.
pub(crate) fn fuse<'a>(source: &Schema, operations: impl Iterator<Item = &'a Operation>) -> Result<Vec<Stage>> {
    let columns = distinct(source.fields().iter().map(|field| col(field.name().as_str())).collect())?;
    let mut fuser = Fuser { columns, changed: true, ..Fuser::default() };
    for operation in operations {
        fuser.apply(operation)?;
    }
    fuser.flush();
    Ok(fuser.stages)
}

#[derive(Default)]
struct Fuser {
    stages: Vec<Stage>,
    columns: Vec<Expr>,
    filters: Vec<Expr>,
    derived: Vec<Derived>,
    derived_count: usize,
    /// Whether the open stage does anything to its input.
    changed: bool,
}

impl Fuser {
    fn apply(&mut self, operation: &Operation) -> Result<()> {
        match operation {
            Operation::Filter(predicate) => {
                let predicate = self.resolve(std::slice::from_ref(predicate))?;
                self.filters.extend(predicate);
                self.changed = true;
            }
            Operation::Select(columns) => self.select(columns)?,
            Operation::WithColumns(columns) => {
                for column in distinct(self.resolve(columns)?)? {
                    match self.columns.iter_mut().find(|known| known.name() == column.name()) {
                        Some(known) => *known = column,
                        None => self.columns.push(column),
                    }
                }
                self.end_projection(columns);
            }
            Operation::GroupBy { keys, aggregates } if keys.is_empty() && aggregates.iter().all(Expr::is_scalar) => {
                self.select(aggregates)?;
            }
            Operation::GroupBy { keys, aggregates } => self.group(keys, aggregates)?,
            Operation::Sort(keys) => {
                let values = self.resolve(&keys.iter().map(|key| key.by.clone()).collect::<Vec<_>>())?;
                self.store(values.into_iter().zip(keys).map(|(by, key)| SortKey { by, ..*key }).collect(), None);
            }
            &Operation::Slice { offset, len } => match self.stages.last_mut().map(|stage| &mut stage.sink) {
                // After a sort, only the rows that stay are gathered.
                Some(Sink::Rows { slice: open @ None, .. }) if !self.changed => *open = Some(Slice { offset, len }),
                _ => self.store(Vec::new(), Some(Slice { offset, len })),
            },
        }
        Ok(())
    }

    fn select(&mut self, columns: &[Expr]) -> Result<()> {
        let reach = Reach::of(columns);
        let reduces = !reach.rows && !columns.is_empty();
        if reduces && reach.aggregates <= 1 && !reach.whole {
            return self.group(&[], columns);
        }
        let resolved = distinct(self.resolve(columns)?)?;
        if reduces {
            // Every aggregate is derived by now. A stage with no keys leaves the one row that they fill.
            self.close(Sink::Groups { keys: Vec::new(), calls: Vec::new() });
        }
        self.columns = resolved;
        self.end_projection(columns);
        Ok(())
    }

    fn end_projection(&mut self, written: &[Expr]) {
        self.changed = true;
        // A function of whole columns may change the number of rows, which what follows must see.
        if Reach::of(written).whole {
            self.flush();
        }
    }

    /// Closes the stage with the keys and the aggregate calls. What is computed from the calls opens the next one.
    fn group(&mut self, keys: &[Expr], aggregates: &[Expr]) -> Result<()> {
        aggregates.iter().try_for_each(check_grouped)?;
        let mut keys = self.resolve(keys)?;
        let mut columns = Vec::new();
        for key in &mut keys {
            let slot = format!("#{}", columns.len());
            columns.push(col(slot.as_str()).alias(key.shared_name()));
            *key = key.clone().alias(slot);
        }
        let (mut calls, mut fold) = (Vec::new(), Fold::new());
        for root in aggregates {
            let value = fold.try_run(root, |expr, arguments| {
                let expr = self.substitute(expr, arguments)?;
                if expr.reach().aggregates == 0 {
                    return Ok::<_, Error>(expr);
                }
                let slot = format!("#{}", keys.len() + calls.len());
                calls.push(expr.alias(slot.as_str()));
                Ok(col(slot))
            })?;
            columns.push(value.alias(root.shared_name()).into_column());
        }
        self.close(Sink::Groups { keys, calls });
        (self.columns, self.changed) = (distinct(columns)?, true);
        Ok(())
    }

    /// Rewrites expressions as columns of the open stage. Calls that are not row by row become derived.
    fn resolve(&mut self, written: &[Expr]) -> Result<Vec<Expr>> {
        if Reach::of(written).whole && !self.filters.is_empty() {
            self.flush();
        }
        let mut fold = Fold::new();
        let resolve = |root| {
            let resolved = fold.try_run(root, |expr, arguments| {
                let resolved = self.substitute(expr, arguments)?;
                if expr.function().is_none_or(|(function, _)| function.kind() == Kind::Rows) {
                    return Ok::<_, Error>(resolved);
                }
                self.derived_count += 1;
                self.derived.push(Derived { id: self.derived_count, call: resolved, filters: self.filters.len() });
                Ok(Expr::derived(self.derived_count))
            })?;
            Ok(resolved.alias(root.shared_name()).into_column())
        };
        written.iter().map(resolve).collect()
    }

    fn substitute(&self, expr: &Expr, arguments: Vec<Expr>) -> Result<Expr> {
        match expr.term() {
            Term::Column(name) => {
                self.columns.iter().find(|column| column.name() == &**name).cloned().ok_or_else(|| {
                    let known = self.columns.iter().map(Expr::name).collect::<Vec<_>>().join(", ");
                    Error::Key(format!("no column is named '{name}'; the columns are: {known}"))
                })
            }
            Term::Call(..) => Ok(expr.with_arguments(arguments)),
            _ => Ok(expr.clone()),
        }
    }

    fn flush(&mut self) {
        if self.changed {
            self.store(Vec::new(), None);
        }
    }

    fn store(&mut self, order: Vec<SortKey>, slice: Option<Slice>) {
        let stored = self.columns.iter().map(|column| col(column.shared_name())).collect();
        let outputs = std::mem::replace(&mut self.columns, stored);
        self.close(Sink::Rows { outputs, order, slice });
    }

    fn close(&mut self, sink: Sink) {
        self.stages.push(Stage { derived: take(&mut self.derived), filters: take(&mut self.filters), sink });
        self.changed = false;
    }
}

fn check_grouped(aggregate: &Expr) -> Result<()> {
    match aggregate.reach() {
        Reach { whole: true, .. } | Reach { aggregates: 2.., .. } => Err(Error::NotImplemented(format!(
            "{aggregate} needs more than one pass over each group, which is not supported"
        ))),
        Reach { rows: true, .. } => {
            Err(Error::Invalid(format!("{aggregate} has a value for each row; aggregate it to get one for each group")))
        }
        _ => Ok(()),
    }
}

fn distinct(columns: Vec<Expr>) -> Result<Vec<Expr>> {
    let mut seen = HashSet::default();
    if let Some(name) = columns.iter().map(Expr::name).find(|name| !seen.insert(*name)) {
        return Err(Error::Invalid(format!("several columns are named '{name}'; give each its own alias")));
    }
    Ok(columns)
}
