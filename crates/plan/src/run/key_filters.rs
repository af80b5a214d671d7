//! Run-time filters: the keys that a join has built narrow the scan of files that probes them.
//!
//! Their range skips parts and pages. Where they are few, rows with other keys are dropped as soon as they are decoded.

use std::borrow::Cow;

use twinarrow_column::Column;
use twinarrow_device::{Device, Result};
use twinarrow_functions::{Options, Scalar};
use twinarrow_kernels::join::{Index, Need};

use super::Rows;
use crate::catalog::Catalog;
use crate::logical::{Id, Join, Op};
use crate::lower::Lowering;
use crate::optimise::skipping_by;
use crate::pipeline::Step;
use crate::scan::Skipping;
use crate::{Expr, JoinKind, Source};

/// How many times as many values the scan's keys must have as a side has rows, for most of its rows to have no match.
const SPARSENESS: f64 = 8.0;

/// A join that drops the scanned rows that it has no keys for.
pub(crate) struct KeyFilter {
    /// The pipeline that gives its built side.
    pub side: usize,
    /// Pairs of a scanned column and a column of that side.
    pub keys: Vec<(Id, Id)>,
    nulls_equal: bool,
}

/// The joins among `steps` that can narrow the scan of files that those start with.
pub(crate) fn key_filters(steps: &[Step], catalog: &Catalog) -> Vec<KeyFilter> {
    let mut filters = Vec::new();
    let [Step { op: scan @ Op::Scan { source: Source::Files(_), .. }, .. }, later @ ..] = steps else {
        return filters;
    };
    let scanned = scan.defined();
    for Step { op, sides, .. } in later.iter().filter(|_| catalog.is_optimised) {
        match op {
            Op::Join(Join { kind: JoinKind::Right | JoinKind::Full, .. }) => break,
            // What can fail must see all the rows that it would have.
            Op::Filter(predicates) if predicates.iter().any(|predicate| catalog.can_fail(predicate)) => break,
            &Op::Join(Join { kind, ref keys, ref predicates, nulls_equal, .. }) => {
                let keys = Vec::from_iter(keys.iter().copied().filter(|(own, _)| scanned.contains(own)));
                if matches!(kind, JoinKind::Inner | JoinKind::Semi) && !keys.is_empty() {
                    filters.push(KeyFilter { side: sides[0], keys, nulls_equal });
                }
                if predicates.iter().any(|predicate| catalog.can_fail(predicate)) {
                    break;
                }
            }
            Op::Filter(_) | Op::Compute(_) | Op::JoinAsof(_) => {}
            _ => break,
        }
    }
    filters
}

/// The same steps, with a scan that leaves out rows which later joins would drop. `side` gives the rows of a pipeline,
/// and `device` decodes the scan.
pub(super) fn narrowed<'s>(
    steps: &'s [Step],
    side: impl Fn(usize) -> Option<Rows>,
    catalog: &Catalog,
    device: Device,
) -> Result<Cow<'s, [Step]>> {
    let filters = key_filters(steps, catalog);
    if filters.is_empty() {
        return Ok(steps.into());
    }
    let mut steps = steps.to_vec();
    let Op::Scan { source: Source::Files(scan), columns, skipping } = &mut steps[0].op else {
        unreachable!("only files have such filters")
    };
    let (mut ranges, mut quick_tests, mut tests) = (Vec::new(), Vec::new(), Vec::new());
    for (filter, built) in filters.iter().filter_map(|filter| Some((filter, side(filter.side)?))) {
        for &(own, other) in filter.keys.iter().filter(|_| !filter.nulls_equal) {
            let key = catalog.field(own);
            // Bounds leave NaN out, and NaN is a key.
            if catalog.has_exact_equality(&key) && columns.iter().any(|&(id, at)| id == own && scan.has_statistics(at))
            {
                ranges.push(within_range(key, &built[other])?);
            }
        }
        if filter.is_selective(built.len, scan.rows(), catalog) {
            match filter.quick_test(&built, catalog, device)? {
                Some(test) => quick_tests.push(test),
                None => tests.push(filter.test(&built, catalog, device)?),
            }
        }
    }
    *skipping = skipping.take().into_iter().chain(skipping_by(&ranges, scan, columns, catalog)).reduce(Skipping::and);
    // The scan may decode its other columns only for the rows that pass the first tests.
    quick_tests.sort_by(|(one, _), (other, _)| one.total_cmp(other));
    let quick_tests = Vec::from_iter(quick_tests.into_iter().map(|(_, test)| test));
    let last = steps[1..].iter().take_while(|step| matches!(step.op, Op::Filter(_))).count();
    for (after, tests) in [(last, tests), (0, quick_tests)].into_iter().filter(|(_, tests)| !tests.is_empty()) {
        steps.insert(after + 1, Step { op: Op::Filter(tests), sides: Vec::new(), kept: steps[after].kept.clone() });
    }
    Ok(steps.into())
}

impl KeyFilter {
    /// Whether a side with this many rows seems to match few of those `scanned`.
    fn is_selective(&self, built: usize, scanned: usize, catalog: &Catalog) -> bool {
        let is_few = |&(own, other): &(Id, Id)| {
            let was_filtered = catalog.source_rows(other).is_some_and(|all| 2 * built <= all);
            was_filtered || built as f64 * SPARSENESS <= catalog.distinct(own).unwrap_or(scanned as f64)
        };
        2 * built <= scanned && self.keys.iter().any(is_few)
    }

    /// A test of the first key that has a [sieve](Index::sieve), after a guess at the share of rows that pass it.
    fn quick_test(&self, built: &Rows, catalog: &Catalog, device: Device) -> Result<Option<(f64, Expr)>> {
        for &(own, other) in &self.keys {
            if let Some(sieve) = Index::sieve(&built[other], self.nulls_equal, device)? {
                let share = catalog.source_rows(other).map_or(1.0, |all| built.len as f64 / all as f64);
                return Ok(Some((share, Expr::among(vec![catalog.field(own)], sieve))));
            }
        }
        Ok(None)
    }

    fn test(&self, built: &Rows, catalog: &Catalog, device: Device) -> Result<Expr> {
        let (own, others): (Vec<Id>, Vec<Id>) = self.keys.iter().copied().unzip();
        let index = Index::new(&built.pick(&others)?.0, built.len, self.nulls_equal, Need::Existence, device)?;
        Ok(Expr::among(own.into_iter().map(|id| catalog.field(id)).collect(), index))
    }
}

/// A predicate that is true where `key` equals one of `values`, and that statistics can test.
fn within_range(key: Expr, values: &Column) -> Result<Expr> {
    let calls = ["min", "max"].map(|name| Expr::builtin(name, [key.clone()], Options::default()));
    let aggregate = Lowering::default().aggregate(Vec::new(), [], &calls);
    let bounds = aggregate.run(std::slice::from_ref(values), values.len(), values.device())?;
    let (least, greatest) = (Scalar::from_column(&bounds[0])?, Scalar::from_column(&bounds[1])?);
    if least.value().is_none() {
        return Ok(key.clone().is_null() & key.is_not_null());
    }
    Ok(key.clone().ge(Expr::typed(least)) & key.le(Expr::typed(greatest)))
}
