//! The declarations, a file for each topic.

mod aggregate;
mod arithmetic;
pub(crate) mod cast;
mod comparison;
mod conditional;
mod hash;
mod logic;
mod nulls;
mod search;
mod selection;
mod set_lookup;
mod sort;
mod string_classes;
mod string_transforms;
mod temporal;

use crate::Function;

pub(crate) static TOPICS: &[&[Function]] = &[
    aggregate::FUNCTIONS,
    arithmetic::FUNCTIONS,
    cast::FUNCTIONS,
    comparison::FUNCTIONS,
    conditional::FUNCTIONS,
    hash::FUNCTIONS,
    logic::FUNCTIONS,
    nulls::FUNCTIONS,
    search::FUNCTIONS,
    selection::FUNCTIONS,
    set_lookup::FUNCTIONS,
    sort::FUNCTIONS,
    string_classes::FUNCTIONS,
    string_transforms::FUNCTIONS,
    temporal::CONVERSIONS,
    temporal::DIFFERENCES,
    temporal::FIELDS,
];
