//! Expressions of one row.

use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::datatypes::{DataType, Schema};
use datafusion::common::ScalarValue;
use datafusion::common::tree_node::TreeNode;
use datafusion::logical_expr::Operator;
use datafusion::physical_expr::expressions::{
    BinaryExpr, CaseExpr, CastExpr, Column, InListExpr, IsNotNullExpr, IsNullExpr, LikeExpr, Literal, NegativeExpr,
    NotExpr, TryCastExpr,
};
use datafusion::physical_expr::scalar_subquery::ScalarSubqueryExpr;
use datafusion::physical_expr::{PhysicalExprRef, PhysicalSortExpr, ScalarFunctionExpr};
use twinarrow::{Expr, Options, SortKey, when};

use super::{call, call_with, cast, decimal, float, is_same_type, unknown};
use crate::Result;

/// The columns that expressions read.
#[derive(Clone, Copy)]
pub struct Row<'a> {
    pub columns: &'a [Expr],
    pub schema: &'a Schema,
    pub is_trial: bool,
}

impl Row<'_> {
    /// A result. A column of any type can be one, since its values are only moved.
    pub fn moved(self, expr: &PhysicalExprRef) -> Result<Expr> {
        match expr.downcast_ref::<Column>() {
            Some(column) => Ok(self.columns[column.index()].clone()),
            None => self.value(expr),
        }
    }

    /// An operand.
    pub fn value(self, expr: &PhysicalExprRef) -> Result<Expr> {
        let data_type = self.type_of(expr)?;
        if !is_plain(&data_type) {
            unknown(format_args!("values of type {data_type}"))
        } else if expr.is::<Column>() {
            self.moved(expr)
        } else if let Some(value) = constant(expr) {
            scalar(value).map(Expr::typed)
        } else if expr.is::<ScalarSubqueryExpr>() && self.is_trial {
            Ok(null(&data_type))
        } else if expr.is::<ScalarSubqueryExpr>() {
            let value = expr.evaluate(&RecordBatch::new_empty(Schema::empty().into()))?.into_array(1)?;
            Ok(Expr::typed(twinarrow::Literal::from_arrow(&value)?))
        } else if let Some(binary) = expr.downcast_ref::<BinaryExpr>() {
            self.binary(binary, &data_type)
        } else if let Some(case) = expr.downcast_ref::<CaseExpr>() {
            self.case(case, &data_type)
        } else if let Some(cast) = expr.downcast_ref::<CastExpr>().filter(|cast| !cast.cast_options().safe) {
            self.value_as(cast.expr(), &data_type)
        } else if let Some(cast) = expr.downcast_ref::<TryCastExpr>() {
            self.try_cast(cast.expr(), data_type)
        } else if let Some(list) = expr.downcast_ref::<InListExpr>() {
            self.in_list(list)
        } else if let Some(like) = expr.downcast_ref::<LikeExpr>() {
            self.like(like)
        } else if let Some(function) = expr.downcast_ref::<ScalarFunctionExpr>() {
            self.function(function)
        } else if let Some(not) = expr.downcast_ref::<NotExpr>() {
            Ok(!self.value(not.arg())?)
        } else if let Some(negative) = expr.downcast_ref::<NegativeExpr>() {
            call("negate", [self.value(negative.arg())?])
        } else if let Some(test) = expr.downcast_ref::<IsNullExpr>() {
            Ok(self.value(test.arg())?.is_null())
        } else if let Some(test) = expr.downcast_ref::<IsNotNullExpr>() {
            Ok(self.value(test.arg())?.is_not_null())
        } else {
            unknown(expr)
        }
    }

    /// A value of which it only matters whether it is true, in the form that lets a scan skip the most.
    pub fn condition(self, expr: &PhysicalExprRef) -> Result<Expr> {
        match expr.downcast_ref::<InListExpr>() {
            Some(list) if !list.negated() => self.is_listed(list),
            _ => self.value(expr),
        }
    }

    /// What is equal where DataFusion's values are.
    pub fn key(self, expr: &PhysicalExprRef) -> Result<Expr> {
        float::key(self.value(expr)?, &self.type_of(expr)?)
    }

    /// What sorts as DataFusion's values do.
    pub fn ordered(self, expr: &PhysicalExprRef) -> Result<Expr> {
        float::ordered(self.value(expr)?, &self.type_of(expr)?)
    }

    pub fn sort_keys(self, order: &[PhysicalSortExpr]) -> Result<Vec<SortKey>> {
        let key = |PhysicalSortExpr { expr, options }: &PhysicalSortExpr| {
            Ok(SortKey { by: self.ordered(expr)?, descending: options.descending, nulls_last: !options.nulls_first })
        };
        order.iter().map(key).collect()
    }

    pub fn type_of(self, expr: &PhysicalExprRef) -> Result<DataType> {
        Ok(expr.data_type(self.schema)?)
    }

    pub fn value_as(self, expr: &PhysicalExprRef, data_type: &DataType) -> Result<Expr> {
        cast::cast(self.value(expr)?, &self.type_of(expr)?, data_type)
    }

    /// The keys of two values of one type.
    pub fn compared(self, left: &PhysicalExprRef, right: &PhysicalExprRef) -> Result<(Expr, Expr)> {
        match is_same_type(&self.type_of(left)?, &self.type_of(right)?) {
            true => Ok((self.key(left)?, self.key(right)?)),
            false => unknown("a comparison of two types"),
        }
    }

    fn binary(self, binary: &BinaryExpr, data_type: &DataType) -> Result<Expr> {
        let (left, operator, right) = (binary.left(), *binary.op(), binary.right());
        let compare = |relation: fn(Expr, Expr) -> Expr| self.compared(left, right).map(|(a, b)| relation(a, b));
        let is_distinct = |a: Expr, b: Expr| a.clone().ne(b.clone()).fill_null(a.is_null() ^ b.is_null());
        match operator {
            Operator::Eq => compare(Expr::eq),
            Operator::NotEq => compare(Expr::ne),
            Operator::Lt => compare(Expr::lt),
            Operator::LtEq => compare(Expr::le),
            Operator::Gt => compare(Expr::gt),
            Operator::GtEq => compare(Expr::ge),
            Operator::IsDistinctFrom => compare(is_distinct),
            Operator::IsNotDistinctFrom => Ok(!compare(is_distinct)?),
            Operator::And | Operator::Or => {
                let (is_and, first, mut second) = (operator == Operator::And, self.value(left)?, self.value(right)?);
                // DataFusion may skip the second where the first decides, so it must not fail there.
                if right.exists(|part| Ok(self.can_fail(part)))? {
                    second = when(first.clone().eq(!is_and)).then(!is_and).otherwise(second);
                }
                Ok(if is_and { first & second } else { first | second })
            }
            Operator::StringConcat if self.type_of(left)?.is_string() && self.type_of(right)?.is_string() => {
                call("binary_join_element_wise", [self.value(left)?, self.value(right)?, Expr::typed("")])
            }
            // Only by its equality does an expression tell that it checks for overflow.
            _ if *binary != BinaryExpr::new(left.clone(), operator, right.clone()) => unknown(binary),
            _ => self.arithmetic(left, operator, right, data_type),
        }
    }

    fn arithmetic(
        self,
        left: &PhysicalExprRef,
        operator: Operator,
        right: &PhysicalExprRef,
        data_type: &DataType,
    ) -> Result<Expr> {
        let (types, a, b) = ([self.type_of(left)?, self.type_of(right)?], self.value(left)?, self.value(right)?);
        let layouts = [&types[0], &types[1], data_type].map(decimal::layout);
        let is_number = data_type.is_numeric() && types.iter().all(|own| own == data_type);
        let function = match (operator, layouts) {
            (Operator::Divide, [Some(x), Some(y), Some(result)]) => {
                return decimal::quotient(decimal::digits(a, x)?, result.1 - x.1 + y.1, decimal::digits(b, y)?, result);
            }
            _ if !is_number && layouts.contains(&None) => return unknown(format_args!("{operator} of {types:?}")),
            (Operator::Plus, _) => "add",
            (Operator::Minus, _) => "subtract",
            (Operator::Multiply, _) => "multiply",
            (Operator::Divide, _) if data_type.is_integer() => "divide_checked",
            (Operator::Divide, _) => "divide",
            (Operator::Modulo, _) => "remainder",
            (Operator::BitwiseAnd, _) => "bit_wise_and",
            (Operator::BitwiseOr, _) => "bit_wise_or",
            (Operator::BitwiseXor, _) => "bit_wise_xor",
            _ => return unknown(operator),
        };
        let result = call(function, [a, b])?;
        Ok(if data_type.is_decimal() { result.cast(data_type.clone(), true) } else { result })
    }

    fn can_fail(self, expr: &PhysicalExprRef) -> bool {
        let narrows = |cast: &CastExpr| !self.type_of(cast.expr()).is_ok_and(|from| cast.is_bigger_cast(&from));
        expr.downcast_ref()
            .is_some_and(|binary: &BinaryExpr| matches!(binary.op(), Operator::Divide | Operator::Modulo))
            || expr.downcast_ref().is_some_and(narrows)
            || expr.downcast_ref().is_some_and(|function: &ScalarFunctionExpr| function.name() == "abs")
    }

    fn case(self, case: &CaseExpr, data_type: &DataType) -> Result<Expr> {
        let last = case.else_expr().map_or_else(|| Ok(null(data_type)), |value| self.value_as(value, data_type))?;
        case.when_then_expr().iter().try_rfold(last, |otherwise, (test, value)| {
            let holds = match case.expr() {
                // This form compares the bits of floats, where `=` does not.
                Some(subject) if self.type_of(subject)?.is_floating() => return unknown(case),
                Some(subject) => self.compared(subject, test).map(|(a, b)| a.eq(b))?,
                None => self.condition(test)?,
            };
            Ok(when(holds).then(self.value_as(value, data_type)?).otherwise(otherwise))
        })
    }

    fn try_cast(self, value: &PhysicalExprRef, to: DataType) -> Result<Expr> {
        match self.type_of(value)?.is_integer() && to.is_integer() {
            true => call_with("try_cast", [self.value(value)?], Options::default().with("target_type", to)),
            false => unknown("this TRY_CAST"),
        }
    }

    fn in_list(self, list: &InListExpr) -> Result<Expr> {
        let has_null = list.list().iter().filter_map(constant).any(ScalarValue::is_null);
        let unless_listed =
            if has_null { null(&DataType::Boolean) } else { !call("true_unless_null", [self.value(list.expr())?])? };
        let found = self.is_listed(list)? | unless_listed;
        Ok(if list.negated() { !found } else { found })
    }

    /// False where `IN` is null.
    fn is_listed(self, list: &InListExpr) -> Result<Expr> {
        let members: Option<Vec<_>> = list.list().iter().map(|member| constant(member).cloned()).collect();
        let Some(members) = members else { return unknown("a list of other than literals") };
        let (members, data_type) = (ScalarValue::iter_to_array(members)?, self.type_of(list.expr())?);
        if data_type.is_floating() || !is_same_type(members.data_type(), &data_type) {
            return unknown(list);
        }
        let options = Options::default().with("value_set", members).with("skip_nulls", true);
        call_with("is_in", [self.value(list.expr())?], options)
    }

    fn like(self, like: &LikeExpr) -> Result<Expr> {
        match text(like.pattern()) {
            Some(pattern) if !like.case_insensitive() && !pattern.contains('\\') => {
                let matches = self.search("match_like", like.expr(), pattern)?;
                Ok(if like.negated() { !matches } else { matches })
            }
            _ => unknown(like),
        }
    }

    pub fn search(self, function: &str, strings: &PhysicalExprRef, pattern: &str) -> Result<Expr> {
        call_with(function, [self.value(strings)?], Options::default().with("pattern", pattern.as_bytes()))
    }
}

/// Whether the two engines compare, group and compute on values of this type alike.
fn is_plain(data_type: &DataType) -> bool {
    use DataType::{Boolean, Date32, Float32, Float64, Timestamp};
    matches!(data_type, Boolean | Float32 | Float64 | Date32 | Timestamp(..))
        || data_type.is_integer()
        || data_type.is_string()
        || decimal::layout(data_type).is_some()
}

pub fn constant(expr: &PhysicalExprRef) -> Option<&ScalarValue> {
    expr.downcast_ref::<Literal>().map(Literal::value)
}

pub fn text(expr: &PhysicalExprRef) -> Option<&str> {
    constant(expr)?.try_as_str()?
}

pub fn integer(expr: &PhysicalExprRef) -> Option<i64> {
    if let ScalarValue::Int64(value) = constant(expr)? { *value } else { None }
}

pub fn scalar(value: &ScalarValue) -> Result<twinarrow::Literal> {
    Ok(twinarrow::Literal::from_arrow(&value.to_array()?)?)
}

pub fn null(data_type: &DataType) -> Expr {
    Expr::typed(twinarrow::Literal::null(data_type.clone()))
}
