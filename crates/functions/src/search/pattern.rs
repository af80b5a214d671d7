//! A pattern of any dialect as a regular expression, and the choice of its tables.

use std::sync::Arc;

use regex_syntax::hir::{Dot, Hir, HirKind, Look, Repetition};
use twinarrow_column::Column;
use twinarrow_device::{Error, Result};
use twinarrow_kernels::Memo;

use super::graph::Graph;
use super::nfa::{MAX_PATHS, Size};
use super::syntax::{self, Syntax, invalid};
use super::{Encoding, column, dfa, host, literal, nfa, one_pass, repeated};

/// A regular expression in RE2's syntax.
#[derive(Hash)]
pub(crate) struct Pattern {
    source: Vec<u8>,
    encoding: Encoding,
}

/// Spelling.
impl Pattern {
    pub fn regex(source: &[u8], encoding: Encoding, ignore_case: bool) -> Self {
        Self { source: [if ignore_case { &b"(?i)"[..] } else { b"" }, source].concat(), encoding }
    }

    /// Plain text. Unless case is ignored it is any bytes, even part of a character.
    pub fn literal(text: &[u8], encoding: Encoding, ignore_case: bool) -> Self {
        let source: Vec<u8> = text.iter().copied().flat_map(quoted).collect();
        Self::regex(&source, if ignore_case { encoding } else { Encoding::Latin1 }, ignore_case)
    }

    /// SQL's LIKE, whose escape is a backslash.
    pub fn like(pattern: &[u8], encoding: Encoding, ignore_case: bool) -> Self {
        const ANYTHING: &[u8] = b".*";
        let (mut parts, mut bytes) = (Vec::<Vec<u8>>::new(), pattern.iter().copied());
        while let Some(byte) = bytes.next() {
            match byte {
                b'%' if parts.last().is_some_and(|last| last == ANYTHING) => {}
                b'%' => parts.push(ANYTHING.into()),
                b'_' => parts.push(b".".into()),
                b'\\' => parts.extend(bytes.next().map(|escaped| quoted(escaped).collect())),
                _ => parts.push(quoted(byte).collect()),
            }
        }
        // Leaving an end free says the same as `.*` there, and lets plain text be seen as such.
        let is_free = |end: Option<&Vec<u8>>| end.is_some_and(|part| part == ANYTHING);
        let start = if is_free(parts.first()) { "" } else { r"\A" };
        let end = if is_free(parts.last()) { "" } else { r"\z" };
        let inner = usize::from(start.is_empty())..parts.len() - usize::from(end.is_empty());
        let parts = parts.get(inner).unwrap_or_default();
        Self::regex(&[b"(?s)", start.as_bytes(), &parts.concat(), end.as_bytes()].concat(), encoding, ignore_case)
    }

    /// Plain text at the start.
    pub fn prefix(text: &[u8], encoding: Encoding, ignore_case: bool) -> Self {
        let Self { source, encoding } = Self::literal(text, encoding, ignore_case);
        Self { source: [br"\A", &source[..]].concat(), encoding }
    }

    /// Plain text at the end.
    pub fn suffix(text: &[u8], encoding: Encoding, ignore_case: bool) -> Self {
        let Self { source, encoding } = Self::literal(text, encoding, ignore_case);
        Self { source: [&source[..], br"\z"].concat(), encoding }
    }
}

/// The source that matches one byte of plain text.
fn quoted(byte: u8) -> impl Iterator<Item = u8> {
    byte.is_ascii_punctuation().then_some(b'\\').into_iter().chain([byte])
}

/// A kind of table that tells whether a text matches.
#[derive(Clone, Copy)]
pub(super) enum TestKind {
    /// Plain text, and whether it is anchored at the start and at the end.
    Literal([bool; 2]),
    Automaton(Automaton),
}

#[derive(Clone, Copy)]
pub(super) enum FinderKind {
    Byte,
    Literal,
    Automaton(Automaton),
}

#[derive(Clone, Copy)]
pub(super) enum Automaton {
    Dfa,
    /// Only where all matches are wanted.
    MindfulDfa,
    Nfa(Size),
}

#[derive(Clone, Copy)]
pub(super) enum GroupsKind {
    OnePass,
    Nfa(Size),
}

/// How many of a row's matches are wanted.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Wanted {
    First,
    All,
}

/// A table and its kind.
type Compiled<Kind> = Result<Arc<(Kind, Column)>>;

