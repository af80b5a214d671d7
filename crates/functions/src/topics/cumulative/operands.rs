//! Prepares what window functions are given. Their kernels take one number a row, so other values become numbers.

use std::slice::from_ref;

use arrow_schema::DataType;
use twinarrow_column::{Column, NARROW_DIGITS};
use twinarrow_device::{Device, Error, Result};
use twinarrow_ir::{Machine, Type, V, Wide};
use twinarrow_kernels::selection::{invert, take};
use twinarrow_kernels::window::Accumulation;
use twinarrow_kernels::{Builder, Check, Form, Lane, Projection, Shapes, SortKey, Source, Vector, row, sort_indices};

use crate::decimal::long::Long;
use crate::decimal::{Layout, power_of_ten};
use crate::function::Grouped;
use crate::types::is_text;
use crate::{Function, Operand, Options, Rules, Scalar, Scope, lookup};

/// The digits in sums of decimals of up to 128 bits, and of 256.
const SUM_DIGITS: u8 = 38;
const LONG_SUM_DIGITS: u8 = 76;

/// A kernel, which is given numbers and the type of its results.
type Kernel<'a> = &'a dyn Fn(&Column, DataType) -> Result<Column>;

/// Runs a kernel on the argument. Totals of integers and decimals widen, booleans add up as integers, and
/// decimals multiply as doubles.
pub fn as_numbers(call: Grouped, accumulation: Accumulation, kernel: Kernel) -> Result<Column> {
    use DataType as D;
    let mut values = decoded(&call.arguments[0])?;
    let own = values.data_type().clone();
    match (accumulation, &own) {
        (Accumulation::Min | Accumulation::Max, _) => {
            return match own {
                D::Decimal32(..) | D::Decimal64(..) | D::Decimal128(..=NARROW_DIGITS, _) => by_digits(&values, kernel),
                _ if own.is_decimal() || is_text(&own) || own == D::Boolean => by_rank(&values, kernel),
                _ => kernel(&values, result_type(call, accumulation, &own)?),
            };
        }
        (Accumulation::Sum, _) if let Some(Layout { scale, .. }) = Layout::of(&own).filter(|_| own.is_decimal()) => {
            return by_limbs(&values, (call.function.name, scale as i8), kernel);
        }
        (Accumulation::Product, _) if own.is_decimal() => values = cast(&values, &D::Float64)?,
        (_, D::Boolean) => {
            let mut bytes = Projection::apply(&(), from_ref(&values), values.len(), |(), builder| {
                let (Vector { form, valid, .. }, one) = (builder.moved(Source::Input(0), None), builder.constant(1u8));
                vec![Vector::plain(D::UInt8, builder.or_zero(form.lanes()[0], one), valid)]
            })?;
            values = bytes.remove(0);
        }
        _ => {}
    }
    kernel(&values, widened(result_type(call, accumulation, values.data_type())?))
}

fn widened(data_type: DataType) -> DataType {
    match data_type {
        signed if signed.is_signed_integer() => DataType::Int64,
        unsigned if unsigned.is_unsigned_integer() => DataType::UInt64,
        other => other,
    }
}

/// Picks among decimals that fit a word.
fn by_digits(values: &Column, pick: Kernel) -> Result<Column> {
    let digits = Projection::apply(&(), from_ref(values), values.len(), |(), builder| {
        let digits = builder.decoded(Source::Input(0), None);
        let is_short = matches!(digits.data_type, DataType::Decimal32(..));
        vec![Vector { data_type: if is_short { DataType::Int32 } else { DataType::Int64 }, ..digits }]
    })?;
    Ok(pick(&digits[0], digits[0].data_type().clone())?.with_type(values.data_type().clone()))
}

