//! What the optimiser asks of expressions, and does to them.

use std::sync::Arc;

use foldhash::HashSet;

use super::{Expr, Fold};
use crate::logical::{Id, Ids};

impl Expr {
    /// The columns that any of them reads.
    pub(crate) fn ids_in<'a>(roots: impl IntoIterator<Item = &'a Self>) -> Ids {
        let (mut ids, mut fold) = (Ids::new(), Fold::default());
        for root in roots {
            fold.run(root, |expr, _| ids.extend(expr.id()));
        }
        ids
    }

    pub(crate) fn ids(&self) -> Ids {
        Self::ids_in([self])
    }

    /// The same computation on other values, for the columns that `replacement` knows.
    pub(crate) fn replacing(&self, replacement: impl Fn(Id) -> Option<Self>) -> Self {
        let replace =
            |expr: &Self, arguments| expr.id().and_then(&replacement).unwrap_or_else(|| expr.with_arguments(arguments));
        Fold::default().run(self, replace)
    }

    /// The values that nested calls of `function` combine, from left to right, and each shared one once.
    pub(crate) fn operands_of(&self, function: &str) -> Vec<Self> {
        let (mut operands, mut pending, mut seen) = (Vec::new(), vec![self], HashSet::default());
        while let Some(expr) = pending.pop() {
            match seen.insert(Arc::as_ptr(&expr.node)) {
                true if expr.calls(function) => pending.extend(expr.arguments().iter().rev()),
                true => operands.push(expr.clone()),
                false => {}
            }
        }
        operands
    }

    /// Whether the two are written alike, whatever their names.
    pub(crate) fn is_same_as(&self, other: &Self) -> bool {
        let (mut pending, mut seen) = (vec![(self, other)], HashSet::default());
        while let Some((one, other)) = pending.pop() {
            if one.term() != other.term() || one.arguments().len() != other.arguments().len() {
                return false;
            }
            let (first, second) = (Arc::as_ptr(&one.node), Arc::as_ptr(&other.node));
            if first != second && !one.arguments().is_empty() && seen.insert((first, second)) {
                pending.extend(one.arguments().iter().zip(other.arguments()));
            }
        }
        true
    }
}
