//! The one walk over expressions.

use std::convert::Infallible;
use std::marker::PhantomData;
use std::sync::Arc;

use foldhash::HashMap;

use super::{Expr, Node};

/// Computes a value for each node from those of its arguments: once however often it is shared, at any depth.
pub(crate) struct Fold<'a, T> {
    done: HashMap<*const Node, T>,
    is_leaf: fn(&Expr) -> bool,
    /// An address stands for a node only while the node lives.
    roots: PhantomData<&'a Expr>,
}

impl<T: Clone> Default for Fold<'_, T> {
    fn default() -> Self {
        Self::down_to(|_| false)
    }
}

impl<'a, T: Clone> Fold<'a, T> {
    /// Visits the nodes for which `is_leaf` holds as if they had no arguments.
    pub fn down_to(is_leaf: fn(&Expr) -> bool) -> Self {
        Self { done: HashMap::default(), is_leaf, roots: PhantomData }
    }

    /// Visits the nodes under `root` that no earlier call has, from left to right.
    pub fn try_run<E>(
        &mut self,
        root: &'a Expr,
        mut visit: impl FnMut(&'a Expr, Vec<T>) -> Result<T, E>,
    ) -> Result<T, E> {
        let key = |expr: &Expr| Arc::as_ptr(&expr.node);
        let mut stack = vec![root];
        while let Some(&expr) = stack.last() {
            let arguments = if (self.is_leaf)(expr) { &[] } else { expr.arguments() };
            if self.done.contains_key(&key(expr)) {
                stack.pop();
            } else if let Some(next) = arguments.iter().find(|argument| !self.done.contains_key(&key(argument))) {
                stack.push(next);
            } else {
                let arguments = arguments.iter().map(|argument| self.done[&key(argument)].clone()).collect();
                self.done.insert(key(expr), visit(expr, arguments)?);
            }
        }
        Ok(self.done[&key(root)].clone())
    }

    pub fn run(&mut self, root: &'a Expr, mut visit: impl FnMut(&'a Expr, Vec<T>) -> T) -> T {
        let Ok(value) = self.try_run(root, |expr, arguments| Ok::<_, Infallible>(visit(expr, arguments)));
        value
    }
}
