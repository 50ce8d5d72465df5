//! The fuzzer's entry. `TARGET` names the parser; `run` sets it.
#![no_main]

mod targets;

use std::sync::LazyLock;

static TARGET: LazyLock<targets::Target> = LazyLock::new(|| {
    let name = std::env::var("TARGET").unwrap_or_default();
    targets::ALL.into_iter().find(|target| target.0 == name).expect("TARGET should name a folder of inputs").1
});

libfuzzer_sys::fuzz_target!(|input: &[u8]| TARGET(input));
