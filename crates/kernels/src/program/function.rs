//! A generic Rust function as both a vectorised loop and a recipe for kernel IR.

use std::any::TypeId;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::marker::PhantomData;
use std::ops::RangeInclusive;

use twinarrow_ir::kernel::Value;
use twinarrow_ir::{Bundle, LaneSink, LaneSource, Native, Scalar, Trace, Type, V};

use crate::cpu::lookahead::touch_if_scattered;
use crate::cpu::shortcut::Condition;
use crate::cpu::simd::vectorised;
use crate::gpu::together::Sharing;

/// The most lanes that a row function takes or returns.
pub(crate) const MAX_LANES: usize = 12;

/// The [`RowFunction`] for a function whose first generic parameter is the machine.
///
/// ```
/// use twinarrow_ir::{Int, Machine, V};
///
/// #[inline(always)]
/// fn add_checked<M: Machine, T: Int>(a: V<M, T>, b: V<M, T>) -> (V<M, T>, V<M, bool>) {
///     (a + b, (a + b).lt(a) ^ b.lt(T::ZERO))
/// }
/// let function = twinarrow_kernels::row!(add_checked::<i32>);
/// ```
///
/// The function must be total: it also runs on the junk under nulls and on rows that a filter has dropped.
#[macro_export]
macro_rules! row {
    ($function:ident $(::<$($generic:tt),*>)?) => {
        $crate::RowFunction::new(
            $function::<::twinarrow_ir::Native $($(, $generic)*)?>,
            #[inline(always)]
            || {
                let native = $function::<::twinarrow_ir::Native $($(, $generic)*)?>;
                $crate::RowFunction::pointer_for(native).unwrap_or(native)
            },
            $function::<::twinarrow_ir::Trace $($(, $generic)*)?>,
        )
    };
}

/// A function of one row's lanes. Make one with [`row!`].
#[derive(Clone, Copy)]
pub struct RowFunction {
    twins: &'static dyn Twins,
    shortcut: Option<(&'static dyn Twins, Condition)>,
    tiles: Option<WordTiles>,
    together: Option<(&'static dyn Recipe, Sharing)>,
    walked: Option<&'static dyn Recipe>,
}

/// From the arguments of one or more rows to their results, where all are `u64`s.
pub(crate) type WordTiles = fn(&[&[u64]; MAX_LANES], &mut [u64]);

impl RowFunction {
    /// Pairs the two instances of one generic function.
    ///
    /// The native one is called through a constant `pointer`, which LLVM resolves and inlines. Calling the item
    /// generically would go through a shim that it leaves out of line, and unvectorised, once the function is long.
    pub fn new<N, P, T, A, B: 'static>(_: N, pointer: P, traced: T) -> Self
    where
        N: Callable<Native, A>,
        A: Pointer,
        P: Fn() -> A + Copy + Send + Sync + 'static,
        T: Callable<Trace, B>,
    {
        const { assert!(size_of::<(P, T)>() == 0, "a row function captures nothing, so leaking it is free") };
        const { assert!(N::Arguments::LANES <= MAX_LANES && N::Results::LANES <= MAX_LANES) };
        let twins = Box::leak(Box::new(Pair::<P, T, B>(pointer, traced, PhantomData)));
        Self { twins, shortcut: None, tiles: None, together: None, walked: None }
    }

    /// Promises that where its first argument is ASCII text, `quicker` gives the same. The CPU then uses that for runs
    /// of rows that it finds to be ASCII, looking if they have at most `mean_len` bytes each.
    pub fn or_on_ascii(self, quicker: Self, mean_len: usize) -> Self {
        self.with_shortcut(quicker, Condition::Ascii { mean_len })
    }

    /// Promises that where the integer or boolean in argument `lane` is within `range`, `quicker` gives the same. The
    /// CPU then uses that for runs of such rows.
    pub fn or_within(self, quicker: Self, lane: u8, range: RangeInclusive<i32>) -> Self {
        let (least, greatest) = range.into_inner();
        let element = self.signature()[0][usize::from(lane)];
        self.with_shortcut(quicker, Condition::Within { lane, element, least, greatest })
    }

    /// Promises that `tiles` gives the same, for a function from `u64`s to one `u64`. The CPU then uses that, so that
    /// neighbouring rows can share work or overlap their misses.
    pub(crate) fn by_tiles(self, tiles: WordTiles) -> Self {
        let [arguments, results] = self.signature();
        assert!(arguments.iter().all(|&lane| lane == Type::U64) && results == [Type::U64]);
        Self { tiles: Some(tiles), ..self }
    }

    fn with_shortcut(self, quicker: Self, condition: Condition) -> Self {
        assert_eq!(self.signature(), quicker.signature());
        Self { shortcut: Some((quicker.twins, condition)), ..self }
    }

    /// Promises that where its first argument is a text that is not empty, `together` gives the same when a whole
    /// subgroup calls it with that one row. A GPU then uses it for long rows. [`together`](crate::together) has the
    /// usual folds.
    pub fn sharing<T: Callable<Trace, B>, B: 'static>(self, rows: Sharing, together: T) -> Self {
        const { assert!(size_of::<T>() == 0, "a row function captures nothing, so leaking it is free") };
        assert_eq!(self.signature(), signature::<Trace, T::Arguments, T::Results>());
        Self { together: Some((Box::leak(Box::new(Pair::<(), T, B>((), together, PhantomData))), rows)), ..self }
    }

    /// Has a long row [shared](Self::sharing) by how many bytes `walked` expects one thread to go through, and not by
    /// its length. That takes the same arguments.
    pub fn walking<T: Callable<Trace, B, Results = V<Trace, u64>>, B: 'static>(self, walked: T) -> Self {
        const { assert!(size_of::<T>() == 0, "a row function captures nothing, so leaking it is free") };
        assert_eq!(self.signature()[0], signature::<Trace, T::Arguments, T::Results>()[0]);
        Self { walked: Some(Box::leak(Box::new(Pair::<(), T, B>((), walked, PhantomData)))), ..self }
    }

