//! The row programs that turn each group's record and picked lanes into result columns.

use arrow_schema::{DataType, Field};
use smallvec::SmallVec;
use twinarrow_column::Column;
use twinarrow_device::{Device, Result};
use twinarrow_ir::Type;

use super::layout::Layout;
use super::plan::Reduction;
use super::rounding::Finishing;
use super::shown::Shown;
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
    /// Null unless this count reaches the number.
    pub at_least: Option<(usize, u64)>,
    /// Null unless these counts are equal.
    pub all_of: Option<[usize; 2]>,
}

pub struct Finisher {
    keys: Vec<Shown>,
    pub key_picks: Vec<Lane>,
    pub bests: Vec<(usize, Form)>,
    recipes: Vec<Recipe>,
    /// See [`Aggregation::with_structs`](super::Aggregation::with_structs).
    pub structs: Vec<&'static [&'static str]>,
    /// By layout, which depends on the range of the data.
    prepared: Memo<Vec<Projection>>,
}

impl Finisher {
    pub fn new(reduction: &Reduction, keys: Vec<Shown>, recipes: Vec<Recipe>) -> Self {
        let (key_picks, bests) = (reduction.key_picks.clone(), reduction.bests().collect());
        Self { keys, key_picks, bests, recipes, structs: Vec::new(), prepared: Memo::new() }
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
        let Totals { layout, records, groups, entries, order } = totals;
        let (device, ordered) = (records.device(), order.is_some());
        let words = |buffer: twinarrow_device::Buffer| Column::from_buffer(DataType::UInt64, buffer.len() / 8, buffer);
        let mut inputs = SmallVec::<[Column; 1]>::from([words(records)?]);
        let stride = entries.as_ref().map_or(0, |entries| entries.stride);
        if let Some(Entries { words: entries, .. }) = entries {
            inputs.push(words(entries)?);
            inputs.push(order.map_or_else(|| Ok(inputs[0].clone()), words)?);
            inputs.extend(origins);
        }
        let prepare = || {
            let batches = batches(self.outputs()).into_iter().enumerate();
            let keys = |batch| if batch == 0 { &self.keys[..] } else { &[] };
            Ok(batches
                .map(|(batch, outputs)| self.prepare(keys(batch), &outputs, (&layout, stride), &inputs, ordered))
                .collect())
        };
        let key = (&layout.fields, stride, ordered, device == Device::Cpu);
        let prepared = self.prepared.get(&key, prepare)?;
        let mut columns = prepared[0].run(&inputs, groups, device)?;
        for projection in &prepared[1..] {
            columns.extend(projection.run(&inputs, groups, device)?);
        }
        Ok(columns)
    }

    fn prepare(
        &self,
        keys: &[Shown],
        outputs: &[Output],
        (layout, stride): (&Layout, usize),
        inputs: &[Column],
        ordered: bool,
    ) -> Projection {
        let device = inputs[0].device();
        let builder = Builder::new(inputs.iter().take(ORIGINS).map(Shape::from));
        let mut program = Finishing::new(self, layout, builder, stride, ordered);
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
