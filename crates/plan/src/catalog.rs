//! What is known of each column of a plan. Types are found only when asked for, which a simple query never does.

use std::sync::{Arc, OnceLock};

use arrow_schema::DataType;
use foldhash::HashMap;
use twinarrow_column::{Column, child_types};
use twinarrow_device::{Device, Error, Result};
use twinarrow_functions::{Kind, Options, TypeName};
use twinarrow_kernels::Memo;

use crate::logical::{Definition, Id};
use crate::lower::Lowering;
use crate::run::call_whole;
use crate::{Expr, recurse};

#[derive(Clone, Default)]
pub(crate) struct Catalog {
    entries: Vec<Entry>,
    pub statistics: Statistics,
    /// Whether the plan was optimised, and so may be narrowed further while it runs.
    pub is_optimised: bool,
}

/// What samples of the sources showed.
#[derive(Clone, Default)]
pub(crate) struct Statistics {
    /// About how many different values some of their columns have.
    pub distinct: HashMap<Id, f64>,
    /// The share that each predicate of a scan passes, of the rows that those before it left.
    pub shares: Vec<(Expr, f64)>,
}

#[derive(Clone)]
struct Entry {
    name: Arc<str>,
    data_type: OnceLock<DataType>,
    /// An expression with the same values, unless its type was given.
    value: Option<Expr>,
    /// The column of a source that it comes from unchanged, and the length of that source.
    origin: Option<(Id, usize)>,
}

impl Catalog {
    /// A column of a known type, as a field.
    pub fn declare(&mut self, name: Arc<str>, data_type: DataType, source_rows: Option<usize>) -> Id {
        let id = Id(self.entries.len());
        self.entries.push(Entry { name, data_type: data_type.into(), value: None, origin: Some(id).zip(source_rows) });
        id
    }

    pub fn define(&mut self, value: Expr) -> Id {
        let original = if value.calls("cast") { &value.arguments()[0] } else { &value };
        let origin = original.id().and_then(|id| self.entries[id.0].origin);
        self.entries.push(Entry { name: value.shared_name(), data_type: OnceLock::new(), value: Some(value), origin });
        Id(self.entries.len() - 1)
    }

    /// Defines a column as one of an operator's.
    pub fn define_in(&mut self, definitions: &mut Vec<Definition>, value: Expr) -> Id {
        let id = self.define(value.clone());
        definitions.push((id, value));
        id
    }

    pub fn field(&self, id: Id) -> Expr {
        Expr::field(id, self.entries[id.0].name.clone())
    }

