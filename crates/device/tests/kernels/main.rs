//! Runs kernels on `metal-emulated` and on every real GPU. It is one binary, so it is easy to take to a GPU host.
//!
//! NVRTC must be on the loader's path for a CUDA card to be tested.

mod calls;
mod cooperation;
mod faults;
mod floats;
mod memory;
mod operations;

use bytemuck::Pod;
use parking_lot::RwLock;
use twinarrow_device::{Buffer, Device, Gpu};

/// A fault fails everything in its command buffer, so a test that provokes one has the devices to itself.
static DEVICES: RwLock<()> = RwLock::new(());

fn named(name: &str) -> &'static Gpu {
    match name.parse().unwrap() {
        Device::Gpu(gpu) => gpu,
        Device::Cpu => panic!("{name} is not a GPU"),
    }
}

fn on_each_gpu(test: impl Fn(&'static Gpu)) {
    let _shared = DEVICES.read();
    let real = Device::available().into_iter().filter(|&device| device != Device::Cpu);
    let mut names: Vec<_> = real.map(|device| device.to_string()).collect();
    if names.iter().any(|name| name == "cuda:0") {
        names.push("cuda-portable".into());
    }
    // A GPU host may have no C++ compiler.
    if names.is_empty() || "metal-emulated".parse::<Device>().is_ok() {
        names.push("metal-emulated".into());
    }
    for name in names {
        println!("on {name}");
        test(named(&name));
    }
}

fn upload<T: Pod>(gpu: &'static Gpu, values: &[T]) -> Buffer {
    gpu.upload(&[bytemuck::cast_slice(values)]).unwrap()
}

fn zeros<T>(gpu: &'static Gpu, count: usize) -> Buffer {
    Device::Gpu(gpu).allocate_zeroed(count * size_of::<T>()).unwrap()
}

fn read<T: Pod>(buffer: &Buffer) -> Vec<T> {
    let bytes = match buffer.device() {
        Device::Cpu => buffer.clone(),
        Device::Gpu(gpu) => gpu.download(buffer).unwrap().wait().unwrap(),
    };
    bytemuck::cast_slice(bytes.host()).to_vec()
}
