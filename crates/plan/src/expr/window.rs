//! Expressions that are computed within partitions of the rows.

use twinarrow_functions::Kind;

use super::{Expr, Fold, Term};
use crate::SortKey;

/// What the last arguments of a [`Term::Over`] are.
#[derive(Clone, Default, PartialEq, Hash)]
pub(crate) struct Layout {
    keys: usize,
    /// Whether each is descending, and whether its nulls are last.
    order: Vec<(bool, bool)>,
}

/// The parts of a call. One that has no window has only arguments.
#[derive(Clone, Copy)]
pub(crate) struct Window<'a> {
    pub arguments: &'a [Expr],
    pub keys: &'a [Expr],
    order_by: &'a [Expr],
    directions: &'a [(bool, bool)],
}

impl Expr {
    /// A value for each row, with every aggregate and window function computed among the rows that have its keys.
    pub fn over(self, keys: impl IntoIterator<Item = Self>) -> Self {
        self.over_ordered(keys, [] as [SortKey; 0])
    }

    /// [`over`](Self::over), with the rows of each partition taken in this order. The result keeps the rows' own.
    pub fn over_ordered(
        self,
        keys: impl IntoIterator<Item = Self>,
        order: impl IntoIterator<Item: Into<SortKey>>,
    ) -> Self {
        let (keys, order): (Vec<Self>, Vec<SortKey>) =
            (keys.into_iter().collect(), order.into_iter().map(Into::into).collect());
        let body = self.with_filters_as_masks(true);
        let windowed = Fold::down_to(|expr| expr.reach().is_row_wise()).run(&body, |expr, arguments| {
            let expr = expr.with_arguments(arguments);
            if matches!(expr.kind(), Kind::Aggregate | Kind::Window) { expr.within(&keys, &order) } else { expr }
        });
        windowed.alias(self.name)
    }

    /// This call with more keys, and with ties in its own order broken by `order`.
    pub(crate) fn within(&self, keys: &[Self], order: &[SortKey]) -> Self {
        let ((function, options), own) = (self.function().expect("it is a call"), self.window());
        let order: Vec<SortKey> = own.order().chain(order.iter().cloned()).collect();
        let directions = order.iter().map(|key| (key.descending, key.nulls_last)).collect();
        let layout = Layout { keys: keys.len() + own.keys.len(), order: directions };
        let arguments = [own.arguments, keys, own.keys].concat().into_iter().chain(order.into_iter().map(|key| key.by));
        Self::new(Term::Over(function, options.clone(), layout), arguments.collect(), self.shared_name())
    }

    pub(crate) fn window(&self) -> Window<'_> {
        let (keys, directions) = match self.term() {
            Term::Over(_, _, layout) => (layout.keys, &layout.order[..]),
            _ => (0, &[][..]),
        };
        let (rest, order_by) = self.arguments().split_at(self.arguments().len() - directions.len());
        let (arguments, keys) = rest.split_at(rest.len() - keys);
        Window { arguments, keys, order_by, directions }
    }
}

impl Window<'_> {
    pub fn order(self) -> impl Iterator<Item = SortKey> {
        let key = |(by, &(descending, nulls_last)): (&Expr, _)| SortKey { by: by.clone(), descending, nulls_last };
        self.order_by.iter().zip(self.directions).map(key)
    }

    /// Whether the two have the same partitions in the same order.
    pub fn is_same_as(self, other: Self) -> bool {
        let mut pairs = self.keys.iter().zip(other.keys).chain(self.order_by.iter().zip(other.order_by));
        self.keys.len() == other.keys.len()
            && self.directions == other.directions
            && pairs.all(|(a, b)| a.is_same_as(b))
    }
}
