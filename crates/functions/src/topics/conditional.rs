//! Functions that choose among their arguments. An argument fails only on the rows that take it.

use arrow_schema::{DataType, FieldRef};
use twinarrow_column::Column;
use twinarrow_device::{Error, Result};
use twinarrow_kernels::{Builder, Lane, Vector};

use super::comparison::holds;
use super::nulls::nans;
use crate::call::Call;
use crate::decimal::Layout;
use crate::function::Request;
use crate::labels::Described;
use crate::nested::{decoded, stored_type};
use crate::number::comparison::{Relation, relate};
use crate::promotion::{common_number, common_text, peers};
use crate::temporal::{self, Clock};
use crate::types::is_text;
use crate::{Datum, Function, Operand, OptionField, OptionsClass, Rules, TypeName};

static ELEMENT_WISE_OPTIONS: OptionsClass = OptionsClass {
    name: "ElementWiseAggregateOptions",
    positional: 0,
    fields: &[OptionField::flag("skip_nulls", true, "Whether nulls are ignored. If not, one makes the result null.")],
};

pub(super) static FUNCTIONS: &[Function] = &[
    Function::rows(
        "if_else",
        &["cond", "left", "right"],
        "Choose left where cond is true, right where it is false, and null where it is null.",
        |call| keeping_dictionary(call, 1, if_else),
    )
    .seeing_nulls()
    .undecoded()
    .with_labels(shared_label::<1>),
    Function::rows(
        "case_when",
        &["cond", "*cases"],
        "Choose the case of the first true field of cond, or else one more case, or else null.",
        |call| keeping_dictionary(call, 1, case_when),
    )
    .seeing_nulls()
    .undecoded()
    .with_labels(shared_label::<1>),
    Function::rows("choose", &["indices", "*values"], "Choose the argument that each index counts to.", choose)
        .seeing_nulls()
        .with_labels(shared_label::<1>),
    Function::rows("coalesce", &["*values"], "Choose the first argument that is not null.", |call| {
        keeping_dictionary(call, 0, coalesce)
    })
    .seeing_nulls()
    .undecoded()
    .with_labels(shared_label::<0>),
    Function::rows("fill_null", &["values", "fill_value"], "Replace nulls, keeping the type.", fill_null)
        .seeing_nulls()
        .undecoded()
        .with_labels(|call| call.arguments.first().cloned()),
    Function::rows("min_element_wise", &["*args"], "Choose the least argument. Any number beats a NaN.", |call| {
        extreme(call, [1, 0])
    })
    .with_options(&ELEMENT_WISE_OPTIONS)
    .with_special(of_no_arguments)
    .seeing_nulls(),
    Function::rows("max_element_wise", &["*args"], "Choose the greatest argument. Any number beats a NaN.", |call| {
        extreme(call, [0, 1])
    })
    .with_options(&ELEMENT_WISE_OPTIONS)
    .with_special(of_no_arguments)
    .seeing_nulls(),
];

/// The values from `first` on keep a label that they share.
fn shared_label<const FIRST: usize>(call: Described) -> Option<FieldRef> {
    let (first, others) = call.arguments.get(FIRST..)?.split_first()?;
    let is_same = |other: &FieldRef| {
        (other.metadata(), other.data_type(), other.dict_is_ordered())
            == (first.metadata(), first.data_type(), first.dict_is_ordered())
    };
    others.iter().all(is_same).then(|| first.clone())
}

fn of_no_arguments(request: Request) -> Result<Option<Datum>> {
    request.arguments.is_empty().then(|| Column::from_arrow(&DataType::Null, &[]).map(Datum::Column)).transpose()
}

/// Runs `body` on decoded arguments. Its result is encoded again if those from `first` on have one dictionary type.
fn keeping_dictionary(
    call: &mut Call,
    first: usize,
    body: fn(&mut Call, &[Operand]) -> Result<Vector>,
) -> Result<Vector> {
    let arguments: Vec<Operand> = call.all_arguments().iter().map(|argument| decoded(call.builder, argument)).collect();
    let result = body(call, &arguments)?;
    let mut types = call.all_arguments()[first..].iter().map(stored_type).filter(|data_type| !data_type.is_null());
    let shared = types.next().filter(|&shared| types.all(|other| other == shared));
    Ok(encoded(result, shared))
}

