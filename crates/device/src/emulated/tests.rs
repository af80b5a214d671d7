//! What takes source that the printer would never write.

use twinarrow_ir::gpu::thread;

use super::*;
use crate::{Device, Error, Launch};

/// What an emulator that edits each kernel's text says to its first launch.
fn complaint(build: fn(&Source) -> Result<Loaded>) -> String {
    let gpu = Box::leak(Box::new(gpu_on(Emulator { build, ..Emulator::new() })));
    let output = Device::Gpu(gpu).allocate(4).unwrap();
    let launch = Launch::per_thread("store", 1);
    match gpu.launch(launch, &(), output.typed::<u32>(), |(), output| output.store(0, thread())) {
        Err(Error::Compile(complaint)) => complaint,
        other => panic!("expected a refusal, not {other:?}"),
    }
}

fn build_with(source: &Source, from: &str, to: &str) -> Result<Loaded> {
    assert!(source.text.contains(from));
    compiler::build(&Source { text: source.text.replace(from, to), ..source.clone() })
}

#[test]
fn a_device_that_contracts_is_refused() {
    #[cfg(target_arch = "x86_64")]
    if !is_x86_feature_detected!("fma") {
        return eprintln!("skipped: this CPU cannot contract");
    }
    let complaint = complaint(|source| build_with(source, "#pragma METAL fp contract(off)", ""));
    assert!(complaint.contains("metal-emulated is refused") && complaint.contains("it fuses"), "{complaint}");
}

#[test]
fn a_device_with_an_inexact_root_is_refused() {
    let complaint = complaint(|source| build_with(source, "precise::sqrt(", "1.0000001f * precise::sqrt("));
    assert!(complaint.contains("square root is inexact"), "{complaint}");
}

#[test]
fn doubles_are_rejected() {
    let complaint = complaint(|source| build_with(source, "typedef float", "typedef double"));
    assert!(complaint.contains("poisoned"), "{complaint}");
}

#[test]
fn long_long_is_rejected() {
    let complaint = complaint(|source| build_with(source, "typedef long", "typedef long long"));
    assert!(complaint.contains("long-long"), "{complaint}");
}

#[test]
fn wide_atomics_are_rejected() {
    let complaint = complaint(|source| build_with(source, "struct Shared {", "struct Shared { atomic<u64> wide;"));
    assert!(complaint.contains("no 64-bit atomics"), "{complaint}");
}

#[test]
fn a_pointer_with_no_address_space_is_rejected() {
    let complaint = complaint(|source| build_with(source, "<device ", "<"));
    assert!(complaint.contains("Checked<"), "{complaint}");
}
