//! Traces a program of nothing but booleans for 32 rows at once.

use twinarrow_column::Storage;
use twinarrow_ir::gpu::Val;
use twinarrow_ir::{Text, Type, V};

use super::TracedInputs;
use crate::program::{Instruction, Lane, Logic, Part, Program, Step};

/// Whether [`TracedInputs::evaluate_words`] can run it.
pub fn is_bitwise(program: &Program) -> bool {
    program.instructions.iter().all(|Instruction { step, results }| match step {
        Step::Constant(..) | Step::Literal(_) | Step::Logic(..) => results[0].element == Type::Bool,
        _ => matches!(step, Step::Load { part: Part::Validity | Part::Stored(Storage::Bits), index: None, .. }),
    })
}

/// A word whose lowest `count` bits are set.
pub fn low_bits(count: Val<u32>) -> Val<u32> {
    ((V::lit(1u64) << count) - 1).cast()
}

/// Up to 32 bits of a bitmap, from bit `first`. Those after them may be anything.
///
/// # Safety
/// The bits must be readable.
pub unsafe fn read(bitmap: Val<u64>, first: Val<u64>, count: Val<u32>) -> Val<u32> {
    let skipped = first.cast::<u32>() % 8;
    let bytes = count.eq(0).select(0, (skipped + count + 7) / 8);
    // SAFETY: each of these bytes holds one of the bits.
    (unsafe { Text::new(bitmap + first / 8, bytes.cast()) }.word(0) >> skipped).cast()
}

impl TracedInputs {
    /// One word of the bitmap of each of some lanes. Bits past the last row are clear.
    pub fn evaluate_words(&self, word: Val<u64>, lanes: impl IntoIterator<Item = Lane>) -> Vec<Val<u32>> {
        let count = (self.rows - self.rows.min(word * 32)).min(32).cast::<u32>();
        let mut words = vec![V::lit(0); self.program.lane_count];
        for Instruction { step, results } in &self.program.instructions {
            words[results[0].id as usize] = match *step {
                Step::Constant(bit, _) => -V::lit(bit as u32),
                Step::Literal(index) => -self.literals[index].cast::<u32>(),
                Step::Load { source, part, .. } => {
                    let (at, _) = self.sources[self.program.slot(source)];
                    let (bitmap, first) = match part {
                        Part::Validity => (at.validity, at.first_validity_bit),
                        _ => (at.values, at.first_value_bit),
                    };
                    // SAFETY: the column has these rows.
                    unsafe { read(bitmap, first + word * 32, count) }
                }
                Step::Logic(logic, a, b) => {
                    let (a, b) = (words[a.id as usize], words[b.id as usize]);
                    match logic {
                        Logic::And => a & b,
                        Logic::Or => a | b,
                        Logic::Xor => a ^ b,
                    }
                }
                _ => unreachable!("the program is bitwise"),
            };
        }
        lanes.into_iter().map(|lane| words[lane.id as usize] & low_bits(count)).collect()
    }
}
