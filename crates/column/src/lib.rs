//! Arrow columns on a device.
