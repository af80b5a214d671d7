//! The least or greatest value of any consecutive rows, from a tree of the greatest keys. Its levels lie end to end.

use std::ops::Range;

use twinarrow_device::Result;
use twinarrow_ir::{Machine, Var, repeat, repeat_while};

use super::folds::Extreme;
use super::frame::{Arguments, Frame, Layout, Word, pointer};
use super::scan::Fold;
use super::walk::{Job, Pass, Walker};

const FAN: u64 = 8;

/// Builds the tree of the job's values, and puts it in their place.
pub fn plant(job: &mut Job, extreme: Extreme) -> Result<()> {
    let lens: Vec<_> = std::iter::successors(Some(job.with.len), |len| (*len >= FAN).then_some(len / FAN)).collect();
    let tree = job.device.allocate(8 * lens.iter().sum::<u64>() as usize)?;
    let leaves = job.lend(&tree);
    let layout = Layout { input: job.layout.input, nullable: job.layout.nullable, ..Layout::default() };
    let mut level = Job { layout, with: Arguments { results: leaves, ..job.with }, ..job.clone() };
    level.run(Level(Some(extreme.keyed())), 0..job.with.len)?;
    for &len in &lens[1..] {
        let below = level.with;
        (level.layout, level.with) = (
            Layout::default(),
            Arguments { len, values: below.results, results: below.results + 8 * below.len, ..below },
        );
        level.run(Level(None), 0..len)?;
    }
    (job.layout.input, job.with.values) = (None, leaves);
    Ok(())
}

/// Makes the leaves from the values, or else a node of each whole fan in the level below.
#[derive(Clone, Copy, Hash)]
struct Level(Option<Extreme>);

impl Pass for Level {
    const NAME: &'static str = "grow_tree";

    fn run<M: Walker>(self, frame: &Frame<M>, nodes: Range<Word<M>>) {
        let with = frame.with;
        M::for_each(nodes, |node| {
            node.lt(with.len).then(|| {
                let key = Var::new(0);
                match self.0 {
                    Some(extreme) => key.set(frame.is_valid(node).select(extreme.lift(frame.word(node))[0], 0)),
                    None => raise(&key, with.values, node * FAN..node * FAN + FAN),
                }
                pointer::<M, u64>(with.results).store(node, key.get());
            });
        });
    }
}

#[inline(always)]
fn raise<M: Machine>(key: &Var<M, u64>, level: Word<M>, nodes: Range<Word<M>>) {
    repeat(nodes.start, nodes.end, 1, |node| key.set(key.get().max(pointer::<M, u64>(level).load(node))));
}

/// The greatest key of `rows`, in the tree that is the frame's values. Each level gives the nodes outside whole fans.
#[inline(always)]
pub fn greatest_key<M: Machine>(frame: &Frame<M>, rows: Range<Word<M>>) -> Word<M> {
    let [start, end, level, len] = [rows.start, rows.end, frame.with.values, frame.with.len].map(Var::new);
    let key = Var::new(0);
    repeat_while(
        || start.get().lt(end.get()),
        || {
            let [first, last] = [(start.get() + (FAN - 1)) / FAN, end.get() / FAN];
            let edge = (first * FAN).min(end.get());
            raise(&key, level.get(), start.get()..edge);
            raise(&key, level.get(), edge.max(last * FAN)..end.get());
            level.set(level.get() + len.get() * 8);
            len.set(len.get() / FAN);
            start.set(first);
            end.set(last);
        },
    );
    key.get()
}
