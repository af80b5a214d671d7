//! The delta encodings, of integers and of the lengths of strings. A group is one subgroup.

use twinarrow_ir::gpu::{self, Global, Val, Variable};
use twinarrow_ir::{SUBGROUP, Text, Trace, V, repeat, repeat_while};

use super::strings::Strings;
use super::values::Values;
use super::varint;
use crate::parquet::gpu::table::{Field, Heap, Page, Step, place};

/// The most that one page's strings may grow to, and those of all pages.
const LONGEST_REBUILT: u64 = 1 << 28;
const MOST_REBUILT: u32 = 1 << 31;

pub fn integers(page: Page) {
    let (values, width) = (Values::of(page, Field::Values), page.get(Field::StoredWidth).cast::<u32>());
    let store = |index, value: Val<u64>| values.store_top(index, value << (-width * 8), width);
    page.count().gt(0).then(|| unpack(page, &Variable::new(0), width * 8, store));
}

/// Reads a page's count of integers of so many `bits`, and leaves `at` after them.
fn unpack(page: Page, at: &Variable<u64>, bits: Val<u32>, put: impl Fn(Val<u32>, Val<u64>)) {
    let (bytes, count, done) = (page.bytes(), page.count(), Variable::<u32>::new(1));
    let stop_if = |is_wrong: Val<bool>| {
        (is_wrong | at.get().gt(bytes.len())).then(|| {
            page.fail();
            done.set(count);
        });
    };
    let signed = || {
        let zigzag = varint(bytes, at);
        stop_if(bits.lt(64) & (zigzag >> bits).ne(0));
        (zigzag >> 1) ^ -(zigzag & 1)
    };
    let [block_len, parts, total] = [(); 3].map(|()| varint(bytes, at));
    let part_len = block_len / parts.max(1);
    let is_regular = (block_len % 128).eq(0) & (part_len * parts).eq(block_len) & (part_len % 32).eq(0);
    stop_if(!is_regular | (part_len - 1).ge(1 << 24) | total.ne(count.cast::<u64>()));
    let (last, part) = (Variable::new(signed()), Variable::new(parts));
    gpu::lane().eq(0).then(|| put(V::lit(0), last.get()));
    let (least, widths) = (Variable::<u64>::new(0), Variable::<u64>::new(0));
    repeat_while(
        || done.get().lt(count),
        || {
            part.get().eq(parts).then(|| {
                least.set(signed());
                widths.set(at.get());
                at.set(at.get() + parts.min(bytes.len() + 1));
                part.set(0);
            });
            let width = bytes.byte(widths.get() + part.get()).cast::<u32>();
            let wanted = || (count - done.get()).min(part_len.cast::<u32>());
            let bytes_of = |len: Val<u64>| (len * width.cast::<u64>() + 7) / 8;
            stop_if(width.gt(bits) | (at.get() + bytes_of(wanted().cast())).gt(bytes.len()));
            let (len, packed) = (wanted(), bytes.skip(at.get()));
            repeat(0, len, SUBGROUP, |first| {
                let index = first + gpu::lane();
                let value = last.get() + gpu::subgroup_running_sum(least.get() + field(packed, index, width));
                index.lt(len).then(|| put(done.get() + index, value));
                last.set(gpu::shuffle(value, SUBGROUP - 1));
            });
            at.set(at.get() + bytes_of(part_len));
            done.set(done.get() + len);
            part.set(part.get() + 1);
        },
    );
}

/// One of some packed numbers, which have up to 64 bits.
fn field(packed: Text<Trace>, index: Val<u32>, width: Val<u32>) -> Val<u64> {
    let bit = index.cast::<u64>() * width.cast::<u64>();
    let shift = bit.cast::<u32>() % 8;
    let ninth = (shift + width).gt(64).choose(|| packed.byte(bit / 8 + 8).cast::<u64>() << -shift, || V::lit(0));
    width.eq(0).select(0, ((packed.word(bit / 8) >> shift) | ninth) & (V::lit(u64::MAX) >> -width))
}

/// For each string, how much it shares with the one before and how much is its own.
#[derive(Clone, Copy)]
struct Lengths(Global<u32>);

