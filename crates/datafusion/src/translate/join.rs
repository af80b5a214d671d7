//! Hash, nested loop and cross joins.

use datafusion::common::{JoinSide, JoinType, NullEquality};
use datafusion::physical_expr::PhysicalExprRef;
use datafusion::physical_plan::Distribution;
use datafusion::physical_plan::joins::utils::{ColumnIndex, JoinFilter};
use datafusion::physical_plan::joins::{CrossJoinExec, HashJoinExec, NestedLoopJoinExec};
use twinarrow::{Expr, JoinKind, JoinOptions, LazyFrame, col, len};

use super::expr::Row;
use super::{Names, Relation, is_same_type, unknown};
use crate::rule::can_share_left;
use crate::{Plan, Result, Scope};

/// What DataFusion's joins have in common.
#[derive(Default)]
struct Join<'a> {
    on: &'a [(PhysicalExprRef, PhysicalExprRef)],
    filter: Option<&'a JoinFilter>,
    projection: Option<&'a [usize]>,
    nulls_equal: bool,
    /// Whether it is the anti join of `NOT IN`.
    is_null_aware: bool,
}

pub fn join(node: &Plan, left: Relation, right: Relation, scope: Scope, names: &Names) -> Result<Relation> {
    let (kind, join) = describe(node)?;
    let requirements = node.input_distribution_requirements();
    let shares_left = matches!(requirements.child_distribution(0), Some(Distribution::SinglePartition));
    if scope == Scope::Partition && (join.is_null_aware || shares_left && !can_share_left(kind)) {
        return unknown("a join whose partitions depend on each other");
    }
    let schemas = [0, 1].map(|side| node.children()[side].schema());
    let rows = [left.row(&schemas[0], names), right.row(&schemas[1], names)];
    let pair =
        |(a, b): &(PhysicalExprRef, PhysicalExprRef)| match is_same_type(&rows[0].type_of(a)?, &rows[1].type_of(b)?) {
            true => Ok((rows[0].key(a)?, rows[1].key(b)?)),
            false => unknown("keys of two types"),
        };
    let mut on = join.on.iter().map(pair).collect::<Result<Vec<_>>>()?;
    let predicate = join.filter.map(|filter| predicate(filter, rows)).transpose()?;
    let (mut first, mut second) = (left, right);
    if matches!(kind, JoinType::RightSemi | JoinType::RightAnti) {
        (first, second) = (second, first);
        on = on.into_iter().map(|(a, b)| (b, a)).collect();
    }
    let kind = match kind {
        JoinType::Inner => JoinKind::Inner,
        JoinType::Left => JoinKind::Left,
        JoinType::Right => JoinKind::Right,
        JoinType::Full => JoinKind::Full,
        JoinType::LeftSemi | JoinType::RightSemi => JoinKind::Semi,
        JoinType::LeftAnti | JoinType::RightAnti => JoinKind::Anti,
        JoinType::LeftMark | JoinType::RightMark => return unknown(kind),
    };
    match (join.is_null_aware, &on[..], &predicate) {
        (false, ..) => {}
        (true, [(value, member)], None) => first.frame = decided(first.frame, value, &second.frame, member, names),
        _ => return unknown("this NOT IN"),
    }
    if !matches!(kind, JoinKind::Semi | JoinKind::Anti) {
        first.columns.extend(second.columns);
    }
    let options = JoinOptions {
        predicate,
        nulls_equal: join.nulls_equal,
        coalesce: Some(false),
        ..JoinOptions::pairing(kind, on)
    };
    Ok(Relation { frame: first.frame.join(second.frame, options), ..first }.pick(join.projection))
}

fn describe(node: &Plan) -> Result<(JoinType, Join<'_>)> {
    if let Some(join) = node.downcast_ref::<HashJoinExec>() {
        let (on, filter, projection) = (join.on(), join.filter(), join.projection.as_deref());
        let nulls_equal = join.null_equality == NullEquality::NullEqualsNull;
        Ok((join.join_type, Join { on, filter, projection, nulls_equal, is_null_aware: join.null_aware }))
    } else if let Some(join) = node.downcast_ref::<NestedLoopJoinExec>() {
        let (filter, projection) = (join.filter(), join.projection().as_deref());
        Ok((*join.join_type(), Join { filter, projection, ..Join::default() }))
    } else if node.is::<CrossJoinExec>() {
        Ok((JoinType::Inner, Join::default()))
    } else {
        unknown(node.name())
    }
}

fn predicate(filter: &JoinFilter, [left, right]: [Row; 2]) -> Result<Expr> {
    let column = |&ColumnIndex { index, side }| match side {
        JoinSide::Left => Ok(left.columns[index].clone()),
        JoinSide::Right => Ok(right.columns[index].clone()),
        JoinSide::None => unknown("a filter of a join's mark"),
    };
    let columns = filter.column_indices().iter().map(column).collect::<Result<Vec<_>>>()?;
    Row { columns: &columns, schema: filter.schema(), ..left }.condition(filter.expression())
}

/// The rows for which `value NOT IN (member of set)` is not null: all if the set is empty, and none if it holds a null.
fn decided(rows: LazyFrame, value: &Expr, set: &LazyFrame, member: &Expr, names: &Names) -> LazyFrame {
    let members = Relation::of_values(set.clone(), [member.clone()], names);
    let [all, nulls] = [names.fresh(), names.fresh()];
    let counts =
        members.frame.select([len().alias(all.clone()), members.columns[0].clone().null_count().alias(nulls.clone())]);
    let predicate = Some(col(all).eq(0) | (col(nulls).eq(0) & value.clone().is_not_null()));
    rows.join(counts, JoinOptions { predicate, ..JoinOptions::new(JoinKind::Semi, []) })
}
