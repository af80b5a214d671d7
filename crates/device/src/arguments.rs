//! What a launch passes to a kernel, and how the kernel sees it.

use std::hash::Hash;
use std::marker::PhantomData;

use smallvec::SmallVec;
use twinarrow_ir::Scalar;
use twinarrow_ir::gpu::{self, Global, Val};

use crate::backend::Region;
use crate::buffer::Storage;
use crate::{Buffer, Device, ExactKey, Gpu};

/// Host values that become a kernel's parameters.
///
/// `trace` must declare one parameter for each word that `bind` adds, in the same order, and may depend on nothing
/// but what `bind` records as [shape](Binder::shape). Delegating both to the same parts in the same order does that.
pub trait Arguments {
    /// What the kernel's body is given.
    type Traced;
    /// Runs at every launch.
    fn bind(&self, binder: &mut Binder);
    /// Runs when the kernel is first built.
    fn trace(&self) -> Self::Traced;
}

/// Collects the arguments of one launch.
pub struct Binder {
    gpu: &'static Gpu,
    pub(crate) key: ExactKey,
    pub(crate) words: SmallVec<[u64; 32]>,
    pub(crate) regions: SmallVec<[Region; 8]>,
    /// Where a buffer was, if it was not on `gpu`.
    pub(crate) stray: Option<Device>,
}

impl Binder {
    pub(crate) fn new(gpu: &'static Gpu) -> Self {
        Self { gpu, key: ExactKey::default(), words: SmallVec::new(), regions: SmallVec::new(), stray: None }
    }

    /// Passes the next parameter.
    #[inline]
    pub fn word(&mut self, word: u64) {
        self.words.push(word);
    }

    /// Records something that changes the kernel's source, such as a count of columns.
    #[inline]
    pub fn shape(&mut self, shape: impl Hash) {
        shape.hash(&mut self.key);
    }

    /// Lets the kernel touch `buffer`.
    pub fn reach(&mut self, buffer: &Buffer) {
        match &buffer.0 {
            _ if buffer.is_empty() => {}
            Storage::Gpu(gpu, region) if *gpu == self.gpu => self.regions.push(region.clone()),
            _ => self.stray = Some(buffer.device()),
        }
    }
}

macro_rules! scalars {
    ($($scalar:ty: $from_word:expr;)*) => {$(
        impl Arguments for $scalar {
            type Traced = Val<$scalar>;

            #[inline]
            fn bind(&self, binder: &mut Binder) {
                binder.shape(<$scalar>::TYPE as u8);
                binder.word(self.to_word());
            }

            fn trace(&self) -> Self::Traced {
                $from_word(gpu::parameter())
            }
        }
    )*};
}

scalars! {
    u32: Val::cast;
    u64: Val::cast;
    i32: Val::cast;
    i64: Val::cast;
    bool: |word: Val<u64>| word.ne(0);
}

/// A buffer that a kernel sees as a pointer to `T`s. Made by [`Buffer::typed`].
#[derive(Clone, Copy, Debug)]
pub struct Typed<'a, T>(&'a Buffer, PhantomData<T>);

impl<'a, T> Typed<'a, T> {
    pub(crate) fn new(buffer: &'a Buffer) -> Self {
        Self(buffer, PhantomData)
    }
}

impl<T: Scalar> Arguments for Typed<'_, T> {
    type Traced = Global<T>;

    #[inline]
    fn bind(&self, binder: &mut Binder) {
        self.0.bind(binder);
    }

    fn trace(&self) -> Global<T> {
        self.0.trace().cast()
    }
}

impl Arguments for Buffer {
    type Traced = Global<u8>;

    #[inline]
    fn bind(&self, binder: &mut Binder) {
        self.address().bind(binder);
        binder.reach(self);
    }

    fn trace(&self) -> Global<u8> {
        // SAFETY: the launch keeps the buffer for the kernel, whose accesses the emulated device checks.
        unsafe { Global::new(gpu::parameter()) }
    }
}

/// Buffers that a kernel reaches only through addresses stored in memory. Their number does not change the kernel.
#[derive(Clone, Copy, Debug)]
pub struct Reachable<'a>(pub &'a [Buffer]);

impl Arguments for Reachable<'_> {
    type Traced = ();

    fn bind(&self, binder: &mut Binder) {
        self.0.iter().for_each(|buffer| binder.reach(buffer));
    }

    fn trace(&self) {}
}

impl Arguments for () {
    type Traced = ();

    fn bind(&self, _: &mut Binder) {}

    fn trace(&self) {}
}

impl<A: Arguments + ?Sized> Arguments for &A {
    type Traced = A::Traced;

    #[inline]
    fn bind(&self, binder: &mut Binder) {
        A::bind(self, binder);
    }

    fn trace(&self) -> A::Traced {
        A::trace(self)
    }
}

impl<A: Arguments> Arguments for Option<A> {
    type Traced = Option<A::Traced>;

    fn bind(&self, binder: &mut Binder) {
        self.as_slice().bind(binder);
    }

    fn trace(&self) -> Self::Traced {
        self.as_ref().map(A::trace)
    }
}

impl<A: Arguments> Arguments for [A] {
    type Traced = Vec<A::Traced>;

    fn bind(&self, binder: &mut Binder) {
        binder.shape(self.len() as u32);
        self.iter().for_each(|argument| argument.bind(binder));
    }

    fn trace(&self) -> Self::Traced {
        self.iter().map(A::trace).collect()
    }
}

impl<A: Arguments> Arguments for Vec<A> {
    type Traced = Vec<A::Traced>;

    fn bind(&self, binder: &mut Binder) {
        self.as_slice().bind(binder);
    }

    fn trace(&self) -> Self::Traced {
        self.as_slice().trace()
    }
}

macro_rules! tuples {
    ($(($($field:tt $A:ident)*))*) => {$(
        impl<$($A: Arguments),*> Arguments for ($($A,)*) {
            type Traced = ($($A::Traced,)*);

            #[inline]
            fn bind(&self, binder: &mut Binder) {
                $(self.$field.bind(binder);)*
            }

            fn trace(&self) -> Self::Traced {
                ($(self.$field.trace(),)*)
            }
        }
    )*};
}

tuples! {
    (0 A)
    (0 A 1 B)
    (0 A 1 B 2 C)
    (0 A 1 B 2 C 3 D)
    (0 A 1 B 2 C 3 D 4 E)
    (0 A 1 B 2 C 3 D 4 E 5 F)
    (0 A 1 B 2 C 3 D 4 E 5 F 6 G)
    (0 A 1 B 2 C 3 D 4 E 5 F 6 G 7 H)
}
