//! Row functions that cut a string into a list of its pieces.

use arrow_schema::DataType;
use twinarrow_ir::{Machine, Ptr, SUBGROUP, Text, Trace, V, Var, bundle, gpu};

use super::nested::Items;
use super::{Builder, Form, Lane, RowFunction, Vector};

/// The last argument of a row function for [`Builder::pieces`]: what is to become of the pieces this time.
#[derive(Clone, Copy)]
pub struct Cut<M: Machine> {
    /// The position of the piece to return.
    wanted: V<M, u64>,
    /// Where to store the addresses and lengths of all pieces, or zero.
    out: V<M, u64>,
    /// How many pieces there are, or zero while they are being counted.
    total: V<M, u64>,
}

/// What such a function returns.
pub type Counted<M> = (V<M, u64>, Text<M>);

/// Takes a row's pieces. A row uses either [`push`](Self::push) or [`push_front`](Self::push_front), never both.
pub struct Pieces<M: Machine> {
    cut: Cut<M>,
    count: Var<M, u64>,
    chosen: [Var<M, u64>; 2],
}

impl<M: Machine> Cut<M> {
    /// The most pieces that can follow the first, which is known once they have been counted.
    #[inline(always)]
    pub fn later_pieces(self) -> V<M, u64> {
        self.total - 1
    }

    /// Runs `body`, which must give the same pieces every time.
    #[inline(always)]
    pub fn collect(self, body: impl FnOnce(&Pieces<M>)) -> Counted<M> {
        let pieces = Pieces { cut: self, count: Var::new(0), chosen: [Var::new(0), Var::new(0)] };
        body(&pieces);
        // SAFETY: it is one of the pieces, or empty.
        (pieces.count(), unsafe { Text::new(pieces.chosen[0].get(), pieces.chosen[1].get()) })
    }
}

impl Cut<Trace> {
    /// [`collect`](Self::collect) by a whole subgroup that has one row. Each thread pushes its `count` pieces, which
    /// follow those of the threads before it.
    pub fn collect_together(self, count: V<Trace, u64>, body: impl FnOnce(&Pieces<Trace>)) -> Counted<Trace> {
        let end = gpu::subgroup_running_sum(count);
        let (_, chosen) = self.collect(|pieces| {
            pieces.count.set(end - count);
            self.total.ne(0).then(|| body(pieces));
        });
        let [address, len] = [chosen.address(), chosen.len()].map(|word| gpu::subgroup_reduce(word, |a, b| a | b));
        // SAFETY: at most one thread has chosen a piece, and the others have zeros.
        (gpu::shuffle(end, SUBGROUP - 1), unsafe { Text::new(address, len) })
    }
}

impl<M: Machine> Pieces<M> {
    /// How many pieces there are so far.
    #[inline(always)]
    pub fn count(&self) -> V<M, u64> {
        self.count.get()
    }

    /// Adds a piece after the others. It must be part of an argument.
    #[inline(always)]
    pub fn push(&self, piece: Text<M>) {
        self.put(self.count(), piece);
    }

    /// Adds a piece before the others.
    #[inline(always)]
    pub fn push_front(&self, piece: Text<M>) {
        self.put(self.cut.total - 1 - self.count(), piece);
    }

    #[inline(always)]
    fn put(&self, position: V<M, u64>, piece: Text<M>) {
        let Cut { wanted, out, total } = self.cut;
        self.count.set(self.count() + 1);
        position.lt(total).then(
            #[inline(always)]
            || {
                for (chosen, word) in self.chosen.iter().zip([piece.address(), piece.len()]) {
                    chosen.set(position.eq(wanted).select(word, chosen.get()));
                }
                // SAFETY: where `out` is set, it has room for `total` pairs.
                let pair = unsafe { Ptr::<M, u64>::new(out) }.skip(position * 2);
                out.ne(0).then(
                    #[inline(always)]
                    || {
                        pair.store(0, piece.address());
                        pair.store(1, piece.len());
                    },
                );
            },
        );
    }
}

bundle!([] Cut<M>, wanted: V<M, u64>, out: V<M, u64>, total: V<M, u64> => |(wanted, out, total)| Cut { wanted, out, total });

impl Builder {
    /// Lists of the strings that `function` cuts out of its arguments. It runs once to count them and, if the
    /// lists are stored, once more. Like any row function it must be total. It takes no booleans.
    ///
    /// ```
    /// use arrow_schema::DataType;
    /// use twinarrow_ir::{Machine, Text, V, repeat};
    /// use twinarrow_kernels::{Counted, Cut, Lane, Vector, row};
    ///
    /// #[inline(always)]
    /// fn blocks<M: Machine>(text: Text<M>, size: V<M, u64>, cut: Cut<M>) -> Counted<M> {
    ///     cut.collect(|pieces| {
    ///         // SAFETY: each block lies within the text.
    ///         let block = |at| unsafe { Text::new(text.address() + at, (text.len() - at).min(size)) };
    ///         repeat(0, text.len(), size, |at| pieces.push(block(at)));
    ///     })
    /// }
    /// # let mut builder = twinarrow_kernels::Builder::new([]);
    /// # let (address, len) = (builder.constant(0u64), builder.constant(0u64));
    /// let size = builder.literal(4u64);
    /// let form = builder.pieces(row!(blocks), &[address, len, size], DataType::Binary);
    /// let lists = Vector { data_type: DataType::new_list(DataType::Binary, true), form, valid: Lane::TRUE };
    /// ```
    pub fn pieces(&mut self, function: RowFunction, arguments: &[Lane], item_type: DataType) -> Form {
        let zero = self.constant(0u64);
        let [total, ..] = self.apply::<3>(function, &[arguments, &[zero; 3]].concat());
        self.counted_pieces(function, arguments, total, item_type)
    }

    /// [`pieces`](Self::pieces) whose `total` in each row has been found some quicker way. It must be exact.
    pub fn counted_pieces(
        &mut self,
        function: RowFunction,
        arguments: &[Lane],
        total: Lane,
        item_type: DataType,
    ) -> Form {
        let (zero, position) = (self.constant(0u64), self.position());
        let [_, address, len] = self.apply(function, &[arguments, &[position, zero, total]].concat());
        let item = Vector { data_type: item_type, form: Form::Text([address, len]), valid: Lane::TRUE };
        self.list_of(total, Items { position, item, are_pieces: true })
    }
}
