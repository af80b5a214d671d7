//! Sends small integers and short strings in fewer bytes than they have, for the GPU to widen.
//!
//! The host reads its memory two or three times as fast as a link carries it. A sample suggests a width, and if some
//! other value does not fit, the column is sent again as it is.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use arrow_buffer::ArrowNativeType;
use arrow_schema::DataType;
use bytemuck::Pod;
use twinarrow_device::{Buffer, Device, Error, Gpu, Launch, Result, simd};
use twinarrow_ir::{Int, Type, gpu, with_type};

use crate::{Column, NARROW_DIGITS, Storage};

/// Fewer rows do not repay a sample and a launch.
const PACKED_FROM: usize = 1 << 20;

/// What is packed. Each value has a code, which is an `i64` that may fit a narrower integer.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Values {
    Words,
    HalfWords,
    /// Decimals of few digits, which a GPU keeps as words.
    Decimals,
    /// The code of a string of up to 7 bytes is its length in a byte, then the string.
    Views,
}

/// A code, and bits that are set if the value has none.
type Coded = (i64, u64);

fn integer_code<T: Int>(value: T) -> Coded {
    (value.cast(), 0)
}

fn decimal_code(value: i128) -> Coded {
    (value as i64, ((value >> 64) as i64 ^ (value as i64) >> 63) as u64)
}

fn view_code(view: i128) -> Coded {
    let (len, text) = (u64::from(view as u32), view as u128 >> 32);
    ((len | (text as u64) << 8) as i64, len >> 3 | (text >> 56) as u64 | (text >> 64) as u64)
}

/// Evaluates `$body` with `$code` naming the function that codes these values.
macro_rules! with_code {
    ($values:expr, $code:ident => $body:expr) => {
        with_code!($values, $code => $body,
            Words integer_code::<i64>, HalfWords integer_code::<i32>, Decimals decimal_code, Views view_code)
    };
    ($values:expr, $code:ident => $body:expr, $($variant:ident $function:expr),+) => {
        match $values {
            $(Values::$variant => {
                let $code = $function;
                $body
            })+
        }
    };
}

impl Values {
    fn of(column: &Column) -> Option<Self> {
        Some(match (column.storage(), column.data_type()) {
            (Storage::Fixed(Type::I64 | Type::U64), _) => Self::Words,
            (Storage::Fixed(Type::I32 | Type::U32), _) => Self::HalfWords,
            (Storage::Wide, DataType::Decimal128(..=NARROW_DIGITS, _)) => Self::Decimals,
            (Storage::Views, _) => Self::Views,
            _ => return None,
        })
    }

    /// The bytes of one on a GPU.
    fn bytes(self) -> usize {
        match self {
            Self::HalfWords => 4,
            Self::Words | Self::Decimals => 8,
            Self::Views => 16,
        }
    }

    /// The narrowest type that holds the codes of about `count` of a column's rows, if that saves bytes.
    fn sampled_width(self, column: &Column, count: usize) -> Option<Type> {
        let rows = (column.len() >= PACKED_FROM).then(|| (0..count).map(|at| at * (column.len() - 1) / (count - 1)))?;
        let magnitudes =
            with_code!(self, code => rows.map(|row| value(column, row)).map(code).try_fold(0, with_magnitude))?;
        let holds = |width: &Type| width.bytes() < self.bytes() && magnitudes >> (8 * width.bytes() - 1) == 0;
        [Type::I8, Type::I16, Type::I32, Type::I64].into_iter().find(holds)
    }
}

fn with_magnitude(others: i64, (code, lost): Coded) -> Option<i64> {
    (lost == 0).then_some(others | code ^ code >> 63)
}

fn value<T: Pod>(column: &Column, row: usize) -> T {
    let (chunk, row) = column.locate(row);
    let chunk = &column.chunks()[chunk];
    bytemuck::pod_read_unaligned(&chunk.values.host()[(chunk.offset + row) * size_of::<T>()..][..size_of::<T>()])
}

impl Column {
    /// About how many bytes each of a host column's values takes on its way to a GPU, if it is packed.
    pub(crate) fn packed_width(&self) -> Option<usize> {
        let values = Values::of(self)?;
        values.sampled_width(self, 32).map(Type::bytes).or((values == Values::Decimals).then_some(8))
    }

    /// The values on `gpu`, if they can be packed on their way. Decimals then take 64 bits there, and no view needs
    /// a heap.
    pub(crate) fn send_packed(&self, gpu: &'static Gpu, pieces: &[Buffer]) -> Result<Option<Buffer>> {
        let Some(values) = Values::of(self) else { return Ok(None) };
        let sent_as = |width: Type| with_type!(width, N => with_code!(values, code => send_codes::<_, N>(gpu, pieces, code)), I8 i8, I16 i16, I32 i32, I64 i64);
        if let Some(width) = (!gpu.shares_memory()).then(|| values.sampled_width(self, 256)).flatten() {
            match sent_as(width).and_then(|codes| codes.map(|codes| widened(gpu, &codes, width, values)).transpose()) {
                // There may be room without the codes.
                Ok(None) | Err(Error::OutOfMemory(_)) => {}
                outcome => return outcome,
            }
        }
        if values == Values::Decimals { sent_as(Type::I64) } else { Ok(None) }
    }
}