impl Lengths {
    const PREFIX: u64 = 0;
    const SUFFIX: u64 = 1;

    fn of(page: Page) -> Self {
        Self(page.memory(Field::Lengths).cast())
    }

    fn get(self, index: Val<u32>, which: u64) -> Val<u64> {
        self.0.load(index.cast::<u64>() * 2 + which).cast()
    }
}

/// Reads the lengths. Strings with no prefixes are then found, and the others are given room.
pub fn strings(page: Page) {
    let (lengths, has_prefixes, at) = (Lengths::of(page), page.has(Step::Prefixes), Variable::<u64>::new(0));
    let (count, width) = (page.count(), page.get(Field::StoredWidth));
    let first_read = count.eq(0).select(2, has_prefixes.select(Lengths::PREFIX, Lengths::SUFFIX));
    repeat(first_read, 2, 1, |which| {
        unpack(page, &at, V::lit(32), |index, len| lengths.0.store(index.cast::<u64>() * 2 + which, len.cast::<u32>()));
    });
    gpu::barrier();
    let [end, last_len, total] = [at.get(), V::lit(0), V::lit(0)].map(Variable::<u64>::new);
    repeat(0, count, SUBGROUP, |first| {
        let (index, is_string) = (first + gpu::lane(), (first + gpu::lane()).lt(count));
        let prefix = (is_string & has_prefixes).choose(|| lengths.get(index, Lengths::PREFIX), || V::lit(0));
        let suffix = is_string.choose(|| lengths.get(index, Lengths::SUFFIX), || V::lit(0));
        let (len, own_end) = (prefix + suffix, end.get() + gpu::subgroup_running_sum(suffix));
        page.fail_if(prefix.gt(gpu::of_previous(len, last_len.get())) | (is_string & width.ne(0) & len.ne(width)));
        (is_string & !has_prefixes).then(|| Strings::of(page).put(index, len, page.place(own_end - len)));
        end.set(gpu::shuffle(own_end, SUBGROUP - 1));
        last_len.set(gpu::shuffle(len, SUBGROUP - 1));
        total.set(total.get() + len);
    });
    page.fail_if(end.get().gt(page.get(Field::Len)));
    has_prefixes.then(|| {
        let total = gpu::subgroup_reduce(total.get(), |a, b| a + b);
        let claimed = total.min(LONGEST_REBUILT).cast::<u32>();
        let start = gpu::lane().eq(0).choose(|| page.rebuilt_bytes().atomic_add(claimed), || V::lit(0));
        page.fail_if(total.gt(LONGEST_REBUILT) | start.gt(MOST_REBUILT));
        let rebuilt = (start.cast::<u64>() << 32) | place(Heap::Rebuilt, 0);
        page.set(&[(Field::Bytes, page.place(at.get())), (Field::Rebuilt, rebuilt)]);
    });
}

/// Writes the strings whole, one after another. A thread has the same positions in each, so what it copies from the
/// one before is what it wrote itself.
pub fn prefixes(page: Page) {
    let (lengths, rebuilt, is_string) = (Lengths::of(page), page.get(Field::Rebuilt), page.has(Step::Views));
    let (suffixes, output) = (page.at(page.place(0)), page.at(rebuilt));
    let [read, previous, written] = [0; 3].map(Variable::<u64>::new);
    repeat(0, page.count(), 1, |index| {
        let (prefix, suffix) = (lengths.get(index, Lengths::PREFIX), lengths.get(index, Lengths::SUFFIX));
        repeat(gpu::lane().cast::<u64>(), prefix + suffix, u64::from(SUBGROUP), |at| {
            let byte =
                at.lt(prefix).choose(|| output.load(previous.get() + at), || suffixes.load(read.get() + at - prefix));
            output.store(written.get() + at, byte);
        });
        let place = rebuilt + (written.get() << 32);
        (is_string & gpu::lane().eq(0)).then(|| Strings::of(page).put(index, prefix + suffix, place));
        read.set(read.get() + suffix);
        previous.set(written.get());
        written.set(written.get() + prefix + suffix);
    });
    page.set(&[(Field::Bytes, rebuilt), (Field::Len, written.get())]);
}