/// Compiling. A plan asks for a call's type several times before it runs, so the results are kept.
impl Pattern {
    pub(super) fn syntax(&self) -> Result<Arc<Syntax>> {
        static KNOWN: Memo<Syntax> = Memo::new();
        KNOWN.get(self, || syntax::parse(&self.source, self.encoding))
    }

    pub(super) fn test(&self) -> Compiled<TestKind> {
        static KNOWN: Memo<(TestKind, Column)> = Memo::new();
        KNOWN.get(self, || {
            let hir = &self.syntax()?.hir;
            let (parts, anchors) = within_anchors(hir);
            if let Some(text) = only_text(parts) {
                return Ok((TestKind::Literal(anchors), literal::table(text)?));
            }
            let (kind, words) = dfa_or_nfa(dfa::testing_table(hir), hir)?;
            Ok((TestKind::Automaton(kind), host::table(words, hir, &[])?))
        })
    }

    /// The tables of two to four plain texts that have anything between them, as in LIKE's `%a%b%`, and whether the
    /// first and the last are anchored.
    pub(super) fn sequence(&self) -> Result<Option<(Vec<Column>, [bool; 2])>> {
        let syntax = self.syntax()?;
        let (parts, anchors) = within_anchors(&syntax.hir);
        let is_anything = |part: &Hir| {
            let HirKind::Repetition(Repetition { min: 0, max: None, sub, .. }) = part.kind() else { return false };
            **sub == Hir::dot(Dot::AnyByte) || (**sub == Hir::dot(Dot::AnyChar) && syntax.hir.properties().is_utf8())
        };
        let texts: Option<Vec<&[u8]>> = parts.split(is_anything).map(only_text).collect();
        let Some(texts) = texts.filter(|texts| (2..=4).contains(&texts.len())) else { return Ok(None) };
        Ok(Some((texts.into_iter().map(literal::table).collect::<Result<_>>()?, anchors)))
    }

    /// The table of some plain text that every match has, and whether matches start with it. Finding that is several
    /// times quicker than an automaton, unless the pattern is anchored at the start and so soon fails.
    pub(super) fn landmark(&self) -> Result<Option<(Column, bool)>> {
        const LEAST_LEN: usize = 3;
        let syntax = self.syntax()?;
        let (parts @ [_, _, ..], [false, _]) = within_anchors(&syntax.hir) else { return Ok(None) };
        let texts = parts.chunks(1).enumerate().filter_map(|(place, part)| Some((only_text(part)?, place == 0)));
        let best = texts.filter(|(text, _)| text.len() >= LEAST_LEN).max_by_key(|&(text, leads)| (leads, text.len()));
        best.map(|(text, leads)| Ok((literal::table(text)?, leads))).transpose()
    }

    pub(super) fn finder(&self, wanted: Wanted) -> Result<(FinderKind, Column)> {
        if let HirKind::Literal(text) = self.syntax()?.hir.kind() {
            let kind = if let [1..=u8::MAX] = *text.0 { FinderKind::Byte } else { FinderKind::Literal };
            return Ok((kind, literal::table(&text.0)?));
        }
        let (kind, table) = &*self.automaton(wanted)?;
        Ok((FinderKind::Automaton(*kind), table.clone()))
    }

    /// The [`finder`](Self::finder) of a pattern that is taken for more than plain text.
    pub(super) fn automaton(&self, wanted: Wanted) -> Compiled<Automaton> {
        static KNOWN: Memo<(Automaton, Column)> = Memo::new();
        KNOWN.get(&(self, wanted), || {
            let hir = &self.syntax()?.hir;
            let dfa = dfa::finding_table(hir);
            let may_be_quadratic = wanted == Wanted::All
                && hir.properties().maximum_len().is_none()
                && dfa.as_deref().is_none_or(dfa::may_overrun_matches);
            let (kind, words) = match may_be_quadratic.then(|| unanchored_nfa(hir)).flatten() {
                Some((kind, nfa)) => (kind, repeated::guarded(nfa, dfa)),
                None if may_be_quadratic => (Automaton::MindfulDfa, dfa.ok_or_else(too_large)?),
                None => dfa_or_nfa(dfa, hir)?,
            };
            Ok((kind, host::table(words, hir, &[0])?))
        })
    }

