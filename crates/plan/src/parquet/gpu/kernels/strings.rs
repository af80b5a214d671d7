//! Strings stay in their pages. A step first gives each one's length and place, and a later one makes that a view.

use twinarrow_column::ViewWords;
use twinarrow_functions::{is_not_utf8, is_not_utf8_together, view_of};
use twinarrow_ir::gpu::{self, Global, Shared, Val, Variable};
use twinarrow_ir::{Text, Trace, V, Wide, repeat};
use twinarrow_kernels::together;

use super::chain::{self, Item, LONGEST, TILE};
use crate::parquet::gpu::table::{Field, Flag, Page};

/// The two words of each of a page's strings.
#[derive(Clone, Copy)]
pub struct Strings(Global<u64>);

impl Strings {
    pub fn of(page: Page) -> Self {
        Self(page.memory(Field::Values).cast())
    }

    pub fn put(self, index: Val<u32>, len: Val<u64>, place: Val<u64>) {
        self.0.store(index.cast::<u64>() * 2, len);
        self.0.store(index.cast::<u64>() * 2 + 1, place);
    }
}

/// A string after its length.
#[derive(Clone, Copy)]
struct Counted {
    start: Val<u32>,
    len: Val<u32>,
}

impl Item for Counted {
    fn parse(_: Text<Trace>, at: Val<u32>, head: Val<u64>) -> Self {
        Self { start: at + 4, len: head.cast::<u32>().min(LONGEST) }
    }

    fn end(self) -> Val<u32> {
        self.start + self.len
    }

    fn weight(self) -> Val<u64> {
        V::lit(1)
    }
}

pub fn plain(page: Page) {
    let (bytes, place, strings) = (page.bytes(), page.place(0), Strings::of(page));
    let (count, done) = (page.count(), Variable::<u32>::new(0));
    let is_short = || done.get().lt(count);
    chain::for_each_tile::<Counted>(bytes, Shared::new(TILE), is_short, |own, before, total| {
        let index = Variable::new(done.get() + before.cast::<u32>());
        own.for_each(|string| {
            index.get().lt(count).then(|| {
                page.fail_if(string.end().cast::<u64>().gt(bytes.len()));
                strings.put(index.get(), string.len.cast(), place + (string.start.cast::<u64>() << 32));
            });
            index.set(index.get() + 1);
        });
        done.set(done.get() + total.cast::<u32>());
    });
    page.fail_if(is_short());
}

/// Checks that text is UTF-8, and notes whether any view points into a page.
pub fn views(page: Page) {
    let (strings, count, is_text) = (Strings::of(page), page.count(), page.is(Flag::Text));
    let has_long = Variable::new(false);
    repeat(0, count, gpu::threads(), |first| {
        let index = first + gpu::thread();
        let word = |word: u64| index.lt(count).choose(|| strings.0.load(index.cast::<u64>() * 2 + word), || V::lit(0));
        let (len, place) = (word(0), word(1));
        let (text, is_shared) = (page.text(place, len), len.gt(together::longest_alone()));
        (is_text & !is_shared).then(|| page.fail_if(is_not_utf8(text)));
        gpu::for_each_owner(is_text & is_shared, |owner| {
            page.fail_if(is_not_utf8_together(page.text(gpu::shuffle(place, owner), gpu::shuffle(len, owner))));
        });
        let view @ Wide { low, high } = view_of(text);
        let is_inline = ViewWords(view).is_inline();
        index.lt(count).then(|| strings.put(index, low, is_inline.select(high, place)));
        has_long.set(has_long.get() | !is_inline);
    });
    has_long.get().then(|| page.has_long_strings().raise_to(V::lit(1)));
}
