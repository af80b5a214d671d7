//! Grouping as `pyarrow.Table.group_by` does it.

use crate::{Error, Expr, Function, Kind, Options, Result, Table, col, lookup};

/// A table and the names of the columns to group it by.
#[derive(Clone, Debug)]
pub struct GroupBy {
    table: Table,
    keys: Vec<String>,
}

/// An aggregate function of named columns.
#[derive(Clone, Debug)]
pub struct Aggregation {
    /// The function's arguments: mostly one column, none for `count_all` and two for `pivot_wider`.
    pub columns: Vec<String>,
    /// The function's name, with or without pyarrow's prefix `hash_`.
    pub function: String,
    /// Its options.
    pub options: Options,
}

impl From<(&str, &str)> for Aggregation {
    fn from((column, function): (&str, &str)) -> Self {
        Self { columns: vec![column.into()], function: function.into(), options: Options::default() }
    }
}

impl Table {
    /// Groups rows whose values in these columns are equal.
    pub fn group_by(&self, keys: impl IntoIterator<Item: Into<String>>) -> GroupBy {
        GroupBy { table: self.clone(), keys: keys.into_iter().map(Into::into).collect() }
    }
}

impl GroupBy {
    /// A row for each group, in order of first appearance: its keys, then columns named `column_function`.
    pub fn aggregate(&self, aggregations: impl IntoIterator<Item: Into<Aggregation>>) -> Result<Table> {
        let (mut names, mut calls) = (self.keys.clone(), Vec::new());
        for aggregation in aggregations {
            let call = aggregation.into().into_call()?;
            names.push(call.name().into());
            calls.push(call);
        }
        // pyarrow lets names repeat and a plan does not, so the plan's columns are numbered.
        let numbered = |(expr, number): (Expr, usize)| expr.alias(number.to_string());
        let keys = self.keys.iter().map(|key| col(key.as_str())).zip(0..).map(numbered);
        let calls = calls.into_iter().zip(self.keys.len()..).map(numbered);
        let result = self.table.lazy().group_by(keys).agg(calls).collect()?;
        Table::from_arrays(names.into_iter().zip(result.columns()))
    }
}

impl Aggregation {
    /// The aggregate that a name stands for here, where pyarrow's prefix `hash_` is optional.
    pub fn lookup(name: &str) -> Result<&'static Function> {
        let function = lookup(&format!("hash_{name}")).or_else(|_| lookup(name))?;
        if function.kind() != Kind::Aggregate {
            return Err(Error::Invalid(format!("'{name}' is not an aggregate function")));
        }
        Ok(function)
    }

    fn into_call(self) -> Result<Expr> {
        let function = Self::lookup(&self.function)?;
        let plain = function.name.strip_prefix("hash_").unwrap_or(function.name);
        let name = self.columns.iter().map(String::as_str).chain([plain]).collect::<Vec<_>>().join("_");
        Ok(Expr::apply(function, self.columns.into_iter().map(col).collect(), self.options)?.alias(name))
    }
}