    /// The table that finds up to 16 groups, which it numbers by their place in `groups`.
    pub(super) fn groups(&self, groups: &[u32]) -> Compiled<GroupsKind> {
        static KNOWN: Memo<(GroupsKind, Column)> = Memo::new();
        KNOWN.get(&(self, groups), || {
            let hir = &self.syntax()?.hir;
            let graph = Graph::new(hir, groups, true).ok_or_else(too_large)?;
            if let Some(words) = one_pass::table(&graph) {
                return Ok((GroupsKind::OnePass, column(words)?));
            }
            let (size, words) = nfa::table(hir, &graph).ok_or_else(too_large)?;
            Ok((GroupsKind::Nfa(size), host::table(words, hir, groups)?))
        })
    }

    /// Refuses a pattern that could cut a character of a string in two.
    pub fn require_whole_characters(&self) -> Result<()> {
        if self.syntax()?.hir.properties().is_utf8() {
            return Ok(());
        }
        Err(Error::Invalid("The pattern can match part of a character; cast the strings to binary".into()))
    }
}

fn dfa_or_nfa(dfa: Option<Vec<u32>>, hir: &Hir) -> Result<(Automaton, Vec<u32>)> {
    dfa.map(|words| (Automaton::Dfa, words)).or_else(|| unanchored_nfa(hir)).ok_or_else(too_large)
}

fn unanchored_nfa(hir: &Hir) -> Option<(Automaton, Vec<u32>)> {
    nfa::table(hir, &Graph::new(hir, &[0], false)?).map(|(size, words)| (Automaton::Nfa(size), words))
}

fn too_large() -> Error {
    invalid(format!("pattern too large: it has no small DFA, and no NFA of at most {MAX_PATHS} paths"))
}

/// The parts of a pattern between any anchors at its ends, and which of those it has.
fn within_anchors(hir: &Hir) -> (&[Hir], [bool; 2]) {
    let parts = if let HirKind::Concat(parts) = hir.kind() { &parts[..] } else { std::slice::from_ref(hir) };
    let (after_start, before_end) = ([Hir::look(Look::Start)], [Hir::look(Look::End)]);
    let anchors = [parts.starts_with(&after_start), parts.ends_with(&before_end)];
    (&parts[usize::from(anchors[0])..parts.len() - usize::from(anchors[1])], anchors)
}

fn only_text(parts: &[Hir]) -> Option<&[u8]> {
    match parts {
        [only] if let HirKind::Literal(text) = only.kind() => Some(&text.0),
        _ => None,
    }
}

/// Evaluates `$body` with `$F` as the [`Finder`](super::Finder) of a [`FinderKind`].
macro_rules! with_finder {
    ($kind:expr, $F:ident => $body:expr) => {
        match $kind {
            $crate::search::pattern::FinderKind::Byte => {
                type $F = $crate::search::wordwise::Byte;
                $body
            }
            $crate::search::pattern::FinderKind::Literal => {
                type $F = $crate::search::literal::Literal;
                $body
            }
            $crate::search::pattern::FinderKind::Automaton(kind) => {
                $crate::search::pattern::with_automaton!(kind, $F => $body)
            }
        }
    };
}

/// Evaluates `$body` with `$F` as the [`Finder`](super::Finder) of an [`Automaton`].
macro_rules! with_automaton {
    ($kind:expr, $F:ident => $body:expr) => {
        match $kind {
            $crate::search::pattern::Automaton::Dfa => {
                type $F = $crate::search::dfa::Dfa;
                $body
            }
            $crate::search::pattern::Automaton::MindfulDfa => {
                type $F = $crate::search::doomed::MindfulDfa;
                $body
            }
            $crate::search::pattern::Automaton::Nfa(size) => $crate::search::pattern::with_nfa!(size, $F => $body),
        }
    };
}

/// Evaluates `$body` with `$G` as the [`Groups`](super::Groups) of a [`GroupsKind`].
macro_rules! with_groups {
    ($kind:expr, $G:ident => $body:expr) => {
        match $kind {
            $crate::search::pattern::GroupsKind::OnePass => {
                type $G = $crate::search::one_pass::OnePass;
                $body
            }
            $crate::search::pattern::GroupsKind::Nfa(size) => $crate::search::pattern::with_nfa!(size, $G => $body),
        }
    };
}

/// Evaluates `$body` with `$N` as the NFA of a [`Size`].
macro_rules! with_nfa {
    ($size:expr, $N:ident => $body:expr) => {
        match $size {
            $crate::search::nfa::Size::Small => {
                type $N = $crate::search::nfa::SmallNfa;
                $body
            }
            $crate::search::nfa::Size::Large => {
                type $N = $crate::search::nfa::LargeNfa;
                $body
            }
        }
    };
}

pub(super) use {with_automaton, with_finder, with_groups, with_nfa};
