//! The row programs that turn each group's record and picked lanes into result columns.

use std::hash::Hash;
use std::sync::Arc;

use arrow_schema::{DataType, Field};
use smallvec::SmallVec;
use twinarrow_column::Column;
use twinarrow_device::{Device, Result};
use twinarrow_ir::Type;

use super::layout::Layout;
use super::plan::Reduction;
use super::rounding::Finishing;
use super::shown::Shown;
use super::states::{Merged, Role};
use super::{Entries, Totals};
use crate::program::{Builder, Form, Lane, Shape, Source, Vector};
use crate::{Memo, Projection};

pub const RECORDS: Source = Source::Input(0);
pub const ENTRIES: Source = Source::Input(1);
pub const ORDER: Source = Source::Input(2);
/// The aggregation's own inputs follow.
pub const ORIGINS: usize = 3;

/// A statistic in terms of accumulators, by index.
#[derive(Clone, Copy)]
pub enum Formula {
    Count(usize),
    IntegerSum(usize),
    FloatSum(usize),
    Mean {
        sum: usize,
        count: usize,
        float: bool,
    },
    Variance {
        sum: usize,
        squares: usize,
        count: usize,
        float: bool,
        scale: i8,
        ddof: i64,
        root: bool,
    },
    /// The value whose order-preserving word, XORed with `flip`, was greatest.
    Ranked {
        rank: usize,
        element: Type,
        flip: u64,
    },
    Best(usize),
    /// `verdict` if this count is not zero, whatever nulls there are, and otherwise its opposite.
    Decided {
        by: usize,
        verdict: bool,
    },
    FirstRow,
}

/// One result column.
pub struct Recipe {
    pub data_type: DataType,
    pub formula: Formula,
    /// With fewer values, the result is null.
    pub least: u64,
    pub skip_nulls: bool,
    /// Which way an extreme goes.
    pub is_greatest: bool,
    /// The count that must reach `least`, unless it is sure to.
    pub at_least: Option<usize>,
    /// Null unless these counts are equal.
    pub all_of: Option<[usize; 2]>,
}

/// The measure and the role of each column of states.
pub type Roles = Arc<[(usize, Role)]>;

pub struct Finisher {
    pub keys: Vec<Shown>,
    pub key_picks: Vec<Lane>,
    pub bests: Vec<(usize, Form)>,
    recipes: Vec<Recipe>,
    pub merged: Vec<Merged>,
    /// See [`Aggregation::with_structs`](super::Aggregation::with_structs).
    pub structs: Vec<&'static [&'static str]>,
    /// By layout, which depends on the range of the data.
    prepared: Memo<Vec<Projection>>,
    prepared_states: Memo<(Projection, Roles)>,
}

impl Finisher {
    pub fn new(reduction: &Reduction, keys: Vec<Shown>, recipes: Vec<Recipe>, merged: Vec<Merged>) -> Self {
        let (key_picks, bests) = (reduction.key_picks.clone(), reduction.bests().collect());
        Self {
            keys,
            key_picks,
            bests,
            recipes,
            merged,
            structs: Vec::new(),
            prepared: Memo::new(),
            prepared_states: Memo::new(),
        }
    }

    pub fn data_types(&self) -> Vec<DataType> {
        let keys = self.keys.iter().map(|key| key.data_type.clone());
        keys.chain(self.outputs().iter().map(Output::data_type)).collect()
    }