    /// Names the pointer type that a function coerces to, for [`row!`].
    #[doc(hidden)]
    #[inline(always)]
    pub fn pointer_for<A>(_: impl Callable<Native, A>) -> Option<A> {
        None
    }

    /// The types of the lanes that it takes and returns.
    pub(crate) fn signature(self) -> [Vec<Type>; 2] {
        self.twins.signature()
    }

    /// # Safety
    /// The pointers must be to `len` values of the signature's types, with booleans as bytes.
    pub(crate) unsafe fn run(self, arguments: &[*mut u8; MAX_LANES], results: &[*mut u8; MAX_LANES], len: usize) {
        // SAFETY: the caller's promise. A condition was made for this signature.
        unsafe {
            if let (Some(tiles), 1..) = (self.tiles, len) {
                let words = |at: *mut u8| if at.is_null() { &[] } else { std::slice::from_raw_parts(at.cast(), len) };
                return tiles(&arguments.map(words), std::slice::from_raw_parts_mut(results[0].cast(), len));
            }
            // A function that shares a text among threads reads it, unless it says how far.
            if self.together.is_some() && self.walked.is_none() {
                let [addresses, lens] = [0, 1].map(|lane| std::slice::from_raw_parts(arguments[lane].cast(), len));
                touch_if_scattered(addresses, lens);
            }
            let shortcut = self.shortcut.filter(|(_, condition)| condition.holds(arguments, len));
            shortcut.map_or(self.twins, |(quicker, _)| quicker).run(arguments, results, len);
        }
    }

    pub(crate) fn trace(self, arguments: &[Value]) -> Vec<Value> {
        self.twins.trace(arguments)
    }

    /// The rows for which a GPU should use [`trace_together`](Self::trace_together).
    pub(crate) fn shared_rows(self) -> Option<Sharing> {
        self.together.map(|(_, rows)| rows)
    }

    pub(crate) fn trace_together(self, arguments: &[Value]) -> Vec<Value> {
        self.together.expect("the function shares rows").0.trace(arguments)
    }

    pub(crate) fn trace_walked(self, arguments: &[Value]) -> Option<Value> {
        self.walked.map(|recipe| recipe.trace(arguments)[0])
    }

    fn identity(self) -> (TypeId, Option<(TypeId, Sharing)>, Option<TypeId>) {
        let id = |recipe: &dyn Recipe| recipe.identity().0;
        (id(self.twins), self.together.map(|(recipe, rows)| (id(recipe), rows)), self.walked.map(id))
    }
}

impl PartialEq for RowFunction {
    fn eq(&self, other: &Self) -> bool {
        self.identity() == other.identity()
    }
}

impl Eq for RowFunction {}

impl Hash for RowFunction {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.identity().hash(state);
    }
}

impl fmt::Debug for RowFunction {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(self.twins.identity().1)
    }
}

/// A function from bundles to a bundle. `Signature` is the pointer type that it coerces to.
pub trait Callable<M: twinarrow_ir::Machine, Signature>: Copy + Send + Sync + 'static {
    type Arguments: Bundle<M>;
    type Results: Bundle<M>;
    fn call(self, arguments: Self::Arguments) -> Self::Results;
}

/// A native function pointer. Calling it as such needs no shim, which LLVM would not inline into a wider loop.
pub trait Pointer: Copy + 'static {
    type Arguments: Bundle<Native>;
    type Results: Bundle<Native>;
    fn invoke(self, arguments: Self::Arguments) -> Self::Results;
}

