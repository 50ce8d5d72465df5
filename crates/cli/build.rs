//! With the feature `sherpa`, tells the binary where sherpa-onnx's shared libraries are.

use std::env;

fn main() {
    println!("cargo::rerun-if-env-changed=SHERPA_ONNX_LIB_DIR");
    if env::var_os("CARGO_FEATURE_SHERPA").is_none() || env::var_os("CARGO_CFG_UNIX").is_none() {
        return;
    }
    let apple = env::var("CARGO_CFG_TARGET_VENDOR").is_ok_and(|vendor| vendor == "apple");
    let beside_the_binary = String::from(if apple { "@loader_path" } else { "$ORIGIN" });
    for folder in env::var("SHERPA_ONNX_LIB_DIR").into_iter().chain([beside_the_binary]) {
        println!("cargo::rustc-link-arg=-Wl,-rpath,{folder}");
    }
}
