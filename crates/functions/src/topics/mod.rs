//! The declarations, a file for each topic.

mod aggregate;
mod arithmetic;
mod bits;
pub(crate) mod cast;
mod classify;
mod comparison;
mod conditional;
mod elementary;
mod hash;
mod lists;
mod logic;
mod nulls;
mod power;
mod rounding;
mod search;
mod selection;
mod set_lookup;
mod sort;
mod string_classes;
mod string_transforms;
mod structs;
mod temporal;

use crate::Function;

pub(crate) static TOPICS: &[&[Function]] = &[
    aggregate::FUNCTIONS,
    arithmetic::FUNCTIONS,
    bits::FUNCTIONS,
    cast::FUNCTIONS,
    classify::FUNCTIONS,
    comparison::FUNCTIONS,
    conditional::FUNCTIONS,
    elementary::FUNCTIONS,
    hash::FUNCTIONS,
    lists::FUNCTIONS,
    logic::FUNCTIONS,
    structs::FUNCTIONS,
    nulls::FUNCTIONS,
    power::FUNCTIONS,
    rounding::FUNCTIONS,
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
