//! Finds functions by name.

use std::sync::LazyLock;

use twinarrow_device::{Error, Result};

use crate::Function;
use crate::function::GROUPED_PREFIX;
use crate::topics::TOPICS;

/// pyarrow's second names for aggregates that are declared without the prefix.
const GROUPED_NAMES: [&str; 21] = [
    "hash_all",
    "hash_any",
    "hash_approximate_median",
    "hash_count",
    "hash_count_all",
    "hash_count_distinct",
    "hash_first",
    "hash_first_last",
    "hash_kurtosis",
    "hash_last",
    "hash_max",
    "hash_mean",
    "hash_min",
    "hash_min_max",
    "hash_pivot_wider",
    "hash_product",
    "hash_skew",
    "hash_stddev",
    "hash_sum",
    "hash_tdigest",
    "hash_variance",
];

/// Every function, ordered by name.
pub fn functions() -> &'static [&'static Function] {
    static SORTED: LazyLock<Vec<&Function>> = LazyLock::new(|| {
        let mut functions: Vec<_> = TOPICS.iter().copied().flatten().collect();
        let rename = |name: &'static str| {
            let plain = functions.iter().find(|function| Some(function.name) == name.strip_prefix(GROUPED_PREFIX))?;
            Some(plain.renamed(name))
        };
        functions.extend(&*GROUPED_NAMES.into_iter().filter_map(rename).collect::<Vec<_>>().leak());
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
