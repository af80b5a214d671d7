//! Row programs and the operators that run them on CPUs and GPUs.