/// `values` to be stored as `data_type`, if that is a dictionary of their type.
fn encoded(values: Vector, data_type: Option<&DataType>) -> Vector {
    match data_type {
        Some(coded @ DataType::Dictionary(_, own)) if **own == values.data_type => {
            Vector { data_type: coded.clone(), ..values }
        }
        _ => values,
    }
}

fn if_else(call: &mut Call, arguments: &[Operand]) -> Result<Vector> {
    if !matches!(arguments[0].data_type(), DataType::Boolean | DataType::Null) {
        return Err(call.no_kernel());
    }
    let Vector { form, valid: known, .. } = call.cast(&arguments[0], &DataType::Boolean)?;
    let taken = [call.builder.and(known, form.lanes()[0]), call.builder.and_not(known, form.lanes()[0])];
    let chosen = branch(call, &arguments[1..], &taken)?;
    // The same validity, in a form that folds away where nothing is null.
    let valid = call.builder.select(taken[0], arguments[1].valid(), arguments[2].valid());
    Ok(Vector { valid: call.builder.and(known, valid), ..chosen })
}

fn case_when(call: &mut Call, arguments: &[Operand]) -> Result<Vector> {
    let (conditions, cases) = (&arguments[0], arguments.len() - 1);
    let data_type = conditions.data_type();
    let count = match data_type {
        DataType::Struct(fields) if fields.iter().all(|field| *field.data_type() == DataType::Boolean) => fields.len(),
        _ => return Err(Error::Type(format!("case_when takes a struct of booleans, not {}", TypeName(data_type)))),
    };
    if cases != count && cases != count + 1 {
        let wanted = "case_when takes a case for each condition and at most one more";
        return Err(Error::Invalid(format!("{wanted}, not {cases} for {count}")));
    }
    let Vector { form, valid: mut open, .. } = call.vector(conditions)?;
    let null = call.builder.not(open);
    call.fail(null, "cond struct must not be null");
    let mut taken = Vec::new();
    for condition in call.builder.fields(form).to_vec() {
        let is_true = call.builder.and(condition.form.lanes()[0], condition.valid);
        taken.push(call.builder.and(open, is_true));
        open = call.builder.and_not(open, is_true);
    }
    taken.push(open);
    branch(call, &arguments[1..], &taken[..cases])
}

fn choose(call: &mut Call) -> Result<Vector> {
    let [indices] = call.arguments();
    let index = call.only_where(indices.valid(), |call| call.lane(&indices, &DataType::Int64))?;
    let mut taken = Vec::new();
    let mut stray = indices.valid();
    for position in 1..call.all_arguments().len() {
        let position = call.builder.constant(position as i64 - 1);
        let equal = relate(call.builder, Relation::Equal, index, position);
        taken.push(call.builder.and(equal, indices.valid()));
        stray = call.builder.and_not(stray, equal);
    }
    call.fail_with(Error::Index, stray, "index out of range");
    branch(call, &call.all_arguments()[1..], &taken)
}

fn coalesce(call: &mut Call, arguments: &[Operand]) -> Result<Vector> {
    let (values, data_type) = unify(call, arguments)?;
    first_valid(call, &values, &data_type)
}

fn fill_null(call: &mut Call) -> Result<Vector> {
    let arguments = peers(call.arguments().map(|argument| decoded(call.builder, &argument)));
    let [data_type, fill_type] = arguments.each_ref().map(Operand::data_type);
    if call.rules == Rules::Arrow && is_text(fill_type) && !is_text(data_type) && !data_type.is_null() {
        let (values, fill) = (TypeName(data_type), TypeName(fill_type));
        return Err(Error::Invalid(format!("Could not convert a {fill} to {values} in 'fill_null'")));
    }
    let filled = first_valid(call, &arguments, data_type)?;
    Ok(encoded(filled, Some(stored_type(&call.all_arguments()[0]))))
}

/// Chooses among the arguments after the first, given the rows that take each. Rows that take none are null.
fn branch(call: &mut Call, values: &[Operand], taken: &[Lane]) -> Result<Vector> {
    let (values, data_type) = unify(call, values)?;
    call.effects.uses[1..].copy_from_slice(taken);
    merge(call, &values, taken, &data_type)
}

