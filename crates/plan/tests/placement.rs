//! What happens when a GPU cannot build a kernel, or is full.

use std::sync::Mutex;

use twinarrow_device::{Device, Error, Placement, Result};
use twinarrow_plan::placement;

static WARNINGS: Mutex<Vec<String>> = Mutex::new(Vec::new());

fn builds_only_on_the_cpu(device: Device) -> Result<Device> {
    if device == Device::Cpu { Ok(device) } else { Err(Error::Compile("too many registers".into())) }
}

#[test]
fn only_auto_leaves_the_work_of_a_full_gpu_to_the_cpu() -> Result<()> {
    let gpu: Device = "metal-emulated".parse()?;
    let step = |device| if device == Device::Cpu { Ok(device) } else { Err(Error::OutOfMemory("full".into())) };

    Placement::replace(Some(Placement::On(gpu)));
    assert!(matches!(placement::run(gpu, step), Err(Error::OutOfMemory(_))));

    Placement::replace(Some(Placement::Auto));
    assert_eq!(placement::run(gpu, step)?, Device::Cpu);
    Ok(())
}

#[test]
fn only_auto_falls_back_to_the_cpu_and_it_warns_once() -> Result<()> {
    placement::set_warning_handler(|warning| WARNINGS.lock().unwrap().push(warning.into()));
    let gpu: Device = "metal-emulated".parse()?;

    Placement::replace(Some(Placement::On(gpu)));
    assert!(matches!(placement::run(gpu, builds_only_on_the_cpu), Err(Error::Compile(_))));

    Placement::replace(Some(Placement::Auto));
    for _ in 0..2 {
        assert_eq!(placement::run(gpu, builds_only_on_the_cpu)?, Device::Cpu);
    }
    let expected = "metal-emulated could not build a kernel, so such steps run on the CPU: too many registers";
    assert_eq!(*WARNINGS.lock().unwrap(), [expected]);
    Ok(())
}
