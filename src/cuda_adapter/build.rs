//! Compiles the CUDA adapter, for the driver to embed.
//!
//! It calls `rustc` itself, since `cargo package` would leave out a nested package.

use std::env;
use std::path::Path;
use std::process::Command;

fn main() {
    println!("cargo::rerun-if-changed=src/cuda_adapter");
    let variable = |name| env::var_os(name).unwrap_or_else(|| panic!("Cargo sets {name}"));
    let mut rustc = Command::new(variable("RUSTC"));
    rustc
        .args(["src/cuda_adapter/lib.rs", "--edition=2024", "--crate-type=cdylib"])
        .args(["--crate-name=ur_adapter_cuda", "--cap-lints=allow"])
        .args(["-Copt-level=3", "-Clto", "-Cpanic=unwind", "-Cstrip=debuginfo"])
        // The SYCL runtime closes its adapters at exit, while other threads may still be in them.
        .arg("-Clink-arg=-Wl,-z,nodelete")
        .arg("--target")
        .arg(variable("TARGET"))
        .arg("-o")
        .arg(Path::new(&variable("OUT_DIR")).join("libur_adapter_cuda.so"));
    if let Ok(linker) = env::var("RUSTC_LINKER") {
        rustc.arg(format!("-Clinker={linker}"));
    }
    assert!(rustc.status().is_ok_and(|status| status.success()), "cannot compile the CUDA adapter");
}
