//! Allocation, transfers and the lifetimes of buffers.

use twinarrow_device::{Buffer, Device, Error, Gpu, Launch};
use twinarrow_ir::gpu::for_each_thread;

use crate::{on_each_gpu, read, upload, zeros};

/// On both sides of each size at which a transfer or an allocation takes another path.
const SIZES: [usize; 9] = [0, 1, 255, 32 << 10, 64 << 10, (64 << 10) + 1, 2 << 20, (2 << 20) + 1, (70 << 20) + 3];

fn pattern(len: usize, seed: usize) -> Vec<u8> {
    (0..len).map(|index| ((index + seed).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 56) as u8).collect()
}

fn incremented(gpu: &'static Gpu, input: &Buffer) -> Buffer {
    let (output, count) = (Device::Gpu(gpu).allocate(input.len()).unwrap(), input.len() as u64);
    gpu.launch(Launch::per_thread("increment", count), &(), (count, input, &output), |(), (count, input, output)| {
        for_each_thread(count, |index| output.store(index, input.load(index) + 1));
    })
    .unwrap();
    output
}

#[test]
fn pieces_come_back_joined() {
    on_each_gpu(|gpu| {
        for len in SIZES {
            let bytes = pattern(len, len);
            let (front, back) = bytes.split_at(len / 3);
            let buffer = gpu.upload(&[&[], front, &[], back]).unwrap();
            // A size that recurs comes back by another path.
            assert!((0..3).all(|_| read::<u8>(&buffer) == bytes), "{len} bytes");
            assert!(read::<u8>(&buffer.slice(len / 3, back.len())) == back, "{len} bytes");
        }
    });
}

#[test]
fn zeroed_memory_is_zero_when_it_is_reused() {
    on_each_gpu(|gpu| {
        for len in SIZES {
            drop(upload(gpu, &vec![0xffu8; len]));
            let buffer = zeros::<u8>(gpu, len);
            assert!(buffer.address().is_multiple_of(16) && read::<u8>(&buffer) == vec![0; len], "{len} bytes");
        }
    });
}

#[test]
fn host_memory_is_aligned_and_zero_when_it_is_reused() {
    for len in SIZES {
        let dirty = Device::Cpu.allocate(len).unwrap();
        // SAFETY: the buffer is fresh, and this long.
        unsafe { (dirty.address() as *mut u8).write_bytes(0xff, len) };
        drop(dirty);
        let buffer = Device::Cpu.allocate_zeroed(len).unwrap();
        assert!(buffer.address().is_multiple_of(16) && read::<u8>(&buffer) == vec![0; len], "{len} bytes");
    }
}

#[test]
fn small_zeroed_buffers_do_not_overlap() {
    on_each_gpu(|gpu| {
        let mut buffers: Vec<_> = (1..2000).map(|len| zeros::<u8>(gpu, len)).collect();
        buffers.sort_by_key(Buffer::address);
        assert!(buffers.windows(2).all(|pair| pair[0].address() + pair[0].len() as u64 <= pair[1].address()));
    });
}

#[test]
fn a_buffer_dropped_under_queued_work_is_not_overwritten() {
    on_each_gpu(|gpu| {
        // More launches than one command buffer holds.
        let outputs: Vec<_> = (0..1000).map(|seed| incremented(gpu, &upload(gpu, &[seed as u8; 300]))).collect();
        for (seed, output) in outputs.iter().enumerate() {
            assert_eq!(read::<u8>(output), [(seed + 1) as u8; 300]);
        }
    });
}

#[test]
fn a_download_outlives_its_buffer_and_may_be_abandoned() {
    on_each_gpu(|gpu| {
        for len in [100, 100_000, 3 << 20] {
            let start = |seed| gpu.download(&upload(gpu, &pattern(len, seed))).unwrap();
            drop(start(0));
            let results = [1, 2, 3].map(start).map(|download| download.wait().unwrap());
            drop(start(4).wait());
            assert!(results.iter().map(read::<u8>).eq([1, 2, 3].map(|seed| pattern(len, seed))), "{len} bytes");
        }
    });
}

#[test]
fn kernels_read_shared_host_memory_at_any_offset() {
    on_each_gpu(|gpu| {
        for offset in [0, 1, 4096 + 16] {
            let bytes = pattern(100_000, offset);
            let shared = gpu.share(&arrow_buffer::Buffer::from(bytes.as_slice()).slice(offset)).unwrap();
            let expected = bytes[offset..].iter().map(|byte| byte.wrapping_add(1));
            assert!(shared.address().is_multiple_of(16) && expected.eq(read::<u8>(&incremented(gpu, &shared))));
        }
    });
}

#[test]
fn threads_share_a_device() {
    on_each_gpu(|gpu| {
        std::thread::scope(|scope| {
            for seed in 0..8 {
                scope.spawn(move || {
                    for len in [10, 1000, 70_000].repeat(5) {
                        assert!(read::<u8>(&incremented(gpu, &upload(gpu, &vec![seed; len]))) == vec![seed + 1; len]);
                    }
                });
            }
        });
    });
}

#[test]
fn running_out_of_memory_leaves_the_device_usable() {
    on_each_gpu(|gpu| {
        for device in [Device::Cpu, Device::Gpu(gpu)] {
            assert!(matches!(device.allocate(1 << 50), Err(Error::OutOfMemory(_))));
            assert!(matches!(device.allocate_zeroed(usize::MAX), Err(Error::OutOfMemory(_))));
        }
        assert_eq!(read::<u8>(&incremented(gpu, &upload(gpu, &[1u8]))), [2]);
    });
}