/// Picks among values of any length, by their places in order.
fn by_rank(values: &Column, pick: Kernel) -> Result<Column> {
    let order = sort_indices(&[SortKey::ascending(values.clone())], values.device())?;
    let inputs = [invert(&order, values.len(), &DataType::Int64)?, values.clone()];
    let ranks = Projection::apply(&(), &inputs, values.len(), |(), builder| {
        vec![Vector { valid: builder.moved(Source::Input(1), None).valid, ..builder.moved(Source::Input(0), None) }]
    })?;
    let rows = take(&[order], &pick(&ranks[0], DataType::Int64)?)?;
    Ok(take(from_ref(values), &rows[0])?.remove(0))
}

/// Sums decimals 32 bits at a time, and carries at the end. Only the last limb is signed.
fn by_limbs(values: &Column, function_and_scale: (&'static str, i8), sum: Kernel) -> Result<Column> {
    let limbs = Projection::apply(&(), from_ref(values), values.len(), |(), builder| {
        let Vector { form, valid, .. } = builder.decoded(Source::Input(0), None);
        let limbs = match form {
            Form::Plain(digits) => {
                let digits = builder.widen(digits);
                builder.apply::<2>(row!(two_limbs), &[digits]).to_vec()
            }
            Form::Quad([a, b, c, d]) => {
                let lower = builder.apply::<4>(row!(four_limbs), &[a, b]).map(|limb| limb.reinterpret(Type::U32));
                [lower, builder.apply(row!(four_limbs), &[c, d])].concat()
            }
            _ => builder.apply::<4>(row!(four_limbs), &form.lanes()).to_vec(),
        };
        let type_of = |limb: Lane| if limb.element.is_signed() { DataType::Int32 } else { DataType::UInt32 };
        limbs.into_iter().map(|limb| Vector::plain(type_of(limb), limb, valid)).collect()
    })?;
    let sums = limbs.iter().map(|limb| sum(limb, widened(limb.data_type().clone()))).collect::<Result<Vec<_>>>()?;
    let mut totals = Projection::apply(&function_and_scale, &sums, values.len(), |&(function, scale), builder| {
        let sums: Vec<_> = (0..builder.shapes().len()).map(|limb| builder.moved(Source::Input(limb), None)).collect();
        let (lanes, valid): (Vec<_>, _) = (sums.iter().map(|sum| sum.form.lanes()[0]).collect(), sums[0].valid);
        let short = DataType::Decimal128(SUM_DIGITS, scale);
        let (data_type, form, failed) = match lanes.len() {
            2 => (short, Form::Wide(builder.apply(row!(total_of_two), &lanes)), Lane::FALSE),
            4 => {
                let [low, high, failed] = builder.apply(row!(total_of_four), &lanes);
                (short, Form::Wide([low, high]), failed)
            }
            _ => {
                let limit = power_of_ten(LONG_SUM_DIGITS.into()).map(|word| builder.constant(word));
                let [a, b, c, d, failed] = builder.apply(row!(total_of_eight), &[&lanes[..], &limit].concat());
                (DataType::Decimal256(LONG_SUM_DIGITS, scale), Form::Quad([a, b, c, d]), failed)
            }
        };
        let failed = builder.and(failed, valid);
        builder.check(failed, Check::new(Error::Invalid, format!("overflow in '{function}'")));
        vec![Vector { data_type, form, valid }]
    })?;
    Ok(totals.remove(0))
}

type Limbs<M, Upper> = (V<M, u32>, V<M, Upper>);

#[inline(always)]
fn two_limbs<M: Machine>(digits: V<M, i64>) -> Limbs<M, i32> {
    (digits.cast(), (digits >> 32).cast())
}

#[inline(always)]
fn four_limbs<M: Machine>(Wide { low, high }: Wide<M>) -> (Limbs<M, u32>, Limbs<M, i32>) {
    ((low.cast(), (low >> 32).cast()), two_limbs(high.cast()))
}

#[inline(always)]
fn total_of_two<M: Machine>(low: V<M, u64>, high: V<M, i64>) -> Wide<M> {
    Wide::from_u64(low) + Wide { low: (high << 32).cast(), high: (high >> 32).cast() }
}

/// The total, and whether it has too many digits.
#[inline(always)]
fn total_of_four<M: Machine>(a: V<M, u64>, b: V<M, u64>, c: V<M, u64>, d: V<M, i64>) -> (Wide<M>, V<M, bool>) {
    let lower = Wide::from_u64(a) + Wide { low: b << 32, high: b >> 32 };
    let upper = total_of_two(c, d) + Wide::from_u64(lower.high);
    let total = Wide { low: lower.low, high: upper.low };
    (total, !upper.fits_i64() | !total.abs().unsigned_lt(Wide::lit(10i128.pow(SUM_DIGITS.into()))))
}

type Words<M, Last> = (V<M, u64>, V<M, u64>, V<M, u64>, V<M, Last>);

/// The total, and whether its magnitude reaches `limit`.
#[inline(always)]
fn total_of_eight<M: Machine>(
    lower: Words<M, u64>,
    upper: Words<M, i64>,
    limit: Long<M, 4>,
) -> (Long<M, 4>, V<M, bool>) {
    let odd = Long([lower.1, lower.3, upper.1, upper.3.cast(), (upper.3 >> 63).cast()]);
    let total = Long([lower.0, lower.2, upper.0, upper.2, V::lit(0)]) + odd.shifted_left(V::lit(32));
    (total.resized(), !total.abs().lt(limit.resized()))
}

/// The type of the results, for values that are computed on as they are.
pub fn result_type(call: Grouped, accumulation: Accumulation, values: &DataType) -> Result<DataType> {
    use DataType as D;
    let is_number = values.is_integer() || values.is_floating();
    match (accumulation, values) {
        (Accumulation::Mean, _) if is_number || values.is_decimal() => Ok(D::Float64),
        _ if is_number => Ok(values.clone()),
        (Accumulation::Sum | Accumulation::Min | Accumulation::Max, D::Duration(_))
        | (
            Accumulation::Min | Accumulation::Max,
            D::Date32 | D::Date64 | D::Time32(_) | D::Time64(_) | D::Timestamp(..),
        ) => Ok(values.clone()),
        _ => Err(call.no_kernel()),
    }
}

/// The values of a dictionary or run-end encoded column. Any other is as it was.
pub fn decoded(column: &Column) -> Result<Column> {
    if column.dictionary().is_none() {
        return Ok(column.clone());
    }
    let mut values = Projection::apply(&(), from_ref(column), column.len(), |(), builder| {
        vec![builder.decoded(Source::Input(0), None)]
    })?;
    Ok(values.remove(0))
}

/// A column as another type, which must hold its values.
pub fn cast(column: &Column, to: &DataType) -> Result<Column> {
    if column.data_type() == to {
        return Ok(column.clone());
    }
    let mut scope = Scope::new(Shapes(from_ref(column)).builder(), Rules::Arrow);
    let values = Operand::Rows(scope.builder.decoded(Source::Input(0), None));
    let projection = project(scope, lookup("cast")?, &[values], &Options::default().with("target_type", to.clone()))?;
    Ok(projection.run(from_ref(column), column.len(), column.device())?.remove(0))
}

/// An option's value as another type, which must hold it.
pub fn cast_scalar(scalar: &Scalar, to: &DataType) -> Result<Scalar> {
    if scalar.data_type() == to {
        return Ok(scalar.clone());
    }
    let (scope, options) =
        (Scope::new(Builder::new([]), Rules::Arrow), Options::default().with("target_type", to.clone()));
    let projection = project(scope, lookup("cast")?, &[Operand::Literal(scalar.clone())], &options)?;
    Scalar::from_column(&projection.run(&[], 1, Device::Cpu)?[0])
}

/// The operator that stores the result of one row-wise call.
pub fn project(mut scope: Scope, function: &Function, arguments: &[Operand], options: &Options) -> Result<Projection> {
    let (result, effects) = function.lower(&mut scope, arguments, options)?;
    effects.failures.into_iter().for_each(|(failed, check)| scope.builder.check(failed, check));
    Ok(Projection::new(scope.builder, vec![result]))
}
