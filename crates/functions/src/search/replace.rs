//! Writes a text with its matches replaced.

use std::ops::Range;

use twinarrow_device::{Error, Result};
use twinarrow_ir::{Machine, Text, V, Var, Writer, repeat};
use twinarrow_kernels::{Builder, Lane, WriteFunction, writing};

use super::pattern::{Wanted, with_automaton, with_finder, with_groups};
use super::{Encoding, Finder, Groups, NOWHERE, Pattern, Span, Table, address, barriers, column, entries};

/// The groups that a replacement can name.
const NAMEABLE: [u32; 10] = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9];
const NO_GROUP: u32 = u32::MAX;

// The words of a replacement's table.
/// 1 if the text is UTF-8, whose characters an empty match must not split.
const IS_UTF8: u64 = 0;
const LEN: u64 = 1;
/// Two for each [`Piece`]: its bytes, then their number below its group.
const PIECES: u64 = 2;

/// Up to 8 bytes, and then perhaps a group.
#[derive(Default)]
struct Piece {
    bytes: u64,
    len: u32,
    group: Option<u32>,
}

/// What each match becomes.
pub(crate) struct Replacement {
    pieces: Vec<Piece>,
    encoding: Encoding,
}

impl Replacement {
    /// Plain text.
    pub fn literal(text: &[u8], encoding: Encoding) -> Result<Self> {
        let mut replacement = Self::empty(text, encoding)?;
        text.iter().for_each(|&byte| replacement.push(byte));
        Ok(replacement)
    }

    /// Text in which `\0` to `\9` stand for the groups of `pattern`, and `\\` for a backslash.
    pub fn template(text: &[u8], encoding: Encoding, pattern: &Pattern) -> Result<Self> {
        let groups = pattern.syntax()?.groups.len();
        let (mut replacement, mut bytes) = (Self::empty(text, encoding)?, text.iter().copied());
        while let Some(byte) = bytes.next() {
            match (byte == b'\\').then(|| bytes.next()) {
                None | Some(Some(b'\\')) => replacement.push(byte),
                Some(Some(digit @ b'0'..=b'9')) if usize::from(digit - b'0') <= groups => {
                    replacement.open_piece(|_| true).group = Some((digit - b'0').into());
                }
                Some(Some(digit @ b'0'..=b'9')) => {
                    return Err(invalid(&format!("it names group {} of only {groups}", char::from(digit))));
                }
                Some(_) => return Err(invalid(r"'\' must be followed by a digit or '\'")),
            }
        }
        Ok(replacement)
    }

    fn empty(text: &[u8], encoding: Encoding) -> Result<Self> {
        if encoding == Encoding::Utf8 && str::from_utf8(text).is_err() {
            return Err(invalid("invalid UTF-8"));
        }
        Ok(Self { pieces: Vec::new(), encoding })
    }

    fn push(&mut self, byte: u8) {
        let piece = self.open_piece(|piece| piece.len < 8);
        piece.bytes |= u64::from(byte) << (8 * piece.len);
        piece.len += 1;
    }

    /// The last piece if it has no group yet and `has_room`, or else a new one.
    fn open_piece(&mut self, has_room: fn(&Piece) -> bool) -> &mut Piece {
        if !self.pieces.last().is_some_and(|last| last.group.is_none() && has_room(last)) {
            self.pieces.push(Piece::default());
        }
        self.pieces.last_mut().expect("there is a piece")
    }

    fn words(&self) -> Vec<u64> {
        let header = [u64::from(self.encoding == Encoding::Utf8), PIECES + 2 * self.pieces.len() as u64];
        let words =
            |piece: &Piece| [piece.bytes, u64::from(piece.len) | u64::from(piece.group.unwrap_or(NO_GROUP)) << 32];
        header.into_iter().chain(self.pieces.iter().flat_map(words)).collect()
    }
}

fn invalid(cause: &str) -> Error {
    Error::Invalid(format!("Invalid replacement string: {cause}"))
}

