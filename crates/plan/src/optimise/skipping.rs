//! Turns the filter of a scan into a test of statistics, by which the scan skips rows.

use twinarrow_column::Column;
use twinarrow_functions::{OptionValue, Scalar};

use crate::catalog::{Catalog, decoded};
use crate::expr::Fold;
use crate::logical::{Id, Node, Op};
use crate::scan::{Fact, Skipping};
use crate::{Expr, Scan, Source, recurse};

/// The most values of a set that are each compared with the bounds.
const SET_VALUES: usize = 64;

pub(super) fn use_statistics(node: &mut Node, catalog: &Catalog) {
    if let (Op::Filter(predicates), [input]) = (&node.op, &mut node.inputs[..])
        && let Op::Scan { source: Source::Files(scan), columns, skipping } = &mut input.op
    {
        // A predicate that can fail must see all the rows that those before it pass.
        let usable = predicates.iter().take_while(|predicate| !catalog.can_fail(predicate));
        *skipping = skipping_by(usable, scan, columns, catalog);
    }
    recurse(|| node.inputs.iter_mut().for_each(|input| use_statistics(input, catalog)));
}

/// What skips the rows of a scan of `columns` that these predicates would drop, if its statistics can show any.
pub(crate) fn skipping_by<'a>(
    predicates: impl IntoIterator<Item = &'a Expr>,
    scan: &Scan,
    columns: &[(Id, usize)],
    catalog: &Catalog,
) -> Option<Skipping> {
    let tester = Tester { scan, columns, catalog };
    let tests = predicates.into_iter().filter_map(|predicate| tester.outcomes(predicate).if_true);
    tests.reduce(|all, one| all & one).map(Skipping::new)
}

/// What holds of a zone's facts if a predicate is true for some row of it, and if it is false for some.
#[derive(Clone, Default)]
struct Outcomes {
    if_true: Option<Expr>,
    if_false: Option<Expr>,
}

impl Outcomes {
    fn inverted(self) -> Self {
        Self { if_true: self.if_false, if_false: self.if_true }
    }

    fn and(self, other: Self) -> Self {
        Self {
            if_true: self.if_true.into_iter().chain(other.if_true).reduce(|one, other| one & other),
            if_false: self.if_false.zip(other.if_false).map(|(one, other)| one | other),
        }
    }
}

struct Tester<'a> {
    scan: &'a Scan,
    columns: &'a [(Id, usize)],
    catalog: &'a Catalog,
}

impl Tester<'_> {
    fn outcomes(&self, predicate: &Expr) -> Outcomes {
        let mut fold = Fold::down_to(|expr| !["and_kleene", "or_kleene", "invert"].iter().any(|name| expr.calls(name)));
        fold.run(predicate, |expr, of: Vec<Outcomes>| match &of[..] {
            [only] => only.clone().inverted(),
            [one, other] if expr.calls("and_kleene") => one.clone().and(other.clone()),
            [one, other] => one.clone().inverted().and(other.clone().inverted()).inverted(),
            _ => self.of_term(expr).unwrap_or_default(),
        })
    }

    fn of_term(&self, term: &Expr) -> Option<Outcomes> {
        let Some((function, options)) = term.function() else {
            let is_flag = *decoded(&self.catalog.type_of(term).ok()?) == arrow_schema::DataType::Boolean;
            return self.compared(term, "equal", &Expr::typed(true)).filter(|_| is_flag);
        };
        match (function.name, term.arguments()) {
            ("is_null", [value]) if options.get("nan_is_null").is_none_or(|set| *set == OptionValue::Bool(false)) => {
                self.null_test(value)
            }
            ("is_valid", [value]) => self.null_test(value).map(Outcomes::inverted),
            ("is_in", [value]) if let Some(OptionValue::Array(set)) = options.get("value_set") => {
                self.in_set(value, &Column::from_arrow(set.0.data_type(), std::slice::from_ref(&set.0)).ok()?)
            }
            (name, [value, constant]) if constant.is_scalar() => self.compared(value, name, constant),
            (name, [constant, value]) if constant.is_scalar() => {
                let mirrored = match name {
                    "less" => "greater",
                    "less_equal" => "greater_equal",
                    "greater" => "less",
                    "greater_equal" => "less_equal",
                    symmetric => symmetric,
                };
                self.compared(value, mirrored, constant)
            }
            _ => None,
        }
    }

    /// The position of the column that `value` is, if that has statistics.
    fn column(&self, value: &Expr) -> Option<usize> {
        let &(_, column) = self.columns.iter().find(|(id, _)| Some(*id) == value.id())?;
        self.scan.has_statistics(column).then_some(column)
    }

    fn null_test(&self, value: &Expr) -> Option<Outcomes> {
        let column = self.column(value)?;
        Some(Outcomes { if_true: Some(Fact::HasNulls.of(column)), if_false: Some(Fact::HasValues.of(column)) })
    }

    fn compared(&self, value: &Expr, name: &str, constant: &Expr) -> Option<Outcomes> {
        let column = self.column(value)?;
        let (low, high, constant) = (|| Fact::Low.of(column), || Fact::High.of(column), || constant.clone());
        // A false outcome negates `all_pass`. The opposite comparison would be wrong for a constant that is NaN.
        let (some_pass, all_pass) = match name {
            "less" => (low().lt(constant()), high().lt(constant())),
            "less_equal" => (low().le(constant()), high().le(constant())),
            "greater" => (high().gt(constant()), low().gt(constant())),
            "greater_equal" => (high().ge(constant()), low().ge(constant())),
            "equal" => (low().le(constant()) & high().ge(constant()), low().eq(constant()) & high().eq(constant())),
            "not_equal" => return self.compared(value, "equal", &constant()).map(Outcomes::inverted),
            _ => return None,
        };
        if self.catalog.can_fail(&value.clone().le(constant())) {
            return None;
        }
        // Bounds leave NaN out, and every comparison with it is false.
        let (has_values, may_be_nan) = (|| Fact::HasValues.of(column), !self.catalog.has_exact_equality(value));
        let if_false = if may_be_nan { has_values() } else { has_values() & !all_pass };
        Some(Outcomes { if_true: Some(has_values() & some_pass), if_false: Some(if_false) })
    }

    fn in_set(&self, value: &Expr, set: &Column) -> Option<Outcomes> {
        let data_type = self.catalog.type_of(value).ok()?;
        // Only here does being in a set mean being equal to one of its values.
        let is_alike = match (decoded(&data_type), set.data_type()) {
            (own, _) if own.is_floating() => false,
            (own, of_set) => {
                own == of_set || own.is_integer() && of_set.is_integer() || own.is_string() && of_set.is_string()
            }
        };
        if !is_alike || set.len() > SET_VALUES {
            return None;
        }
        let test = |row| match Scalar::from_column(&set.slice(row, 1)).ok()? {
            null if null.value().is_none() => self.null_test(value)?.if_true,
            member => self.compared(value, "equal", &Expr::typed(member))?.if_true,
        };
        let tests = (0..set.len()).map(test).collect::<Option<Vec<_>>>()?;
        Some(Outcomes { if_true: tests.into_iter().reduce(|any, one| any | one), if_false: None })
    }
}
