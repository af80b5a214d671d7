//! Functions whose bits look random.

use std::hash::{BuildHasher, RandomState};

use arrow_schema::DataType;
use twinarrow_column::Storage;
use twinarrow_device::{Error, Result};
use twinarrow_ir::{Machine, V};
use twinarrow_kernels::primitives::GOLDEN;
use twinarrow_kernels::{Builder, Lane, Projection, Vector, row};

use crate::call::{Call, plain};
use crate::function::Request;
use crate::hashing::{absorb, digest};
use crate::nested::hash::{NULL, list_word};
use crate::{Datum, Function, Operand, OptionField, OptionKind, OptionValue, OptionsClass, Value};

static RANDOM_OPTIONS: OptionsClass = OptionsClass {
    name: "RandomOptions",
    positional: 0,
    fields: &[OptionField::text(
        "initializer",
        OptionKind::IntOrText,
        "system",
        "The seed, or \"system\" for a new one on each call.",
    )],
};

pub(super) static FUNCTIONS: &[Function] = &[
    Function::rows("hash64", &["*values"], "Hash each row's values, nulls included, to a uint64.", hash64)
        .seeing_nulls(),
    Function::whole("random", &["n"], "Draw n doubles evenly from 0 up to 1.", random).with_options(&RANDOM_OPTIONS),
];

fn hash64(call: &mut Call) -> Result<Vector> {
    Ok(plain(DataType::UInt64, hash_of(call, call.all_arguments())?))
}

fn hash_of(call: &mut Call, values: &[Operand]) -> Result<Lane> {
    let [zero, null] = [0, NULL].map(|word| call.builder.constant(word));
    let mut hash = zero;
    for value in values {
        let word = match value.data_type() {
            DataType::Null => null,
            DataType::Struct(_) => {
                let form = call.vector(value)?.form;
                let fields = call.builder.fields(form).to_vec().into_iter();
                let fields: Vec<_> = fields.map(|field| Operand::Rows(call.builder.decode(field))).collect();
                hash_of(call, &fields)?
            }
            lists if Storage::of(lists)?.is_list() => {
                let lists = call.vector(value)?;
                list_word(call, lists)?
            }
            _ => digest(call, value, zero)?,
        };
        let word = call.builder.select(value.valid(), word, null);
        hash = call.builder.map(row!(absorb), &[hash, word]);
    }
    Ok(hash)
}

fn random(request: Request) -> Result<Datum> {
    let [Datum::Scalar(count) | Datum::Weak(count)] = request.arguments else { return Err(request.no_kernel()) };
    let rows = match count.value() {
        // More would overflow a size in bytes.
        Some(&Value::Integer(rows @ 0..0x100_0000_0000_0000)) if count.data_type().is_integer() => rows as usize,
        _ => return Err(Error::Invalid("n must be a number of rows, in 'random'".into())),
    };
    let seed = match request.settings.value("initializer") {
        OptionValue::Int(seed) => *seed as u64,
        OptionValue::Text(name) if name == "system" => RandomState::new().hash_one(0),
        _ => return Err(Error::Invalid("the initializer of 'random' is an integer or \"system\"".into())),
    };
    let mut builder = Builder::new([]);
    let arguments = [builder.literal(seed), builder.row()];
    let draws = Vector::plain(DataType::Float64, builder.map(row!(draw), &arguments), Lane::TRUE);
    Ok(Datum::Column(Projection::new(builder, vec![draws]).run(&[], rows, request.device)?.remove(0)))
}

/// SplitMix64's output for a row, as a multiple of 2^-53.
#[inline(always)]
fn draw<M: Machine>(seed: V<M, u64>, row: V<M, u64>) -> V<M, f64> {
    (absorb(seed, row * GOLDEN) >> 11).cast::<i64>().cast::<f64>() * (f64::EPSILON / 2.0)
}
