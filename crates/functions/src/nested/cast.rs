//! Casts among nested types, and to dictionaries and fixed-size binary.

use arrow_schema::{DataType, Field, Fields};
use twinarrow_device::{Error, Result};
use twinarrow_kernels::{Check, Form, Lane, Vector};

use super::{Marks, Opened, item_field};
use crate::call::Call;
use crate::number::comparison::differ;
use crate::topics::cast::{self, Allow};
use crate::types::is_text;
use crate::{Operand, Scalar, TypeName};

/// Whether a cast between two types is one for [`convert`].
pub(crate) fn covers(from: &DataType, to: &DataType) -> bool {
    let is_special =
        |side: &DataType| side.is_nested() || matches!(side, DataType::Dictionary(..) | DataType::FixedSizeBinary(_));
    if from.is_null() { matches!(to, DataType::Dictionary(..)) } else { is_special(from) || is_special(to) }
}

/// An operand as another type. A row fails if any value inside it does.
pub(crate) fn convert(call: &mut Call, operand: &Operand, to: &DataType, allow: Allow) -> Result<Vector> {
    let vector = call.vector(operand)?;
    let mut caster = Caster { allow, failures: Vec::new() };
    let converted = caster.value(call, vector, to)?;
    for (marked, check) in caster.failures {
        let [_, failed] = Marks::new(call.builder, marked).count(call.builder);
        call.effects.failures.push((failed, check));
    }
    Ok(converted)
}

struct Caster {
    allow: Allow,
    /// The items that fail, [marked](Opened::marked) in lists as deep as they lie.
    failures: Vec<(Vector, Check)>,
}

impl Caster {
    fn value(&mut self, call: &mut Call, vector: Vector, to: &DataType) -> Result<Vector> {
        if vector.data_type == *to {
            return Ok(vector);
        }
        let vector = call.builder.decode(vector);
        let form = call.only_where(vector.valid, |call| self.form(call, &vector, to))?;
        Ok(Vector { data_type: to.clone(), form, valid: vector.valid })
    }

    fn form(&mut self, call: &mut Call, vector: &Vector, to: &DataType) -> Result<Form> {
        use DataType as D;
        match (&vector.data_type, to) {
            (from, _) if from == to => Ok(vector.form),
            // Its rows are encoded when they are stored.
            (_, D::Dictionary(_, values)) => self.form(call, vector, values),
            (D::Struct(from), D::Struct(to)) => self.fields(call, vector.form, from, to),
            (D::Map(..), _) if let Some((entry_type, targets)) = entries_in(to) => {
                self.items(call, vector, to, |caster, call, entry| {
                    // The key and the value go by position.
                    let form = caster.fields(call, entry.form, targets, targets)?;
                    Ok(Vector { data_type: entry_type.clone(), form, ..entry })
                })
            }
            (from, _) if let (Some(_), Some(item)) = (item_field(from), item_field(to)) => {
                self.items(call, vector, to, |caster, call, value| caster.field(call, value, item))
            }
            (D::FixedSizeBinary(_), _) if is_text(to) || matches!(to, D::FixedSizeBinary(_)) => {
                self.form(call, &Vector { data_type: D::Binary, ..vector.clone() }, to)
            }
            (from, &D::FixedSizeBinary(width)) if is_text(from) => {
                require_len(call, vector.form.lanes()[1], width, "widths must match");
                Ok(vector.form)
            }
            (from, _) if covers(from, to) => Err(unsupported(from, to)),
            _ => Ok(cast::convert(call, &Operand::Rows(vector.clone()), to, self.allow)?.form),
        }
    }

    fn field(&mut self, call: &mut Call, value: Vector, to: &Field) -> Result<Vector> {
        if !to.is_nullable() {
            let null = call.builder.not(value.valid);
            call.fail(null, format_args!("field '{}' is not nullable but has a null", to.name()));
        }
        self.value(call, value, to.data_type())
    }

    /// Fields go by name, and repeated names in order. A missing one is null.
    fn fields(&mut self, call: &mut Call, form: Form, from: &Fields, to: &Fields) -> Result<Form> {
        let mut unused: Vec<_> = from.iter().zip(call.builder.fields(form).to_vec()).collect();
        let mut fields = Vec::new();
        for target in to {
            let value = match unused.iter().position(|(field, _)| field.name() == target.name()) {
                Some(index) => unused.remove(index).1,
                None if target.is_nullable() => call.vector(&Operand::Literal(Scalar::null(DataType::Null)))?,
                None => {
                    let name = target.name();
                    return Err(Error::Type(format!("struct fields don't match: there is no '{name}' to cast")));
                }
            };
            fields.push(self.field(call, value, target)?);
        }
        Ok(call.builder.structure(fields))
    }

    fn items(
        &mut self,
        call: &mut Call,
        list: &Vector,
        to: &DataType,
        convert: impl FnOnce(&mut Self, &mut Call, Vector) -> Result<Vector>,
    ) -> Result<Form> {
        if let DataType::FixedSizeList(_, size) = *to {
            if matches!(list.data_type, DataType::FixedSizeList(_, own) if own != size) {
                let (from, to) = (TypeName(&list.data_type), TypeName(to));
                return Err(Error::Type(format!("Size of FixedSizeList is not the same. Cannot cast {from} to {to}")));
            }
            require_len(call, list.form.lanes()[0], size, "lists must all have the expected size");
        }
        let list = Opened::new(call.builder, list);
        let (own, deeper) = (call.effects.failures.len(), self.failures.len());
        let item = convert(self, call, list.item.clone())?;
        for (marked, _) in &mut self.failures[deeper..] {
            *marked = list.with(call.builder, marked.clone());
        }
        for (failed, check) in call.effects.failures.split_off(own) {
            self.failures.push((list.marked(call.builder, failed), check));
        }
        Ok(call.builder.list(list.len, list.position, item))
    }
}

/// The struct of a key and a value that a map or a list holds, and its fields.
fn entries_in(data_type: &DataType) -> Option<(&DataType, &Fields)> {
    let entries = if let DataType::Map(entries, _) = data_type { entries } else { item_field(data_type)? };
    match entries.data_type() {
        entry @ DataType::Struct(fields) if fields.len() == 2 => Some((entry, fields)),
        _ => None,
    }
}

fn require_len(call: &mut Call, len: Lane, expected: i32, cause: &str) {
    let expected = call.builder.literal(expected as u64);
    let wrong = differ(call.builder, len, expected);
    call.fail(wrong, cause);
}

fn unsupported(from: &DataType, to: &DataType) -> Error {
    Error::NotImplemented(format!("Unsupported cast from {} to {}", TypeName(from), TypeName(to)))
}
