//! Decompresses Snappy. A page of numbers is a literal of a few bytes and then a short copy, over and over.
//!
//! Read in turn, each tag waits for the one before it. So vectors first find how long such a pair would be at every
//! byte, and one load then leads from a pair to the next.

use std::hint::select_unpredictable;

use twinarrow_device::simd::vectorised;

use crate::parquet::{little_endian, varint};

/// Copies move blocks of this length, which may run past their ends.
const BLOCK: usize = 16;
const WORD: usize = 8;
const LONGEST_COPY: usize = 64;
/// The longest literal of a pair.
const SHORT: u8 = 4;
/// How many bytes of input have their pairs measured at once.
const TILE: usize = 1024;

/// What the tag of a copy says.
#[derive(Clone, Copy)]
struct Tag {
    len: u32,
    /// The distance is these bits, and those that the mask keeps of the next two bytes.
    high: u16,
    mask: u16,
}

/// The tags that no pair has are given a distance of zero.
static COPIES: [Tag; 256] = {
    let (mut copies, mut tag) = ([Tag { len: 1, high: 0, mask: 0 }; 256], 0);
    while tag < 256 {
        match tag % 4 {
            1 => copies[tag as usize] = Tag { len: tag / 4 % 8 + 4, high: tag as u16 / 32 * 256, mask: 0xff },
            2 => copies[tag as usize] = Tag { len: tag / 4 + 1, high: 0, mask: 0xffff },
            _ => {}
        }
        tag += 1;
    }
    copies
};

/// For the first tag of a pair, the length of its literal, and how many bits come before its copy.
static LITERALS: [[u8; 2]; 256] = {
    let (mut literals, mut len) = ([[0; 2]; 256], 1);
    while len <= SHORT {
        literals[4 * (len as usize - 1)] = [len, 8 * (1 + len)];
        len += 1;
    }
    literals
};

/// `None` if the input is damaged.
pub(super) fn decompress(mut input: &[u8]) -> Option<Vec<u8>> {
    // No item gives more than the longest copy, which takes three bytes.
    let len = varint(&mut input).map(|len| len as usize).filter(|&len| len / LONGEST_COPY <= input.len() / 3 + 1)?;
    let (mut output, mut written) = (vec![0; len + LONGEST_COPY], 0);
    while input.len() >= TILE + BLOCK {
        written = vectorised(
            #[inline(always)]
            || tile(&mut input, &mut output, written),
        )?;
    }
    while !input.is_empty() {
        written += item(&mut input, &mut output, written)?;
    }
    output.truncate(len);
    (written == len).then_some(output)
}

/// Takes the items that start in the first tile, and returns how far the output is then written.
#[inline(always)]
fn tile(input: &mut &[u8], output: &mut [u8], mut written: usize) -> Option<usize> {
    let (tile, mut read) = (input.first_chunk()?, 0);
    let pair_lens = pair_lens(tile);
    while read < TILE {
        let word = u64::from_le_bytes(*tile[read..].first_chunk()?);
        let [literal, skipped] = LITERALS[word as usize % 256].map(usize::from);
        let copy = (word >> skipped) as usize;
        let Tag { len, high, mask } = COPIES[copy % 256];
        let (len, distance) = (len as usize, usize::from(high | (copy >> 8) as u16 & mask));
        let start = written + literal;
        if distance >= literal + len && distance <= start && start + LONGEST_COPY <= output.len() {
            // SAFETY: the source starts within the output, and both have room for the longest copy.
            unsafe {
                let target = output.as_mut_ptr().add(start);
                let source = target.sub(distance);
                // In sorted numbers the source is the copy before. A wider load, or one after the literal, would stall.
                let first = source.cast::<[u8; WORD]>().read();
                target.sub(literal).cast::<[u8; SHORT as usize]>().write(((word >> 8) as u32).to_le_bytes());
                target.cast::<[u8; WORD]>().write(first);
                target.add(WORD).copy_from(source.add(WORD), BLOCK - WORD);
                if len > BLOCK {
                    target.add(BLOCK).copy_from(source.add(BLOCK), LONGEST_COPY - BLOCK);
                }
            }
            (read, written) = (read + usize::from(pair_lens[read]), start + len);
        } else {
            let mut rest = &input[read..];
            written += item(&mut rest, output, written)?;
            read = input.len() - rest.len();
        }
    }
    *input = &input[read..];
    Some(written)
}

/// For each byte, the length of a copy that starts there, or of a short literal and the copy after it.
#[inline(always)]
fn pair_lens(tile: &[u8; TILE + BLOCK]) -> [u8; TILE] {
    let mut lens = [0; TILE];
    for (at, len) in lens.iter_mut().enumerate() {
        let with_copy = |skipped: u8| skipped + 1 + tile[at + usize::from(skipped)] % 4;
        let with_literal = |other, len: u8| select_unpredictable(tile[at] == 4 * (len - 1), with_copy(1 + len), other);
        *len = (1..SHORT + 1).fold(with_copy(0), with_literal);
    }
    lens
}

/// Takes an item of any kind, and returns how many bytes it stands for.
#[inline(always)]
fn item(input: &mut &[u8], output: &mut [u8], written: usize) -> Option<usize> {
    let tag = usize::from(*input.split_off_first()?);
    let mut number = |len| input.split_off(..len).map(little_endian);
    let (len, distance) = match tag % 4 {
        0 => {
            let len = 1 + if tag / 4 < 60 { tag / 4 } else { number(tag / 4 - 59)? };
            output.get_mut(written..written + len)?.copy_from_slice(input.split_off(..len)?);
            return Some(len);
        }
        1 => (tag / 4 % 8 + 4, tag / 32 * 256 + number(1)?),
        2 => (tag / 4 + 1, number(2)?),
        _ => (tag / 4 + 1, number(4)?),
    };
    let source = written.checked_sub(distance).filter(|_| distance > 0)?;
    let span = output.get_mut(source..written + len + BLOCK)?;
    if distance >= BLOCK {
        (0..len).step_by(BLOCK).for_each(|done| span.copy_within(done..done + BLOCK, distance + done));
    } else {
        // The copy overlaps itself, and so repeats a pattern.
        let mut pattern = u128::from_le_bytes(*span.first_chunk()?) & ((1 << (8 * distance)) - 1);
        let mut filled = distance;
        while filled < BLOCK {
            (pattern, filled) = (pattern | pattern << (8 * filled), 2 * filled);
        }
        let (mut done, step) = (0, BLOCK - usize::from(BLOCK as u8 % distance as u8));
        while done < len {
            span[distance + done..][..BLOCK].copy_from_slice(&pattern.to_le_bytes());
            done += step;
        }
    }
    Some(len)
}
