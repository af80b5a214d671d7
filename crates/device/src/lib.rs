//! Devices, their memory and their kernel caches.
