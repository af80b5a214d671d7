//! Positions, shared memory, subgroups and atomics.

use twinarrow_device::{Gpu, Launch};
use twinarrow_ir::gpu::{self, AtomicWord, Cell, Shared, Val, Variable};
use twinarrow_ir::{V, repeat_while};

use crate::{on_each_gpu, read, upload, zeros};

fn scrambled(count: u64) -> Vec<u64> {
    (0..count).map(|index| index.wrapping_mul(0x9e37_79b9_7f4a_7c15)).collect()
}

#[test]
fn every_item_is_visited_once_however_many_groups_are_asked_for() {
    on_each_gpu(|gpu| {
        for (count, groups) in [(1u64, 1), (257, 1), (257, 2), (100_003, 391), (100_003, 100_003)] {
            let visits = zeros::<u32>(gpu, count as usize);
            let launch = Launch::per_group("visit", 256, groups);
            gpu.launch(launch, &(), (count, visits.typed::<u32>()), |(), (count, visits)| {
                gpu::for_each_thread(count, |item| _ = visits.at(item).atomic_add(1));
            })
            .unwrap();
            assert_eq!(read::<u32>(&visits), vec![1; count as usize]);
        }
    });
}

#[test]
fn a_group_may_use_all_its_threads_and_all_its_shared_memory() {
    on_each_gpu(|gpu| {
        let target = gpu.target();
        let (len, groups) = (target.shared_bytes / 9, 3);
        let values = scrambled(u64::from(len) * groups);
        let (buffer, launch) = (upload(gpu, &values), Launch::per_group("reverse", target.group_threads, groups));
        gpu.launch(launch, &len, (groups, buffer.typed::<u64>()), |&len, (groups, values)| {
            let (narrow, wide) = (Shared::<u8>::new(len), Shared::<u64>::new(len));
            gpu::for_each_group(groups, |group| {
                let tile = values.skip(group * u64::from(len));
                gpu::for_each_in_group(len, |index| {
                    let value = tile.load(index.cast::<u64>());
                    narrow.at(index).store(value.cast::<u8>());
                    wide.at(index).store(value & !0xff);
                });
                gpu::barrier();
                gpu::for_each_in_group(len, |index| {
                    let mirror = V::lit(len - 1) - index;
                    tile.store(index.cast::<u64>(), wide.at(mirror).load() | narrow.at(mirror).load().cast::<u64>());
                });
                gpu::barrier();
            });
        })
        .unwrap();
        let reversed: Vec<_> = values.chunks(len as usize).flat_map(|tile| tile.iter().rev().copied()).collect();
        assert_eq!(read::<u64>(&buffer), reversed);
    });
}

#[test]
fn subgroups_vote_shuffle_and_scan() {
    const THREADS: usize = 128;
    let values = scrambled(5 * THREADS as u64);
    let sum = |values: &[u64]| values.iter().fold(0u64, |sum, &value| sum.wrapping_add(value));
    let expected = (0..values.len()).flat_map(|index| {
        let (lanes, group) = (&values[index / 32 * 32..][..32], &values[index / THREADS * THREADS..][..THREADS]);
        let votes = lanes.iter().rev().fold(0, |votes, value| votes << 1 | value >> 63);
        let (picked, greatest) = (lanes[(values[index] % 32) as usize], *lanes.iter().max().unwrap());
        [votes, picked, greatest, sum(&lanes[..=index % 32]), sum(&group[..index % THREADS]), sum(group)]
    });
    let expected: Vec<_> = expected.collect();

    on_each_gpu(|gpu| {
        let (input, output) = (upload(gpu, &values), zeros::<u64>(gpu, expected.len()));
        let arguments = (values.len() as u64, input.typed::<u64>(), output.typed::<u64>());
        gpu.launch(Launch::per_group("subgroups", THREADS as u32, 2), &(), arguments, |(), (count, input, output)| {
            gpu::for_each_thread(count, |index| {
                let value = input.load(index);
                let (before, total) = gpu::group_prefix_sum(value);
                let votes = gpu::ballot((value >> 63).eq(1)).cast();
                let picked = gpu::shuffle(value, value.cast::<u32>() % 32);
                let greatest = gpu::subgroup_reduce(value, Val::max);
                let results = [votes, picked, greatest, gpu::subgroup_running_sum(value), before, total];
                results.into_iter().zip(0..).for_each(|(result, column)| output.store(index * 6 + column, result));
            });
        })
        .unwrap();
        assert_eq!(read::<u64>(&output), expected);
    });
}

/// Folds `values` into a sum, an or, a maximum and, by compare-exchange, an exclusive or.
fn accumulate<T: AtomicWord>(cell: impl Fn(u32) -> Cell<T>, values: [Val<T>; 4]) {
    cell(0).atomic_add(values[0]);
    cell(1).atomic_or(values[1]);
    cell(2).atomic_max(values[2]);
    let guess = Variable::<T>::new(cell(3).atomic_load());
    let loses = || {
        let expected = guess.get();
        guess.set(cell(3).compare_exchange(expected, expected ^ values[3]));
        guess.get().ne(expected)
    };
    repeat_while(loses, || {});
}

fn check_atomics<T: AtomicWord + bytemuck::Pod>(gpu: &'static Gpu, through_shared: bool) {
    let values: Vec<_> = scrambled(1024).into_iter().map(|word| T::from_word(word & !0xf0)).collect();
    let (input, totals) = (upload(gpu, &values), zeros::<T>(gpu, 4));
    let arguments = (values.len() as u64, input.typed::<T>(), totals.typed::<T>());
    let launch = Launch::per_thread("atomics", values.len() as u64);
    gpu.launch(launch, &through_shared, arguments, |&through_shared, (count, input, totals)| {
        let total = |index: u32| totals.at(u64::from(index));
        if !through_shared {
            return gpu::for_each_thread(count, |index| accumulate(total, [input.load(index); 4]));
        }
        let partial = Shared::<T>::new(4);
        gpu::for_each_in_group(4, |index| partial.at(index).store(T::ZERO));
        gpu::barrier();
        gpu::for_each_thread(count, |index| accumulate(|index| partial.at(index), [input.load(index); 4]));
        gpu::barrier();
        gpu::thread().eq(0).then(|| accumulate(total, [0, 1, 2, 3].map(|index| partial.at(index).load())));
    })
    .unwrap();
    let folds: [fn(T, T) -> T; 4] = [T::plus, T::bitor, T::max, T::bitxor];
    assert_eq!(read::<T>(&totals), folds.map(|fold| values.iter().copied().fold(T::ZERO, fold)));
}

#[test]
fn atomics_lose_no_update() {
    on_each_gpu(|gpu| {
        for through_shared in [false, true] {
            check_atomics::<u32>(gpu, through_shared);
            if gpu.target().wide_atomics {
                check_atomics::<u64>(gpu, through_shared);
            }
        }
    });
}

#[test]
fn an_atomic_yields_what_was_there_before() {
    on_each_gpu(|gpu| {
        let (counter, tickets) = (zeros::<u32>(gpu, 1), zeros::<u32>(gpu, 1000));
        let arguments = (1000u64, counter.typed::<u32>(), tickets.typed::<u32>());
        gpu.launch(Launch::per_thread("tickets", 1000), &(), arguments, |(), (count, counter, tickets)| {
            gpu::for_each_thread(count, |index| tickets.store(index, counter.at(0).atomic_add(1)));
        })
        .unwrap();
        let mut tickets = read::<u32>(&tickets);
        tickets.sort_unstable();
        assert_eq!(tickets, Vec::from_iter(0..1000));
    });
}
