//! Respells a pattern of the `regex` crate, which Polars uses, in the RE2 syntax that the functions take.

use std::fmt::Write;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use regex_syntax::hir::{Class, Hir, HirKind, Look};

/// The pattern with every class written out and its groups named `g1`, `g2` and so on, then whether it has a Unicode
/// word boundary, which means the same only in ASCII text, and whether it can match an empty text.
#[pyfunction]
pub fn respell_regex(pattern: &str) -> PyResult<(String, bool, bool)> {
    let hir = regex_syntax::parse(pattern).map_err(|error| PyValueError::new_err(error.to_string()))?;
    let mut text = String::new();
    spell(&hir, &mut text).ok_or_else(|| PyValueError::new_err(format!("RE2 has no form of {pattern:?}")))?;
    let properties = hir.properties();
    Ok((text, properties.look_set().contains_word_unicode(), properties.minimum_len() == Some(0)))
}

fn spell(hir: &Hir, out: &mut String) -> Option<()> {
    match hir.kind() {
        HirKind::Empty => {}
        HirKind::Literal(literal) => str::from_utf8(&literal.0).ok()?.chars().for_each(|c| character(c, out)),
        HirKind::Class(Class::Bytes(class)) => {
            let class = class.to_unicode_class().filter(|class| !class.ranges().is_empty())?;
            spell(&Hir::class(Class::Unicode(class)), out)?;
        }
        HirKind::Class(Class::Unicode(class)) => {
            out.push('[');
            for range in class.iter() {
                character(range.start(), out);
                out.push('-');
                character(range.end(), out);
            }
            out.push(']');
        }
        HirKind::Look(look) => out.push_str(match look {
            Look::Start => r"\A",
            Look::End => r"\z",
            Look::StartLF => "(?m:^)",
            Look::EndLF => "(?m:$)",
            Look::WordAscii | Look::WordUnicode => r"\b",
            Look::WordAsciiNegate | Look::WordUnicodeNegate => r"\B",
            _ => return None,
        }),
        HirKind::Repetition(repetition) => {
            group("?:", std::slice::from_ref(&*repetition.sub), out)?;
            let most = repetition.max.map(|most| most.to_string()).unwrap_or_default();
            write!(out, "{{{},{most}}}{}", repetition.min, if repetition.greedy { "" } else { "?" }).ok()?;
        }
        HirKind::Capture(capture) => {
            group(&format!("?P<g{}>", capture.index), std::slice::from_ref(&*capture.sub), out)?;
        }
        HirKind::Concat(parts) => parts.iter().try_for_each(|part| spell(part, out))?,
        HirKind::Alternation(choices) => group("?:", choices, out)?,
    }
    Some(())
}

fn group(kind: &str, choices: &[Hir], out: &mut String) -> Option<()> {
    write!(out, "({kind}").ok()?;
    for (place, choice) in choices.iter().enumerate() {
        out.push_str(if place == 0 { "" } else { "|" });
        spell(choice, out)?;
    }
    out.push(')');
    Some(())
}

fn character(c: char, out: &mut String) {
    out.extend(c.is_ascii_punctuation().then_some('\\').filter(|_| c != '_').into_iter().chain([c]));
}
