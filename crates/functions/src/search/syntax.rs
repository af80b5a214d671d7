//! Parses RE2's syntax. `regex-syntax` has a parser too, but it reads `a{,2}`, `[a&&b]`, `\<` and `\s` otherwise.

use regex_syntax::hir::{Capture, ClassUnicode, Hir, Look, Repetition};
use twinarrow_device::{Error, Result};

use super::classes::{self, Encoding};

/// RE2's bound on a counted repetition, and on the product of nested ones.
const MAX_COPIES: u32 = 1000;
/// Parsing and compiling recurse once for each level.
const MAX_DEPTH: usize = 200;

/// A parsed pattern.
pub(super) struct Syntax {
    pub hir: Hir,
    /// The name of each capturing group, from the first.
    pub groups: Vec<Option<String>>,
}

pub(super) fn invalid(cause: impl std::fmt::Display) -> Error {
    Error::Invalid(format!("Invalid regular expression: {cause}"))
}

fn too_deep() -> Error {
    invalid(format!("groups or repetitions nest more than {MAX_DEPTH} deep"))
}

pub(super) fn parse(source: &[u8], encoding: Encoding) -> Result<Syntax> {
    let source = match encoding {
        Encoding::Utf8 => str::from_utf8(source).map_err(|_| invalid("invalid UTF-8"))?.to_owned(),
        Encoding::Latin1 => source.iter().copied().map(char::from).collect(),
    };
    let mut parser = Parser { rest: &source, encoding, flags: Flags::default(), groups: Vec::new() };
    let hir = parser.alternation(0)?.hir;
    if parser.rest.is_empty() { Ok(Syntax { hir, groups: parser.groups }) } else { Err(invalid("unexpected )")) }
}

#[derive(Clone, Copy, Default)]
struct Flags {
    ignore_case: bool,
    multiline: bool,
    dot_takes_newline: bool,
    lazy: bool,
}

struct Item {
    hir: Hir,
    /// The greatest product of nested counts within it.
    copies: u32,
    /// How deep repetitions nest within it.
    depth: usize,
}

impl From<Hir> for Item {
    fn from(hir: Hir) -> Self {
        Self { hir, copies: 1, depth: 0 }
    }
}

impl Item {
    fn join(items: Vec<Self>, join: fn(Vec<Hir>) -> Hir) -> Self {
        let copies = items.iter().map(|item| item.copies).max().unwrap_or(1);
        let depth = items.iter().map(|item| item.depth).max().unwrap_or(0);
        Self { hir: join(items.into_iter().map(|item| item.hir).collect()), copies, depth }
    }
}

struct Parser<'a> {
    rest: &'a str,
    encoding: Encoding,
    flags: Flags,
    groups: Vec<Option<String>>,
}

/// Reading.
impl<'a> Parser<'a> {
    fn next(&mut self) -> Option<char> {
        let next = self.rest.chars().next()?;
        self.rest = &self.rest[next.len_utf8()..];
        Some(next)
    }

    fn eat(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    /// Reads past the next `end`, if there is one, and gives what comes before it.
    fn until(&mut self, end: &str) -> Option<&'a str> {
        let (before, rest) = self.rest.split_once(end)?;
        self.rest = rest;
        Some(before)
    }

    /// An error that quotes what has been read since `start` was the rest.
    fn fault(&self, cause: &str, start: &str) -> Error {
        invalid(format!("{cause}: {}", &start[..start.len() - self.rest.len()]))
    }
}

