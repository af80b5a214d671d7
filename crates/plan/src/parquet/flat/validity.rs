//! Which rows of a batch have values.

use arrow_buffer::{BooleanBuffer, Buffer, NullBuffer};

/// Levels come in short runs, for which arrow-rs's builder is slow.
#[derive(Default)]
pub(super) struct Validity {
    words: Vec<u64>,
    /// The bits that do not yet fill a word, and their number.
    rest: u64,
    rest_len: usize,
}

impl Validity {
    /// Appends up to 63 bits. Those above them must be zero.
    #[inline(always)]
    pub fn push(&mut self, bits: u64, len: usize) {
        self.rest |= bits << self.rest_len;
        self.rest_len += len;
        if self.rest_len >= 64 {
            self.words.push(self.rest);
            self.rest_len -= 64;
            self.rest = bits >> (len - self.rest_len);
        }
    }

    /// Moves values to the valid rows, and gives the others zero.
    pub fn spread<const N: usize>(mut self, values: &mut Vec<[u8; N]>) -> NullBuffer {
        let (rows, mut source) = (64 * self.words.len() + self.rest_len, values.len());
        self.words.extend(Some(self.rest).filter(|_| self.rest_len > 0));
        values.resize(64 * self.words.len(), [0; N]);
        for (index, &word) in self.words.iter().enumerate().rev() {
            source -= word.count_ones() as usize;
            let block: [[u8; N]; 64] = *values[source..].first_chunk().expect("a value only moves up");
            let mut next = 0;
            for (row, value) in values[64 * index..][..64].iter_mut().enumerate() {
                let is_valid = word >> row & 1 == 1;
                *value = *std::hint::select_unpredictable(is_valid, &block[next % 64], &[0; N]);
                next += usize::from(is_valid);
            }
        }
        values.truncate(rows);
        BooleanBuffer::new(Buffer::from_vec(self.words), 0, rows).into()
    }
}
