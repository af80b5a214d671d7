//! Row functions that produce strings.

use std::any::TypeId;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::marker::PhantomData;

use twinarrow_ir::kernel::Value;
use twinarrow_ir::{Appender, Bundle, Emitter, Native, Trace, Type};

use super::function::{TileRow, Traced};
use super::{Builder, Form, Instruction, Lane, Lanes, MAX_LANES, Program, RowFunction, Step};

/// The [`WriteFunction`] for a function of a bundle and a [`Writer`](twinarrow_ir::Writer), whose first generic
/// parameter is the machine.
///
/// ```
/// use twinarrow_ir::{Machine, Text, V, Writer};
///
/// #[inline(always)]
/// fn quote<M: Machine>((text, mark): (Text<M>, V<M, u8>), out: &impl Writer<M>) {
///     out.byte(mark);
///     out.text(text);
///     out.byte(mark);
/// }
/// # let mut builder = twinarrow_kernels::Builder::new([]);
/// # let (address, len, valid) = (builder.constant(0u64), builder.constant(0u64), twinarrow_kernels::Lane::TRUE);
/// let mark = builder.literal(b'"');
/// let quoted = builder.write(twinarrow_kernels::writing!(quote), &[address, len, mark], valid);
/// ```
///
/// It runs only on the rows that are wanted. Find the rows that fail with a [`row!`](crate::row) function first.
#[macro_export]
macro_rules! writing {
    ($function:ident $(::<$($generic:tt),*>)?) => {
        $crate::WriteFunction::new(
            #[inline(always)]
            |arguments, out| $function::<::twinarrow_ir::Native $($(, $generic)*)?>(arguments, out),
            |arguments, out| $function::<::twinarrow_ir::Trace $($(, $generic)*)?>(arguments, out),
        )
    };
}

/// A function that writes one row's string. Make one with [`writing!`].
#[derive(Clone, Copy)]
pub struct WriteFunction {
    twins: &'static dyn Twins,
    pub(crate) byte_map: Option<ByteMap>,
}

/// What a write does to each byte of its first argument.
#[derive(Clone, Copy)]
pub(crate) struct ByteMap {
    pub map: RowFunction,
    pub needs_ascii: bool,
}

/// One tile of a write on the CPU.
pub(crate) struct TileWrite<'a> {
    pub arguments: [*mut u8; MAX_LANES],
    /// A bit for each row.
    pub wanted: &'a [u64],
    /// Receives the bytes written before each row.
    pub starts: &'a mut [u64],
}

impl WriteFunction {
    /// Pairs the two instances of one generic function.
    pub fn new<A, B, N, T>(native: N, traced: T) -> Self
    where
        A: Bundle<Native> + 'static,
        B: Bundle<Trace> + 'static,
        N: Fn(A, &Appender) + Send + Sync + 'static,
        T: Fn(B, &Emitter) + Send + Sync + 'static,
    {
        const { assert!(size_of::<(N, T)>() == 0, "a row function captures nothing, so leaking it is free") };
        const { assert!(A::LANES <= MAX_LANES) };
        Self { twins: Box::leak(Box::new(Pair(native, traced, PhantomData))), byte_map: None }
    }

    /// Promises that it writes `map` of each byte of its first argument, or if it `needs_ascii` that it does so for
    /// ASCII text. The CPU then maps whole runs of rows at once.
    pub fn mapping_bytes(self, map: RowFunction, needs_ascii: bool) -> Self {
        assert_eq!(map.signature(), [[Type::U8]; 2]);
        Self { byte_map: Some(ByteMap { map, needs_ascii }), ..self }
    }

    /// Gives the number of bytes that the tile needs, which have been written if `out` had room.
    ///
    /// # Safety
    /// The arguments must point to a value of the signature's type for each row, with booleans as bytes.
    pub(crate) unsafe fn run(self, tile: &mut TileWrite, out: Appender) -> usize {
        // SAFETY: the caller's promise.
        unsafe { self.twins.run(tile, out) }
    }

    pub(crate) fn trace(self, arguments: &[Value], out: &Emitter) {
        self.twins.trace(arguments, out);
    }
}

impl PartialEq for WriteFunction {
    fn eq(&self, other: &Self) -> bool {
        self.twins.identity().0 == other.twins.identity().0
    }
}

impl Eq for WriteFunction {}

impl Hash for WriteFunction {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.twins.identity().0.hash(state);
    }
}

impl fmt::Debug for WriteFunction {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(self.twins.identity().1)
    }
}

trait Twins: Send + Sync {
    fn identity(&self) -> (TypeId, &'static str);
    fn signature(&self) -> Vec<Type>;
    unsafe fn run(&self, tile: &mut TileWrite, out: Appender) -> usize;
    fn trace(&self, arguments: &[Value], out: &Emitter);
}

struct Pair<A, B, N, T>(N, T, PhantomData<fn(A, B)>);

impl<A: Bundle<Native>, B: Bundle<Trace>, N, T> Twins for Pair<A, B, N, T>
where
    N: Fn(A, &Appender) + Send + Sync,
    T: Fn(B, &Emitter) + Send + Sync + 'static,
{
    fn identity(&self) -> (TypeId, &'static str) {
        (TypeId::of::<T>(), std::any::type_name::<T>())
    }

    fn signature(&self) -> Vec<Type> {
        let mut types = Vec::new();
        A::types(&mut types);
        types
    }

    unsafe fn run(&self, tile: &mut TileWrite, out: Appender) -> usize {
        crate::cpu::simd::vectorised(
            #[inline(always)]
            move || {
                // Copies, so that written bytes are known not to change them.
                let (arguments, wanted, out) = (tile.arguments, tile.wanted, out);
                for ((first, starts), &wanted) in (0..).step_by(64).zip(tile.starts.chunks_mut(64)).zip(wanted) {
                    for (bit, start) in starts.iter_mut().enumerate() {
                        *start = out.written() as u64;
                        if wanted >> bit & 1 != 0 {
                            self.0(A::read(&mut TileRow { lanes: &arguments, next: 0, row: first + bit }), &out);
                        }
                    }
                }
                out.written()
            },
        )
    }

    fn trace(&self, arguments: &[Value], out: &Emitter) {
        self.1(B::read(&mut Traced(arguments.iter().rev().copied().collect())), out);
    }
}

impl Builder {
    /// The strings that `function` writes, as [`Form::Text`]. Rows that are dropped or not `wanted` need not be
    /// written: their strings are readable junk.
    pub fn write(&mut self, function: WriteFunction, arguments: &[Lane], wanted: Lane) -> Form {
        let (expected, given) = (function.twins.signature(), arguments.iter().map(|lane| lane.element));
        assert!(given.eq(expected.iter().copied()), "{function:?} takes {expected:?}, not {arguments:?}");
        let wanted = self.and(wanted, self.live());
        let text = self.push(Step::Write { function, arguments: Lanes::from(arguments), wanted }, &[Type::U64; 2]);
        Form::Text([text[0], text[1]])
    }
}

impl Program {
    /// The instructions that write strings, in order.
    pub fn writes(&self) -> impl Iterator<Item = &Instruction> {
        self.instructions.iter().filter(|instruction| matches!(instruction.step, Step::Write { .. }))
    }

    /// Which of the [`writes`](Self::writes) yields these lanes.
    pub fn write_of(&self, text: &[Lane]) -> Option<usize> {
        self.writes().position(|write| write.results[..] == *text)
    }
}