fn first_valid(call: &mut Call, values: &[Operand], data_type: &DataType) -> Result<Vector> {
    let (mut taken, mut open) = (Vec::new(), Lane::TRUE);
    for (value, used) in values.iter().zip(&mut call.effects.uses) {
        *used = open;
        taken.push(call.builder.and(open, value.valid()));
        open = call.builder.and_not(open, value.valid());
    }
    let always_filled = values.iter().any(|value| value.valid() == Lane::TRUE);
    let merged = merge(call, values, &taken, data_type)?;
    Ok(if always_filled { Vector { valid: Lane::TRUE, ..merged } } else { merged })
}

/// Each value as `data_type` on the rows that take it. No row may take two.
fn merge(call: &mut Call, values: &[Operand], taken: &[Lane], data_type: &DataType) -> Result<Vector> {
    let (mut merged, mut valid) = (None, Lane::FALSE);
    for (value, &rows) in values.iter().zip(taken).rev() {
        let present = call.builder.and(rows, value.valid());
        let value = call.only_where(present, |call| call.cast(value, data_type))?;
        valid = call.builder.or(valid, present);
        merged = Some(match merged {
            Some(later) => select(call.builder, rows, &value, &later),
            None => value,
        });
    }
    Ok(Vector { valid, ..merged.expect("there is a value") })
}

fn select(builder: &mut Builder, condition: Lane, then: &Vector, otherwise: &Vector) -> Vector {
    let form = builder.select_form(condition, then.form, otherwise.form);
    Vector { form, valid: builder.select(condition, then.valid, otherwise.valid), ..then.clone() }
}

/// The first argument that no other beats. With the best so far and the next in this `order`, the next wins if the
/// first of the two is the lesser.
fn extreme(call: &mut Call, order: [usize; 2]) -> Result<Vector> {
    if !call.settings.flag("skip_nulls") {
        call.skip_nulls();
    }
    let (values, data_type) = unify(call, call.all_arguments())?;
    let convert =
        |call: &mut Call, value: &Operand| call.only_where(value.valid(), |call| call.cast(value, &data_type));
    let mut best = convert(call, &values[0])?;
    for value in &values[1..] {
        let next = convert(call, value)?;
        let rivals = [&best, &next].map(|vector| Operand::Rows(vector.clone()));
        let (better, best_is_nan) = (holds(call, Relation::Less, rivals.clone(), order)?, nans(call, &rivals[0])?);
        let builder = &mut *call.builder;
        let beaten = builder.or(better, best_is_nan);
        let stays = builder.and_not(best.valid, beaten);
        let (wins, valid) = (builder.and_not(next.valid, stays), builder.or(best.valid, next.valid));
        best = Vector { valid, ..select(builder, wins, &next, &best) };
    }
    Ok(best)
}

/// Values once weak literals and untyped nulls have taken their types from the others, and a type that holds them all.
fn unify(call: &Call, values: &[Operand]) -> Result<(Vec<Operand>, DataType)> {
    let firmness = |value: &&Operand| (value.data_type().is_null(), matches!(value, Operand::Weak(_)));
    let anchor = values.iter().min_by_key(firmness).expect("there is a value");
    let values: Vec<Operand> = values.iter().map(|value| peers([value.clone(), anchor.clone()])[0].clone()).collect();
    let widen = |so_far: DataType, value: &Operand| common_type(call, &so_far, value.data_type());
    let data_type = values.iter().try_fold(values[0].data_type().clone(), widen)?;
    Ok((values, data_type))
}

/// The type that holds the values of both branches.
fn common_type(call: &Call, x: &DataType, y: &DataType) -> Result<DataType> {
    if x == y {
        Ok(x.clone())
    } else if let Some(data_type) = common_number(x, y).or_else(|| common_text(x, y)) {
        Ok(data_type)
    } else if let Some([x, y]) = Layout::of_both(x, y) {
        x.union(y).widened(call.rules).data_type(call.rules)
    } else if let Some(clocks) = Clock::of_both(x, y) {
        temporal::common_type(x, y, clocks)
    } else {
        Err(call.no_kernel())
    }
}