macro_rules! callable {
    ($($A:ident $field:tt),+) => {
        impl<M: twinarrow_ir::Machine, F, R: Bundle<M>, $($A: Bundle<M>),+> Callable<M, fn($($A),+) -> R> for F
        where
            F: Fn($($A),+) -> R + Copy + Send + Sync + 'static,
        {
            type Arguments = ($($A,)+);
            type Results = R;
            #[inline(always)]
            fn call(self, arguments: Self::Arguments) -> R {
                self($(arguments.$field),+)
            }
        }

        impl<R: Bundle<Native> + 'static, $($A: Bundle<Native> + 'static),+> Pointer for fn($($A),+) -> R {
            type Arguments = ($($A,)+);
            type Results = R;
            #[inline(always)]
            fn invoke(self, arguments: Self::Arguments) -> R {
                self($(arguments.$field),+)
            }
        }
    };
}

callable!(A 0);
callable!(A 0, B 1);
callable!(A 0, B 1, C 2);
callable!(A 0, B 1, C 2, D 3);

trait Recipe: Send + Sync {
    fn identity(&self) -> (TypeId, &'static str);
    fn trace(&self, arguments: &[Value]) -> Vec<Value>;
}

trait Twins: Recipe {
    fn signature(&self) -> [Vec<Type>; 2];
    unsafe fn run(&self, arguments: &[*mut u8; MAX_LANES], results: &[*mut u8; MAX_LANES], len: usize);
}

fn signature<M: twinarrow_ir::Machine, Arguments: Bundle<M>, Results: Bundle<M>>() -> [Vec<Type>; 2] {
    let (mut arguments, mut results) = (Vec::new(), Vec::new());
    Arguments::types(&mut arguments);
    Results::types(&mut results);
    [arguments, results]
}

struct Pair<P, T, B>(P, T, PhantomData<fn(B)>);

impl<P: Send + Sync, T: Callable<Trace, B>, B> Recipe for Pair<P, T, B> {
    fn identity(&self) -> (TypeId, &'static str) {
        (TypeId::of::<T>(), std::any::type_name::<T>())
    }

    fn trace(&self, arguments: &[Value]) -> Vec<Value> {
        let mut results = Traced(Vec::new());
        self.1.call(Bundle::read(&mut Traced(arguments.iter().rev().copied().collect()))).write(&mut results);
        results.0
    }
}

impl<N: Pointer, P: Fn() -> N + Copy + Send + Sync, T: Callable<Trace, B>, B> Twins for Pair<P, T, B> {
    fn signature(&self) -> [Vec<Type>; 2] {
        signature::<Native, N::Arguments, N::Results>()
    }

    unsafe fn run(&self, arguments: &[*mut u8; MAX_LANES], results: &[*mut u8; MAX_LANES], len: usize) {
        let pointer = self.0;
        vectorised(
            #[inline(always)]
            move || {
                // Copies, so that stores are known not to change the pointers.
                let (arguments, results) = (*arguments, *results);
                for row in 0..len {
                    let values = pointer().invoke(Bundle::read(&mut TileRow { lanes: &arguments, next: 0, row }));
                    values.write(&mut TileRow { lanes: &results, next: 0, row });
                }
            },
        );
    }
}

/// One row of a tile's lanes.
pub(super) struct TileRow<'a> {
    pub lanes: &'a [*mut u8; MAX_LANES],
    pub next: usize,
    pub row: usize,
}

impl TileRow<'_> {
    #[inline(always)]
    fn advance<T>(&mut self) -> *mut T {
        self.next += 1;
        self.lanes[self.next - 1].cast::<T>().wrapping_add(self.row)
    }
}

impl LaneSource<Native> for TileRow<'_> {
    #[inline(always)]
    fn next<T: Scalar>(&mut self) -> V<Native, T> {
        // SAFETY: promised to `run`.
        V(unsafe { self.advance::<T>().read() })
    }
}

impl LaneSink<Native> for TileRow<'_> {
    #[inline(always)]
    fn put<T: Scalar>(&mut self, value: V<Native, T>) {
        // SAFETY: promised to `run`.
        unsafe { self.advance::<T>().write(value.0) }
    }
}

/// A stack of traced values.
pub(super) struct Traced(pub Vec<Value>);

impl LaneSource<Trace> for Traced {
    fn next<T: Scalar>(&mut self) -> V<Trace, T> {
        V(self.0.pop().expect("the builder checked the signature"))
    }
}

impl LaneSink<Trace> for Traced {
    fn put<T: Scalar>(&mut self, value: V<Trace, T>) {
        self.0.push(value.0);
    }
}
