//! A predicate that looks keys up in an index.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use twinarrow_kernels::join::Index;

use super::{Expr, Term};

/// It equals only its clones.
#[derive(Clone)]
pub(crate) struct KeySet(pub Arc<Index>);

impl Expr {
    /// Whether a row's `keys` are in an index. It cannot fail, and is never null.
    pub(crate) fn among(keys: Vec<Self>, index: Index) -> Self {
        Self::new(Term::Among(KeySet(index.into())), keys, "among".into())
    }
}

impl PartialEq for KeySet {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Hash for KeySet {
    fn hash<H: Hasher>(&self, state: &mut H) {
        Arc::as_ptr(&self.0).hash(state);
    }
}