/// The function that replaces the first `limit` matches, and the arguments that it takes after the text.
pub(crate) fn writer(
    builder: &mut Builder,
    pattern: &Pattern,
    replacement: &Replacement,
    limit: u64,
) -> Result<(WriteFunction, [Lane; 4])> {
    let (function, [finder, groups]) = if replacement.pieces.iter().any(|piece| piece.group > Some(0)) {
        let ((finder_kind, finder), (groups_kind, groups)) =
            (&*pattern.automaton(Wanted::All)?, &*pattern.groups(&NAMEABLE)?);
        let function = with_automaton!(finder_kind, F => with_groups!(groups_kind, G => writing!(replaced::<F, G>)));
        (function, [finder, groups].map(|table| address(builder, table)))
    } else {
        let (kind, finder) = pattern.finder(Wanted::All)?;
        (with_finder!(kind, F => writing!(replaced::<F, WholeMatch>)), [address(builder, &finder); 2])
    };
    let (replacement, limit) = (address(builder, &column(replacement.words())?), builder.literal(limit));
    Ok((function, [finder, groups, replacement, limit]))
}

/// Finds group 0, for which it needs no table.
struct WholeMatch;

impl Groups for WholeMatch {
    #[inline(always)]
    fn group<M: Machine>(_: Table<M>, _: Text<M>, whole: Span<M>, _: V<M, u32>) -> Span<M> {
        whole
    }
}

/// Those of the finder, the groups and the replacement.
type Tables<M> = (Table<M>, Table<M>, Table<M>);

/// The part of a text that this call must write. A GPU shares a long one if a sample of it has a barrier, unless all
/// the wanted matches are near its start.
#[inline(always)]
fn own_part<M: Machine, F: Finder>(
    finder: Table<M>,
    text: Text<M>,
    limit: V<M, u64>,
    out: &impl Writer<M>,
) -> Range<V<M, u64>> {
    const SAMPLE: u64 = 128;
    if text.len().known().is_some() {
        return V::lit(0)..text.len();
    }
    if out.is_shared() {
        return barriers::aligned(finder, text, out.share(text.len()));
    }
    let is_worth_dividing = || {
        let are_near = || F::take_matches(finder, text.slice(0, SAMPLE), limit, |_| V::lit(true)).eq(limit);
        let has_barrier = || barriers::next(finder, text.skip(text.len() / 2).slice(0, SAMPLE), V::lit(0)).lt(SAMPLE);
        limit.le(SAMPLE).choose(are_near, || V::lit(false)).choose(|| V::lit(false), has_barrier)
    };
    let is_divisible = text.len().gt(2 * SAMPLE).choose(is_worth_dividing, || V::lit(false));
    V::lit(0)..is_divisible.select(out.share(is_divisible.select(text.len(), 0)).end, text.len())
}

#[inline(always)]
fn replaced<M: Machine, F: Finder, G: Groups>(
    (whole, (finder, groups, replacement), limit): (Text<M>, Tables<M>, V<M, u64>),
    out: &impl Writer<M>,
) {
    let words = entries::<M, u64>(replacement);
    let part = own_part::<M, F>(finder, whole, limit, out);
    let text = barriers::searched(whole, &part);
    let counted = || F::take_matches(finder, text, limit, |_| V::lit(true));
    let limit = limit - out.earlier(|| limit.eq(u64::MAX).choose(|| V::lit(0), counted)).min(limit);
    let (copied, previous_end) = (Var::<M, u64>::new(0), Var::<M, u64>::new(NOWHERE));
    F::take_matches(
        finder,
        text,
        limit,
        #[inline(always)]
        |found| {
            let splits_character = || words.load(IS_UTF8).ne(0) & text.continues(found.start);
            let is_misplaced = || found.start.eq(previous_end.get()) | splits_character();
            let is_replaced = !found.is_empty().choose(is_misplaced, || V::lit(false));
            is_replaced.then(
                #[inline(always)]
                || {
                    out.text(text.slice(copied.get(), found.start));
                    write_pieces::<M, G>(replacement, groups, text, found, out);
                    copied.set(found.end);
                    previous_end.set(found.end);
                },
            );
            is_replaced
        },
    );
    out.last_text(text.slice(copied.get(), part.end - part.start));
}

#[inline(always)]
fn write_pieces<M: Machine, G: Groups>(
    replacement: Table<M>,
    groups: Table<M>,
    text: Text<M>,
    found: Span<M>,
    out: &impl Writer<M>,
) {
    let words = entries::<M, u64>(replacement);
    repeat(
        PIECES,
        words.load(LEN),
        2,
        #[inline(always)]
        |piece| {
            let (len, group) = (words.load(piece + 1).cast::<u32>(), (words.load(piece + 1) >> 32).cast::<u32>());
            out.word(words.load(piece), len);
            group.ne(NO_GROUP).then(
                #[inline(always)]
                || {
                    let span = G::group(groups, text, found, group);
                    out.text(text.slice(span.start, span.end));
                },
            );
        },
    );
}