/// The codes as `N`s, if they all fit.
fn send_codes<T: ArrowNativeType, N: Int + Pod>(
    gpu: &'static Gpu,
    pieces: &[Buffer],
    code: impl Fn(T) -> Coded + Sync,
) -> Result<Option<Buffer>> {
    let is_lost = AtomicBool::new(false);
    let codes = send_converted(gpu, pieces, |_, values: &[T], codes: &mut [N]| {
        if is_lost.load(Relaxed) {
            return;
        }
        let lost = convert_all(values, codes, 0, |lost, value| {
            let (code, uncoded) = code(value);
            let excess = (code as u64).wrapping_add(1 << (N::BITS - 1)).unbounded_shr(N::BITS);
            (lost | uncoded | excess, N::from_i64(code))
        });
        if lost != 0 {
            is_lost.store(true, Relaxed);
        }
    })?;
    Ok((!is_lost.into_inner()).then_some(codes))
}

/// Folds over `values`, each of which also gives one of `targets`. Memory is kept busy meanwhile.
pub(crate) fn convert_all<T: Copy, U, S>(
    values: &[T],
    targets: &mut [U],
    mut state: S,
    step: impl Fn(S, T) -> (S, U),
) -> S {
    const LINE: usize = 64;
    const BLOCK: usize = 16 * LINE;
    const AHEAD: usize = 4 * BLOCK;
    let rows = BLOCK / size_of::<T>();
    simd::vectorised(
        #[inline(always)]
        || {
            for (values, targets) in values.chunks(rows).zip(targets.chunks_mut(rows)) {
                (0..BLOCK).step_by(LINE).for_each(|at| simd::prefetch(values.as_ptr().wrapping_byte_add(AHEAD + at)));
                for (target, &value) in targets.iter_mut().zip(values) {
                    (state, *target) = step(state, value);
                }
            }
            state
        },
    )
}

/// Joins the pieces on `gpu`. `convert` is given runs of values, each with the index of its piece.
pub(crate) fn send_converted<T: ArrowNativeType, U: Pod>(
    gpu: &'static Gpu,
    pieces: &[Buffer],
    convert: impl Fn(usize, &[T], &mut [U]) + Sync,
) -> Result<Buffer> {
    let pieces = Vec::from_iter(pieces.iter().map(|piece| piece.host().typed_data::<T>()));
    let mut starts = vec![0];
    pieces.iter().for_each(|piece| starts.push(starts[starts.len() - 1] + piece.len()));
    gpu.upload_with(starts[pieces.len()] * size_of::<U>(), |offset, target| {
        let (mut row, mut target) = (offset / size_of::<U>(), bytemuck::cast_slice_mut::<u8, U>(target));
        while !target.is_empty() {
            let piece = starts.partition_point(|&start| start <= row) - 1;
            let values = &pieces[piece][row - starts[piece]..];
            let (run, rest) = target.split_at_mut(values.len().min(target.len()));
            convert(piece, &values[..run.len()], run);
            (row, target) = (row + run.len(), rest);
        }
    })
}

fn widened(gpu: &'static Gpu, codes: &Buffer, width: Type, values: Values) -> Result<Buffer> {
    let count = codes.len() / width.bytes();
    let output = Device::Gpu(gpu).allocate(count * values.bytes())?;
    with_type!(width, N => widen::<N>(gpu, count as u64, codes, &output, values), I8 i8, I16 i16, I32 i32, I64 i64)?;
    Ok(output)
}

fn widen<N: Int>(gpu: &'static Gpu, count: u64, codes: &Buffer, output: &Buffer, values: Values) -> Result<()> {
    // A thread takes several rows, so that starting it costs less than they do.
    let launch = Launch::per_thread("widen", count.div_ceil(8));
    let arguments = (count, codes.typed::<N>(), output.typed::<i32>(), output.typed::<u64>());
    gpu.launch(launch, &values.bytes(), arguments, |&bytes, (count, codes, half_words, words)| {
        gpu::for_each_thread(count, |row| {
            let code = codes.load(row).cast::<i64>().cast::<u64>();
            match bytes {
                4 => half_words.store(row, code.cast::<i32>()),
                8 => words.store(row, code),
                _ => {
                    words.store(row * 2, code & 0xff | code >> 8 << 32);
                    words.store(row * 2 + 1, code >> 40);
                }
            }
        });
    })
}