/// Structure.
impl Parser<'_> {
    fn alternation(&mut self, depth: usize) -> Result<Item> {
        let mut branches = vec![self.sequence(depth)?];
        while self.eat("|") {
            branches.push(self.sequence(depth)?);
        }
        Ok(Item::join(branches, Hir::alternation))
    }

    fn sequence(&mut self, depth: usize) -> Result<Item> {
        let mut items: Vec<Item> = Vec::new();
        while !self.rest.is_empty() && !self.rest.starts_with(['|', ')']) {
            let start = self.rest;
            if let Some(counts) = self.counts() {
                let item = items.pop().ok_or_else(|| self.fault("no argument for repetition operator", start))?;
                items.push(self.repetition(item, counts, start)?);
            } else if self.eat(r"\Q") {
                let quoted = self.until(r"\E").unwrap_or_else(|| std::mem::take(&mut self.rest));
                items.extend(quoted.chars().map(|literal| Item::from(self.literal(literal.into()))));
            } else if self.eat("(") {
                items.extend(self.group(depth + 1, start)?);
            } else {
                items.push(self.atom()?.into());
            }
        }
        Ok(Item::join(items, Hir::concat))
    }

    /// Reads a repetition operator. A brace that starts none is a literal.
    fn counts(&mut self) -> Option<(u32, Option<u32>)> {
        for (operator, counts) in [("*", (0, None)), ("+", (1, None)), ("?", (0, Some(1)))] {
            if self.eat(operator) {
                return Some(counts);
            }
        }
        let number = |digits: &str| {
            let plain = digits.len() < 10 && (digits == "0" || digits.starts_with(|first| matches!(first, '1'..='9')));
            digits.parse::<u32>().ok().filter(|_| plain)
        };
        let (inside, rest) = self.rest.strip_prefix('{')?.split_once('}')?;
        let (min, max) = inside.split_once(',').unwrap_or((inside, inside));
        let counts = (number(min)?, if max.is_empty() { None } else { Some(number(max)?) });
        self.rest = rest;
        Some(counts)
    }

    fn repetition(&mut self, item: Item, (min, max): (u32, Option<u32>), start: &str) -> Result<Item> {
        let greedy = self.eat("?") == self.flags.lazy;
        let copies = item.copies.saturating_mul(max.unwrap_or(min).max(1));
        if copies > MAX_COPIES || max.is_some_and(|max| max < min) {
            return Err(self.fault("invalid repetition size", start));
        }
        if self.counts().is_some() {
            return Err(self.fault("bad repetition operator", start));
        }
        // `a*(?i)*` repeats a repetition with no group between them.
        let depth = item.depth + 1;
        if depth > MAX_DEPTH {
            return Err(too_deep());
        }
        Ok(Item { hir: Hir::repetition(Repetition { min, max, greedy, sub: item.hir.into() }), copies, depth })
    }

    /// What follows an opening parenthesis. `None` if it only sets flags.
    fn group(&mut self, depth: usize, start: &str) -> Result<Option<Item>> {
        if depth > MAX_DEPTH {
            return Err(too_deep());
        }
        let (outer, earlier_groups) = (self.flags, self.groups.len());
        if !self.eat("?") {
            self.groups.push(None);
        } else if !self.rest.starts_with("<=") && !self.rest.starts_with("<!") && (self.eat("P<") || self.eat("<")) {
            let is_word = |name: &&str| !name.is_empty() && name.chars().all(|c| c == '_' || c.is_alphanumeric());
            let name =
                self.until(">").filter(is_word).ok_or_else(|| self.fault("invalid named capture group", start))?;
            self.groups.push(Some(name.to_owned()));
        } else if self.set_flags(start)? == ')' {
            return Ok(None);
        }
        let index = (self.groups.len() > earlier_groups).then_some(self.groups.len() as u32);
        let mut item = self.alternation(depth)?;
        if !self.eat(")") {
            return Err(self.fault("missing )", start));
        }
        self.flags = outer;
        if let Some(index) = index {
            item.hir = Hir::capture(Capture { index, name: None, sub: item.hir.into() });
        }
        Ok(Some(item))
    }

    /// Reads flags as far as a colon or a closing parenthesis, and tells which it was.
    fn set_flags(&mut self, start: &str) -> Result<char> {
        let (mut on, mut previous) = (true, None);
        loop {
            let next = self.next();
            match next {
                Some('i') => self.flags.ignore_case = on,
                Some('m') => self.flags.multiline = on,
                Some('s') => self.flags.dot_takes_newline = on,
                Some('U') => self.flags.lazy = on,
                Some('-') if on => on = false,
                Some(end @ (':' | ')')) if previous != Some('-') => return Ok(end),
                _ => return Err(self.fault("invalid perl operator", start)),
            }
            previous = next;
        }
    }
}

