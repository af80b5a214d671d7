//! Finds functions by name.

use std::sync::LazyLock;

use twinarrow_device::{Error, Result};

use crate::Function;
use crate::topics::TOPICS;

/// Every function, ordered by name.
pub fn functions() -> &'static [&'static Function] {
    static SORTED: LazyLock<Vec<&Function>> = LazyLock::new(|| {
        let mut functions: Vec<_> = TOPICS.iter().copied().flatten().collect();
        functions.sort_by_key(|function| function.name);
        functions
    });
    &SORTED
}

/// The function with this name.
pub fn lookup(name: &str) -> Result<&'static Function> {
    let place = functions().binary_search_by_key(&name, |function| function.name);
    place.map(|place| functions()[place]).map_err(|_| Error::Key(format!("No function registered with name: {name}")))
}
