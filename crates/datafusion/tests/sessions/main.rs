//! Sessions with the rule against those without.

mod cases;
mod compare;
mod generated;
mod grammar;
mod running;
mod tables;
