//! Joins as `pyarrow.Table` does them.

use std::str::FromStr;

use crate::table::as_invalid;
use crate::{AsofOptions, Direction, Error, Expr, JoinKind, JoinOptions, LazyFrame, Result, Table, col};

/// Which rows a join returns, and whose columns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum JoinType {
    Inner,
    LeftOuter,
    RightOuter,
    FullOuter,
    LeftSemi,
    RightSemi,
    LeftAnti,
    RightAnti,
}

impl FromStr for JoinType {
    type Err = Error;

    /// From pyarrow's names, such as `left outer`.
    fn from_str(name: &str) -> Result<Self> {
        Ok(match name {
            "inner" => Self::Inner,
            "left outer" => Self::LeftOuter,
            "right outer" => Self::RightOuter,
            "full outer" => Self::FullOuter,
            "left semi" => Self::LeftSemi,
            "right semi" => Self::RightSemi,
            "left anti" => Self::LeftAnti,
            "right anti" => Self::RightAnti,
            _ => return Err(Error::Invalid(format!("Unsupported join type: '{name}'"))),
        })
    }
}

/// The arguments of [`Table::join`].
#[derive(Clone, Debug)]
pub struct TableJoin {
    /// Which rows come out.
    pub join_type: JoinType,
    /// The names of each left and right column that must be equal.
    pub keys: Vec<(String, String)>,
    /// Added to the left and to the right name, where the result has a name from both.
    pub suffixes: (String, String),
    /// Whether each pair of keys becomes one column.
    pub coalesce_keys: bool,
    /// What else a pair of rows must satisfy. A name that both tables have is the left's.
    pub filter: Option<Expr>,
}

impl TableJoin {
    /// A join on columns that have the same names in both tables, with pyarrow's defaults.
    pub fn new(join_type: JoinType, keys: impl IntoIterator<Item: Into<String>>) -> Self {
        let keys = keys.into_iter().map(Into::into).map(|key| (key.clone(), key)).collect();
        Self { join_type, keys, suffixes: Default::default(), coalesce_keys: true, filter: None }
    }
}

impl Table {
    /// The pairs of rows whose keys are equal. A null key matches nothing.
    pub fn join(&self, right: &Self, options: &TableJoin) -> Result<Self> {
        let TableJoin { join_type, keys, filter, .. } = options;
        if keys.is_empty() {
            return Err(Error::Invalid("a join needs at least one key".into()));
        }
        let sides = Sides { left: self, right };
        let (kind, is_mirrored) = match join_type {
            JoinType::Inner => (JoinKind::Inner, false),
            JoinType::LeftOuter => (JoinKind::Left, false),
            JoinType::RightOuter => (JoinKind::Right, false),
            JoinType::FullOuter => (JoinKind::Full, false),
            JoinType::LeftSemi | JoinType::RightSemi => (JoinKind::Semi, *join_type == JoinType::RightSemi),
            JoinType::LeftAnti | JoinType::RightAnti => (JoinKind::Anti, *join_type == JoinType::RightAnti),
        };
        let on = keys
            .iter()
            .map(|pair| sides.pair(pair))
            .map(|(left, right)| if is_mirrored { (right, left) } else { (left, right) });
        let (first, second) = if is_mirrored { (sides.right(), self.lazy()) } else { (self.lazy(), sides.right()) };
        let join = JoinOptions { predicate: filter.clone(), coalesce: Some(false), ..JoinOptions::pairing(kind, on) };
        collect(first.join(second, join), sides.columns(options))
    }

    /// Each row, with the nearest row of `right` that has its `by` values, or with nulls. Neither needs to be sorted.
    ///
    /// The search goes forward up to a positive `tolerance`, and otherwise backward. `on` and `by` are pairs of a left
    /// and a right name.
    pub fn join_asof(
        &self,
        right: &Self,
        on: &(String, String),
        by: &[(String, String)],
        tolerance: i64,
    ) -> Result<Self> {
        let sides = Sides { left: self, right };
        let added = || right.names().filter(|name| by.iter().chain([on]).all(|pair| pair.1 != *name));
        if let Some(name) = added().find(|name| self.has(name)) {
            return Err(Error::Invalid(format!(
                "both tables have a column '{name}', which an as-of join does not allow"
            )));
        }
        let (left_on, right_on) = sides.pair(on);
        let options = AsofOptions {
            by: by.iter().map(|pair| sides.pair(pair)).collect(),
            direction: if tolerance > 0 { Direction::Forward } else { Direction::Backward },
            tolerance: Some(tolerance.unsigned_abs().into()),
            nulls_equal: true,
            ..AsofOptions::new(left_on, right_on)
        };
        collect(self.lazy().join_asof(sides.right(), options), self.names().chain(added()).map(col).collect())
    }

    fn names(&self) -> impl Iterator<Item = &str> {
        self.schema().fields().iter().map(|field| field.name().as_str())
    }

    fn has(&self, name: &str) -> bool {
        self.names().any(|known| known == name)
    }
}

/// Two tables, of which the right has other names for the columns that both have.
struct Sides<'a> {
    left: &'a Table,
    right: &'a Table,
}

impl Sides<'_> {
    fn right_name(&self, name: &str) -> String {
        if self.left.has(name) { format!("{name} (right)") } else { name.into() }
    }

    fn right(&self) -> LazyFrame {
        self.right.lazy().select(self.right.names().map(|name| col(name).alias(self.right_name(name))))
    }

    fn pair(&self, (left, right): &(String, String)) -> (Expr, Expr) {
        (col(left.as_str()), col(self.right_name(right)))
    }

    /// The result's columns, whose names may repeat.
    fn columns(&self, TableJoin { join_type, keys, suffixes, coalesce_keys, .. }: &TableJoin) -> Vec<Expr> {
        use JoinType::*;
        let merged = if *coalesce_keys { &keys[..] } else { &[] };
        let (mut left, mut right) = (Vec::from_iter(self.left.names()), Vec::from_iter(self.right.names()));
        let is_right_key = |name: &str| merged.iter().any(|pair| pair.1 == name);
        match join_type {
            LeftSemi | LeftAnti => right.clear(),
            RightSemi | RightAnti => left.clear(),
            RightOuter => left.retain(|name| merged.iter().all(|pair| pair.0 != *name)),
            Inner | LeftOuter => right.retain(|name| !is_right_key(name)),
            FullOuter => {}
        }
        let merged = if *join_type == FullOuter { merged } else { &[] };
        let suffixed = |name: &str, others: &[&str], suffix: &str| {
            [name, if others.contains(&name) { suffix } else { "" }].concat()
        };
        let of_left = left.iter().map(|&name| match merged.iter().find(|pair| pair.0 == name) {
            Some(pair) => col(name).fill_null(self.pair(pair).1),
            None => col(name).alias(suffixed(name, &right, &suffixes.0)),
        });
        let of_right = right.iter().filter(|name| merged.is_empty() || !is_right_key(name));
        of_left
            .chain(of_right.map(|name| col(self.right_name(name)).alias(suffixed(name, &left, &suffixes.1))))
            .collect()
    }
}

/// pyarrow lets names repeat and a plan does not, so the plan's columns are numbered.
fn collect(joined: LazyFrame, columns: Vec<Expr>) -> Result<Table> {
    let numbered = columns.iter().enumerate().map(|(number, column)| column.clone().alias(number.to_string()));
    let result = joined.select(numbered).collect().map_err(as_invalid)?;
    Table::from_arrays(columns.iter().map(Expr::name).zip(result.columns()))
}