    /// Every column's name, in order of [`Id`]. Names can repeat.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.entries.iter().map(|entry| &*entry.name)
    }

    pub fn source_rows(&self, id: Id) -> Option<usize> {
        self.entries[id.0].origin.map(|(_, rows)| rows)
    }

    /// The column of a source whose values it has.
    pub fn origin(&self, id: Id) -> Option<Id> {
        self.entries[id.0].origin.map(|(column, _)| column)
    }

    /// About how many different values its [origin](Self::origin) has, if that was measured.
    pub fn distinct(&self, id: Id) -> Option<f64> {
        self.statistics.distinct.get(&self.origin(id)?).copied()
    }

    /// The share of rows that a predicate passes, if that was measured.
    pub fn share(&self, predicate: &Expr) -> Option<f64> {
        self.statistics.shares.iter().find(|(known, _)| known.is_same_as(predicate)).map(|(_, share)| *share)
    }

    pub fn data_type(&self, id: Id) -> Result<DataType> {
        let Entry { data_type, value, .. } = &self.entries[id.0];
        if let Some(known) = data_type.get() {
            return Ok(known.clone());
        }
        let found = recurse(|| self.type_of(value.as_ref().expect("a column has a type or a value")))?;
        Ok(data_type.get_or_init(|| found).clone())
    }

    /// The type of an expression that is row by row, except perhaps at its root.
    pub fn type_of(&self, value: &Expr) -> Result<DataType> {
        if let Some(id) = value.id() {
            return self.data_type(id);
        }
        let mut lowering = Lowering::default();
        let mut types = match value.kind() {
            Kind::Rows => return Ok(self.analyse(value)?.0.clone()),
            Kind::Aggregate => {
                lowering.aggregate(Vec::new(), [], [value]).data_types(&self.types(&lowering.inputs)?)?
            }
            Kind::Window => lowering.aggregate(Vec::new(), [], [value]).over_types(&self.types(&lowering.inputs)?)?,
            Kind::Whole => {
                let empty = |argument| Column::from_arrow(&self.type_of(argument)?, &[]);
                let arguments = value.arguments().iter().map(empty).collect::<Result<_>>()?;
                return Ok(call_whole(value, arguments, Device::Cpu)?.data_type().clone());
            }
        };
        Ok(types.remove(0))
    }

    /// Whether a row-wise expression may raise an error, for some row or for its types.
    pub fn can_fail(&self, value: &Expr) -> bool {
        value.id().is_none() && self.analyse(value).map_or(true, |analysis| analysis.1)
    }

    /// Whether no expression can tell two values apart that are one key. With floats, one can tell 0.0 from -0.0.
    pub fn has_exact_equality(&self, value: &Expr) -> bool {
        self.type_of(value).is_ok_and(|found| !decoded(&found).is_floating() && !decoded(&found).is_nested())
    }

    /// Two keys in a form in which a join can compare them.
    pub fn as_keys(&self, left: &Expr, right: &Expr) -> Result<[Expr; 2]> {
        let (keys, types) = ([left.clone(), right.clone()], [self.type_of(left)?, self.type_of(right)?]);
        let common = match types.each_ref().map(decoded) {
            [one, other] if one == other || one.is_string() && other.is_string() => return Ok(keys),
            [DataType::UInt64, other] | [other, DataType::UInt64] if other.is_signed_integer() => {
                DataType::Decimal128(20, 0)
            }
            _ => self.common_type(&keys)?,
        };
        Ok([self.cast(left, &common)?, self.cast(right, &common)?])
    }

    /// The type that holds the values of all.
    pub fn common_type(&self, values: &[Expr]) -> Result<DataType> {
        let types = values.iter().map(|value| self.type_of(value)).collect::<Result<Vec<_>>>()?;
        let mut typed = types.iter().filter(|found| !found.is_null());
        let first = typed.next().unwrap_or(&DataType::Null);
        if typed.all(|other| other == first) {
            return Ok(first.clone());
        }
        self.type_of(&Expr::builtin("coalesce", values.to_vec(), Options::default())).map_err(|_| {
            let described =
                values.iter().zip(&types).map(|(value, of)| format!("'{}' is {}", value.name(), TypeName(of)));
            Error::Type(format!("the columns have no common type: {}", described.collect::<Vec<_>>().join(", ")))
        })
    }

    /// `value` itself if it has this type.
    pub fn cast(&self, value: &Expr, to: &DataType) -> Result<Expr> {
        Ok(if self.type_of(value)? == *to { value.clone() } else { value.clone().cast(to.clone(), true) })
    }

    fn types(&self, ids: &[Id]) -> Result<Vec<DataType>> {
        ids.iter().map(|&id| self.data_type(id)).collect()
    }

    /// A row-wise expression's type, and whether it has checks.
    fn analyse(&self, value: &Expr) -> Result<Arc<(DataType, bool)>> {
        static KNOWN: Memo<(DataType, bool)> = Memo::new();
        let mut lowering = Lowering::default();
        let (node, types, graph) = (lowering.value(value), self.types(&lowering.inputs)?, lowering.graph);
        KNOWN.get(&(&graph, node, &types), || {
            Ok((graph.data_types(&types, &[node])?.remove(0), graph.can_fail(&types, node)?))
        })
    }
}

/// Whether a type is a dictionary or holds one.
pub(crate) fn has_dictionary(data_type: &DataType) -> bool {
    matches!(data_type, DataType::Dictionary(..)) || child_types(data_type).iter().any(has_dictionary)
}

/// The type of the values that an encoding stands for.
pub(crate) fn decoded(data_type: &DataType) -> &DataType {
    match data_type {
        DataType::Dictionary(_, values) => decoded(values),
        DataType::RunEndEncoded(_, values) => decoded(values.data_type()),
        plain => plain,
    }
}
