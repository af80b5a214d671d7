//! Times to and from text, in the C locale.

mod digits;
pub(crate) mod format;
mod interpret;
pub(crate) mod iso;
pub(crate) mod parse;
mod pattern;
mod template;

const MONTHS: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];
const WEEKDAYS: [&str; 7] = ["Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"];
const MERIDIEMS: [&str; 2] = ["AM", "PM"];
