//! RE2's sets of characters, and the bytes that stand for them.

use regex_syntax::hir::{Class, ClassBytes, ClassBytesRange, ClassUnicode, ClassUnicodeRange, Hir, HirKind};

/// How a pattern and its text are read.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Encoding {
    Utf8,
    /// Each byte is a character.
    Latin1,
}

impl Encoding {
    /// The greatest code point.
    pub(super) fn last(self) -> u32 {
        if self == Self::Utf8 { char::MAX.into() } else { 0xff }
    }

    /// Matches one character of `class`.
    pub(super) fn hir(self, class: ClassUnicode) -> Hir {
        let bytes = |range: &ClassUnicodeRange| {
            Some(ClassBytesRange::new(range.start().try_into().ok()?, range.end().try_into().unwrap_or(u8::MAX)))
        };
        Hir::class(match self {
            Self::Utf8 => Class::Unicode(class),
            Self::Latin1 => Class::Bytes(ClassBytes::new(class.iter().filter_map(bytes))),
        })
    }

    /// Adds the other cases of each letter. Among bytes, only ASCII has case.
    pub(super) fn fold_case(self, class: &mut ClassUnicode) {
        let mut letters = class.clone();
        if self == Self::Latin1 {
            letters.intersect(&range(0, 0x7f));
        }
        letters.case_fold_simple();
        class.union(&letters);
    }
}

pub(super) fn any() -> ClassUnicode {
    range(0, char::MAX.into())
}

/// The characters among these code points, which leaves out surrogates.
pub(super) fn range(low: u32, high: u32) -> ClassUnicode {
    let (low, high) = (char::from_u32(low).unwrap_or('\u{e000}'), char::from_u32(high).unwrap_or('\u{d7ff}'));
    ClassUnicode::new((low <= high).then(|| ClassUnicodeRange::new(low, high)))
}

/// The class that `regex-syntax` reads.
fn spelled(pattern: &str) -> Option<ClassUnicode> {
    match regex_syntax::parse(pattern).ok()?.into_kind() {
        HirKind::Class(Class::Unicode(class)) => Some(class),
        HirKind::Literal(only) => str::from_utf8(&only.0).ok()?.chars().next().map(|c| range(c.into(), c.into())),
        _ => None,
    }
}

/// `\d`, `\s` or `\w`.
pub(super) fn perl(letter: u8) -> Option<ClassUnicode> {
    match letter {
        b'd' => posix("digit"),
        b's' => spelled(r"[\t\n\f\r ]"),
        b'w' => posix("word"),
        _ => None,
    }
}

/// `[:name:]`
pub(super) fn posix(name: &str) -> Option<ClassUnicode> {
    const NAMES: &str = "alnum alpha ascii blank cntrl digit graph lower print punct space upper word xdigit";
    NAMES.split(' ').find(|known| *known == name).and_then(|name| spelled(&format!("[[:{name}:]]")))
}

/// `\p{name}`: a general category by its short name, or a script.
pub(super) fn unicode(name: &str) -> Option<ClassUnicode> {
    let is_name = name.starts_with(char::is_uppercase) && name.chars().all(|c| c == '_' || c.is_ascii_alphabetic());
    match name {
        "Any" => Some(any()),
        // RE2 knows nothing of unassigned code points.
        "C" => spelled(r"[\p{Cc}\p{Cf}\p{Co}]"),
        "Cs" => Some(ClassUnicode::empty()),
        "Cn" | "LC" => None,
        _ if !is_name => None,
        _ if name.len() <= 2 && name != "Yi" => spelled(&format!(r"\p{{gc={name}}}")),
        _ => spelled(&format!(r"\p{{sc={name}}}")),
    }
}
