//! The declarations, a file for each topic.

mod aggregate;
mod arithmetic;
mod bits;
pub(crate) mod cast;
mod classify;
mod comparison;
mod conditional;
mod cumulative;
mod dialects;
mod distinct;
mod elementary;
mod encodings;
mod hash;
mod lists;
mod logic;
mod moments;
mod nulls;
mod picks;
mod placement;
mod power;
mod quantiles;
mod rank;
mod rolling;
mod rounding;
mod search;
mod selection;
mod set_lookup;
mod shift;
pub(crate) mod sort;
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
    cumulative::FUNCTIONS,
    dialects::FUNCTIONS,
    distinct::FUNCTIONS,
    elementary::FUNCTIONS,
    encodings::FUNCTIONS,
    hash::FUNCTIONS,
    lists::FUNCTIONS,
    logic::FUNCTIONS,
    moments::FUNCTIONS,
    nulls::FUNCTIONS,
    picks::FUNCTIONS,
    placement::FUNCTIONS,
    power::FUNCTIONS,
    quantiles::FUNCTIONS,
    rank::FUNCTIONS,
    rolling::FUNCTIONS,
    rounding::FUNCTIONS,
    search::FUNCTIONS,
    selection::FUNCTIONS,
    set_lookup::FUNCTIONS,
    shift::FUNCTIONS,
    sort::FUNCTIONS,
    string_classes::FUNCTIONS,
    string_transforms::FUNCTIONS,
    structs::FUNCTIONS,
    temporal::CONVERSIONS,
    temporal::DIFFERENCES,
    temporal::FIELDS,
];