/// Characters.
impl Parser<'_> {
    fn atom(&mut self) -> Result<Hir> {
        let (line_start, line_end) =
            if self.flags.multiline { (Look::StartLF, Look::EndLF) } else { (Look::Start, Look::End) };
        let looks = [
            ("^", line_start),
            ("$", line_end),
            (r"\A", Look::Start),
            (r"\z", Look::End),
            (r"\b", Look::WordAscii),
            (r"\B", Look::WordAsciiNegate),
        ];
        Ok(if let Some((_, look)) = looks.into_iter().find(|(spelling, _)| self.eat(spelling)) {
            Hir::look(look)
        } else if self.eat(r"\C") {
            Encoding::Latin1.hir(classes::any())
        } else if self.eat(".") {
            let mut class = classes::any();
            if !self.flags.dot_takes_newline {
                class.difference(&classes::range('\n'.into(), '\n'.into()));
            }
            self.encoding.hir(class)
        } else if self.rest.starts_with('[') {
            self.encoding.hir(self.bracketed()?)
        } else if let Some(class) = self.escaped_class()? {
            self.encoding.hir(class)
        } else {
            let code = self.character()?;
            self.literal(code)
        })
    }

    fn literal(&self, code: u32) -> Hir {
        self.encoding.hir(self.finish(classes::range(code, code), false))
    }

    /// Folds case before negating, so that `(?i)\W` takes no letter of either case.
    fn finish(&self, mut class: ClassUnicode, negated: bool) -> ClassUnicode {
        if self.flags.ignore_case {
            self.encoding.fold_case(&mut class);
        }
        if negated {
            class.negate();
        }
        class
    }

    fn bracketed(&mut self) -> Result<ClassUnicode> {
        let start = self.rest;
        self.next();
        let (negated, mut class, mut first) = (self.eat("^"), ClassUnicode::empty(), true);
        while std::mem::take(&mut first) || !self.eat("]") {
            if self.rest.is_empty() {
                return Err(self.fault("missing ]", start));
            }
            class.union(&self.member()?);
        }
        if negated {
            class.negate();
        }
        Ok(class)
    }

    fn member(&mut self) -> Result<ClassUnicode> {
        let start = self.rest;
        if let Some((name, rest)) = start.strip_prefix("[:").and_then(|inside| inside.split_once(":]")) {
            self.rest = rest;
            let class = classes::posix(name.strip_prefix('^').unwrap_or(name));
            let class = class.ok_or_else(|| self.fault("invalid character class range", start))?;
            return Ok(self.finish(class, name.starts_with('^')));
        }
        if let Some(class) = self.escaped_class()? {
            return Ok(class);
        }
        let low = self.character()?;
        let is_range = self.rest.len() > 1 && !self.rest.starts_with("-]") && self.eat("-");
        let high = if is_range { self.character()? } else { low };
        if high < low {
            return Err(self.fault("invalid character class range", start));
        }
        Ok(self.finish(classes::range(low, high), false))
    }

    /// Reads `\d`, `\pL` or one of their kin.
    fn escaped_class(&mut self) -> Result<Option<ClassUnicode>> {
        let start = self.rest;
        let &[b'\\', letter @ (b'd' | b'D' | b's' | b'S' | b'w' | b'W' | b'p' | b'P'), ..] = start.as_bytes() else {
            return Ok(None);
        };
        self.rest = &start[2..];
        let mut negated = letter.is_ascii_uppercase();
        let class = classes::perl(letter.to_ascii_lowercase()).or_else(|| {
            let name = if self.eat("{") { self.until("}")?.to_owned() } else { self.next()?.to_string() };
            negated ^= name.starts_with('^');
            classes::unicode(name.strip_prefix('^').unwrap_or(&name))
        });
        let class = class.ok_or_else(|| self.fault("invalid character class range", start))?;
        Ok(Some(self.finish(class, negated)))
    }

    /// Reads one code point, escaped or not.
    fn character(&mut self) -> Result<u32> {
        let start = self.rest;
        let code = if self.eat(r"\") { self.escape() } else { self.next().map(u32::from) };
        code.filter(|&code| code <= self.encoding.last()).ok_or_else(|| self.fault("invalid escape sequence", start))
    }

    fn escape(&mut self) -> Option<u32> {
        let octal_digits = self.rest.bytes().take(3).take_while(|digit| matches!(digit, b'0'..=b'7')).count();
        // A lone digit would be a back reference.
        let (digits, radix) = if octal_digits > 1 || self.rest.starts_with('0') {
            let digits;
            (digits, self.rest) = self.rest.split_at(octal_digits);
            (digits, 8)
        } else if self.eat("x{") {
            (self.until("}")?, 16)
        } else if self.eat("x") {
            let digits;
            (digits, self.rest) = self.rest.split_at_checked(2)?;
            (digits, 16)
        } else {
            let letter = self.next()?;
            let control = "atnvfr".find(letter).map(|index| [7, 9, 10, 11, 12, 13][index]);
            return control.or((letter.is_ascii() && !letter.is_ascii_alphanumeric()).then_some(letter.into()));
        };
        u32::from_str_radix(digits, radix).ok().filter(|_| !digits.starts_with('+'))
    }
}
