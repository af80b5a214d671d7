//! DataFusion's columns, which are known by position, among the engine's, which are known by name.

use std::cell::Cell;
use std::sync::Arc;

use datafusion::arrow::datatypes::{Field, Schema, SchemaRef};
use datafusion::physical_expr::PhysicalExprRef;
use twinarrow::{Expr, LazyFrame, Table, col};

use super::expr::Row;
use crate::Result;

/// Makes names that differ from all others in a fragment, so that no user's name is needed or can clash.
#[derive(Default)]
pub struct Names {
    family: usize,
    next: Cell<usize>,
    /// Whether the plan is only being tried, so that subqueries have no values yet.
    pub(super) is_trial: bool,
}

impl Names {
    pub fn of_input(number: usize) -> Self {
        Self { family: number + 1, ..Self::default() }
    }

    pub(super) fn for_trial() -> Self {
        Self { is_trial: true, ..Self::default() }
    }

    pub(super) fn fresh(&self) -> Arc<str> {
        format!("{}.{}", self.family, self.next.replace(self.next.get() + 1)).into()
    }

    /// The same types under new names.
    pub fn for_fields(&self, schema: &Schema) -> SchemaRef {
        let fields = schema.fields().iter().map(|field| Field::new(&*self.fresh(), field.data_type().clone(), true));
        Schema::new(Vec::from_iter(fields)).into()
    }
}

/// Rows, and which columns of the frame are those that DataFusion means. The engine drops the others unread.
#[derive(Clone)]
pub struct Relation {
    pub frame: LazyFrame,
    pub columns: Vec<Expr>,
}

impl Relation {
    pub fn new(frame: LazyFrame, schema: &Schema) -> Self {
        Self { frame, columns: schema.fields().iter().map(|field| col(field.name().as_str())).collect() }
    }

    pub(super) fn empty(schema: &Schema, names: &Names) -> Result<Self> {
        let schema = names.for_fields(schema);
        Ok(Self::new(Table::on_host(schema.clone(), &[])?.lazy(), &schema))
    }

    pub(super) fn of_table(table: &Table, names: &Names) -> Self {
        let (old, new) = (table.schema(), names.for_fields(table.schema()));
        let pairs = old.fields().iter().zip(new.fields()).map(|(old, new)| (old.name(), new.name()));
        Self::new(table.lazy().rename(pairs, true), &new)
    }

    /// What translates expressions of its columns, which DataFusion knows by `schema`.
    pub(super) fn row<'a>(&'a self, schema: &'a Schema, names: &Names) -> Row<'a> {
        Row { columns: &self.columns, schema, is_trial: names.is_trial }
    }

    pub fn project(
        self,
        schema: &Schema,
        values: impl Iterator<Item = PhysicalExprRef>,
        names: &Names,
    ) -> Result<Self> {
        let row = self.row(schema, names);
        let values = values.map(|value| row.moved(&value)).collect::<Result<Vec<_>>>()?;
        Ok(Self::of_values(self.frame, values, names))
    }

    /// Each value as a column of its own, so that even a literal has one for each row.
    pub(super) fn of_values(frame: LazyFrame, values: impl IntoIterator<Item = Expr>, names: &Names) -> Self {
        let values = Vec::from_iter(values.into_iter().map(|value| value.alias(names.fresh())));
        let columns = values.iter().map(|value| col(value.name())).collect();
        Self { frame: frame.with_columns(values), columns }
    }

    /// Computes one more column of the frame.
    pub(super) fn define(&mut self, value: Expr, names: &Names) -> Expr {
        let Self { frame, mut columns } = Self::of_values(self.frame.clone(), [value], names);
        self.frame = frame;
        columns.remove(0)
    }

    pub(super) fn pick(self, positions: Option<&[usize]>) -> Self {
        let Some(positions) = positions else { return self };
        Self { columns: positions.iter().map(|&position| self.columns[position].clone()).collect(), ..self }
    }

    pub fn limited(self, skip: usize, fetch: Option<usize>) -> Self {
        match (skip, fetch) {
            (0, None) => self,
            _ => Self { frame: self.frame.slice(skip, fetch.unwrap_or(usize::MAX - skip)), ..self },
        }
    }

    /// A frame of just its columns, or of any one if it has none.
    pub(super) fn into_frame(self, names: &Names) -> LazyFrame {
        if self.columns.is_empty() {
            let name = names.fresh();
            return self.frame.with_row_index(&*name, 0).select([col(name)]);
        }
        self.frame.select(self.columns.into_iter().map(|column| column.alias(names.fresh())))
    }
}
