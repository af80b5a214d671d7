//! Shifts, and differences from them.

use arrow_schema::DataType;
use twinarrow_column::Column;
use twinarrow_device::{Device, Result};
use twinarrow_ir::{Machine, V};
use twinarrow_kernels::groups::Groups;
use twinarrow_kernels::selection::{concat, displace};
use twinarrow_kernels::window::shifted_rows;
use twinarrow_kernels::{Builder, Lane, Memo, Projection, Shapes, Source, Vector, row};

use super::cumulative::operands::{cast_scalar, decoded, project};
use crate::function::Grouped;
use crate::options::Settings;
use crate::{Function, Operand, OptionField, OptionKind, Options, OptionsClass, Rules, Scalar, Scope, literal, lookup};

static SHIFT_OPTIONS: OptionsClass = OptionsClass {
    name: "ShiftOptions",
    positional: 1,
    fields: &[
        OptionField::integer("n", 1, "How many rows later each value comes, or earlier if it is negative."),
        OptionField::optional("fill_value", OptionKind::Scalar, "What the rows left empty hold, in place of null."),
    ],
};

static PAIRWISE_OPTIONS: OptionsClass = OptionsClass {
    name: "PairwiseOptions",
    positional: 1,
    fields: &[OptionField::integer("period", 1, "How many rows back the other value is, or on if it is negative.")],
};

pub(super) static FUNCTIONS: &[Function] = &[
    Function::window("shift", &["values"], "Move the values to later or earlier rows.", shift)
        .with_options(&SHIFT_OPTIONS),
    Function::window("pairwise_diff", &["input"], "Subtract an earlier value from each. Integers wrap.", |call| {
        differences(call, "subtract")
    })
    .with_options(&PAIRWISE_OPTIONS),
    Function::window(
        "pairwise_diff_checked",
        &["input"],
        "Subtract an earlier value from each, and raise on overflow.",
        |call| differences(call, "subtract_checked"),
    )
    .with_options(&PAIRWISE_OPTIONS),
];

/// Where a program finds the values that a shift brings to its rows. The values are its first input.
#[derive(Clone, Copy, Hash)]
enum Origin {
    /// This many rows back.
    Distance(i64),
    /// In the rows that the second input lists.
    Listed,
    /// In the second input itself.
    Shifted,
}

impl Origin {
    /// With the program's inputs.
    fn of(values: &Column, by: i64, groups: &Groups) -> Result<(Self, Vec<Column>)> {
        Ok(if groups.len() > 1 {
            (Self::Listed, vec![values.clone(), shifted_rows(by, groups)?])
        } else {
            (Self::Distance(by), vec![values.clone()])
        })
    }

    /// The values as they are stored, and the rows that have one.
    fn read(self, builder: &mut Builder) -> (Vector, Lane) {
        let len = builder.length(Source::Input(0));
        let (index, exists) = match self {
            Self::Shifted => return (builder.moved(Source::Input(1), None), Lane::TRUE),
            Self::Distance(by) => {
                let arguments = [builder.row(), builder.literal(by), len];
                builder.apply::<2>(row!(row_before), &arguments).into()
            }
            Self::Listed => {
                let Vector { form, valid, .. } = builder.moved(Source::Input(1), None);
                (builder.select(valid, form.lanes()[0], len), valid)
            }
        };
        let values = builder.moved(Source::Input(0), Some(index));
        (Vector { valid: builder.and(values.valid, exists), ..values }, exists)
    }
}

#[inline(always)]
fn row_before<M: Machine>(row: V<M, u64>, by: V<M, i64>, len: V<M, u64>) -> (V<M, u64>, V<M, bool>) {
    let before = row - by.cast::<u64>();
    (before, before.lt(len))
}

fn shift(call: Grouped) -> Result<Column> {
    let (values, by) = (&call.arguments[0], call.settings.integer("n"));
    let fill = call.settings.optional("fill_value", Settings::scalar).filter(|fill| fill.value().is_some());
    let Some(fill) = fill else { return shifted(values, by, None, call.groups) };
    let values = decoded(values)?;
    shifted(&values, by, Some(&cast_scalar(fill, values.data_type())?), call.groups)
}

/// The CPU keeps a whole column's chunks, and adds one. A GPU column is one chunk.
fn keeps_chunks(groups: &Groups) -> bool {
    groups.len() == 1 && groups.device() == Device::Cpu
}

fn shifted(values: &Column, by: i64, fill: Option<&Scalar>, groups: &Groups) -> Result<Column> {
    let emptied = by.unsigned_abs().min(values.len() as u64) as usize;
    if emptied == 0 {
        return Ok(values.clone());
    }
    if groups.len() == 1
        && fill.is_none()
        && let Some(displaced) = displace(values, by)?
    {
        return Ok(displaced);
    }
    if !keeps_chunks(groups) {
        let (origin, inputs) = Origin::of(values, by, groups)?;
        return copied(origin, &inputs, fill);
    }
    let filler = copied(Origin::Distance(by), &[values.slice(0, emptied)], fill)?;
    let kept = values.slice(if by < 0 { emptied } else { 0 }, values.len() - emptied);
    concat(&if by < 0 { [kept, filler] } else { [filler, kept] }, Device::Cpu)
}

fn copied(origin: Origin, inputs: &[Column], fill: Option<&Scalar>) -> Result<Column> {
    static PREPARED: Memo<Projection> = Memo::new();
    let projection = PREPARED.get(&(origin, Shapes(inputs), fill), || {
        let mut builder = Shapes(inputs).builder();
        let (mut values, exists) = origin.read(&mut builder);
        if let Some(fill) = fill {
            let (own, fill) = (builder.decode(values), literal::emit(&mut builder, fill)?);
            let form = builder.select_form(exists, own.form, fill.form);
            let valid =
                if inputs[0].is_nullable() { builder.select(exists, own.valid, fill.valid) } else { fill.valid };
            values = Vector { form, valid, ..own };
        }
        Ok(Projection::new(builder, vec![values]))
    })?;
    Ok(projection.run(inputs, inputs[0].len(), inputs[0].device())?.remove(0).with_label(inputs[0].label()))
}

fn differences(call: Grouped, subtraction: &str) -> Result<Column> {
    static PREPARED: Memo<Projection> = Memo::new();
    let (values, by) = (decoded(&call.arguments[0])?, call.settings.integer("period"));
    if !(values.data_type().is_primitive() || *values.data_type() == DataType::Null) {
        return Err(call.no_kernel());
    }
    let (origin, inputs) = if keeps_chunks(call.groups) {
        (Origin::Shifted, vec![values.clone(), shifted(&values, by, None, call.groups)?])
    } else {
        Origin::of(&values, by, call.groups)?
    };
    let projection = PREPARED.get(&(call.function, origin, Shapes(&inputs)), || {
        let mut builder = Shapes(&inputs).builder();
        let (own, (earlier, _)) = (builder.decoded(Source::Input(0), None), origin.read(&mut builder));
        let operands = [own, builder.decode(earlier)].map(Operand::Rows);
        let subtraction = lookup(subtraction)?.renamed(call.function.name);
        project(Scope::new(builder, Rules::Arrow), &subtraction, &operands, &Options::default())
    })?;
    Ok(projection.run(&inputs, values.len(), values.device())?.remove(0))
}