    fn outputs(&self) -> Vec<Output<'_>> {
        let (mut rest, mut structs) = (&self.recipes[..], self.structs.iter());
        let next = || {
            let names = structs.next().copied().unwrap_or_default();
            Some(Output { names, recipes: rest.split_off(..names.len().max(1))? })
        };
        std::iter::from_fn(next).collect()
    }

    pub(super) fn run(&self, totals: Totals, origins: Vec<Column>) -> Result<Vec<Column>> {
        let reading = Reading::new(totals, origins)?;
        let prepare = || {
            let batches = batches(self.outputs()).into_iter().enumerate();
            let keys = |batch| if batch == 0 { &self.keys[..] } else { &[] };
            Ok(batches.map(|(batch, outputs)| self.prepare(keys(batch), &outputs, &reading)).collect())
        };
        let prepared = self.prepared.get(&reading.shape(), prepare)?;
        let mut columns = reading.run(&prepared[0])?;
        for projection in &prepared[1..] {
            columns.extend(reading.run(projection)?);
        }
        Ok(columns)
    }

    /// The recipes of a [partial result](super::Partial), which leave out that of the first rows.
    pub fn measures(&self) -> &[Recipe] {
        &self.recipes[..self.recipes.len() - usize::from(!self.keys.is_empty())]
    }

    /// The columns of a [partial result](super::Partial).
    pub(super) fn states(&self, totals: Totals, origins: Vec<Column>) -> Result<(Vec<Column>, Roles)> {
        let reading = Reading::new(totals, origins)?;
        let prepared = self.prepared_states.get(&reading.shape(), || {
            let (mut program, mut roles) = (reading.program(self), Vec::new());
            let mut vectors: Vec<Vector> = self.keys.iter().map(|key| program.key(key)).collect();
            for (measure, recipe) in self.measures().iter().enumerate() {
                for (role, state) in program.states(recipe) {
                    roles.push((measure, role));
                    vectors.push(state);
                }
            }
            vectors.extend(self.recipes.get(self.measures().len()).map(|first_rows| program.measure(first_rows)));
            Ok((Projection::new(program.builder, vectors), roles.into()))
        })?;
        Ok((reading.run(&prepared.0)?, prepared.1.clone()))
    }

    fn prepare(&self, keys: &[Shown], outputs: &[Output], reading: &Reading) -> Projection {
        let (mut program, device) = (reading.program(self), reading.inputs[0].device());
        let mut vectors: Vec<Vector> = keys.iter().map(|key| program.key(key)).collect();
        let laid_out =
            |builder: &mut Builder, vector| if device == Device::Cpu { builder.arrow_layout(vector) } else { vector };
        vectors = vectors.into_iter().map(|key| laid_out(&mut program.builder, key)).collect();
        for output in outputs {
            let mut fields = Vec::new();
            for recipe in output.recipes {
                let field = program.measure(recipe);
                fields.push(laid_out(&mut program.builder, field));
            }
            if output.names.is_empty() {
                vectors.extend(fields);
            } else {
                let form = program.builder.structure(fields);
                vectors.push(Vector { data_type: output.data_type(), form, valid: Lane::TRUE });
            }
        }
        Projection::new(program.builder, vectors)
    }
}

/// Totals as the inputs of a program.
struct Reading {
    layout: Layout,
    inputs: SmallVec<[Column; 1]>,
    groups: usize,
    stride: usize,
    ordered: bool,
}

impl Reading {
    fn new(Totals { layout, records, groups, entries, order }: Totals, origins: Vec<Column>) -> Result<Self> {
        let words = |buffer: twinarrow_device::Buffer| Column::from_buffer(DataType::UInt64, buffer.len() / 8, buffer);
        let mut inputs = SmallVec::<[Column; 1]>::from([words(records)?]);
        let (stride, ordered) = (entries.as_ref().map_or(0, |entries| entries.stride), order.is_some());
        if let Some(Entries { words: entries, .. }) = entries {
            inputs.push(words(entries)?);
            inputs.push(order.map_or_else(|| Ok(inputs[0].clone()), words)?);
            inputs.extend(origins);
        }
        Ok(Self { layout, inputs, groups, stride, ordered })
    }

    /// All that its programs depend on.
    fn shape(&self) -> impl Hash {
        let Layout { fields, headroom, .. } = &self.layout;
        (fields, headroom, self.stride, self.ordered, self.inputs[0].device() == Device::Cpu)
    }

    fn program<'a>(&'a self, finisher: &'a Finisher) -> Finishing<'a> {
        let builder = Builder::new(self.inputs.iter().take(ORIGINS).map(Shape::from));
        Finishing::new(finisher, &self.layout, builder, self.stride, self.ordered)
    }

    fn run(&self, projection: &Projection) -> Result<Vec<Column>> {
        projection.run(&self.inputs, self.groups, self.inputs[0].device())
    }
}

/// One result column: a measure, or a struct of several.
struct Output<'a> {
    names: &'a [&'a str],
    recipes: &'a [Recipe],
}

impl Output<'_> {
    fn data_type(&self) -> DataType {
        let field = |(name, recipe): (&&str, &Recipe)| Field::new(*name, recipe.data_type.clone(), true);
        match self.names {
            [] => self.recipes[0].data_type.clone(),
            names => DataType::Struct(names.iter().zip(self.recipes).map(field).collect()),
        }
    }
}

/// The outputs that share each program. Compile time grows much faster than a kernel's length, and batches of the
/// same statistics share one kernel.
fn batches(outputs: Vec<Output>) -> Vec<Vec<Output>> {
    const MOST_WEIGHT: usize = 12;
    let (mut batches, mut weight) = (vec![Vec::new()], 0);
    for output in outputs {
        let own = match output.recipes[0].formula {
            Formula::Variance { .. } => 8,
            Formula::FloatSum(_) | Formula::Mean { .. } => 2,
            _ => 1,
        };
        weight += own;
        if weight > MOST_WEIGHT {
            batches.push(Vec::new());
            weight = own;
        }
        batches.last_mut().expect("there is a batch").push(output);
    }
    batches
}
