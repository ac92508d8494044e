//! Compiles the libraries that the driver embeds, with the profile and flags of this build.
//!
//! It calls `rustc` itself. Stable Cargo cannot hand one package the library of another, and `cargo package`
//! would leave out a nested package.

use std::env;
use std::path::Path;
use std::process::Command;

/// Each one's folder, and the name of its crate root there. It becomes `libNAME.so` in `OUT_DIR`.
const LIBRARIES: &[(&str, &str)] =
    &[("src/adapter", "ur_adapter_cuda"), ("src/adapter", "ur_adapter_hip"), ("src/preload", "snapshot")];

fn main() {
    for (folder, library) in LIBRARIES {
        println!("cargo::rerun-if-changed={folder}");
        compile(folder, library);
    }
}

fn compile(folder: &str, library: &str) {
    let required = |name| env::var(name).unwrap_or_else(|_| panic!("Cargo sets {name}"));
    let optional = |name| env::var(name).ok().filter(|value| !value.is_empty());

    let mut programs = optional("RUSTC_WRAPPER").into_iter().chain([required("RUSTC")]);
    let mut rustc = Command::new(programs.next().unwrap_or_default());
    rustc
        .args(programs)
        .arg(format!("{folder}/{library}.rs"))
        .arg(format!("--crate-name={library}"))
        .args(["--edition=2024", "--crate-type=cdylib", "--cap-lints=allow"])
        .arg(format!("--target={}", required("TARGET")))
        .args(optional("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")))
        .arg(format!("-Copt-level={}", required("OPT_LEVEL")))
        .arg(format!("-Cdebug-assertions={}", env::var_os("CARGO_CFG_DEBUG_ASSERTIONS").is_some()))
        // Cargo tells a script only whether there is to be debug information.
        .arg(if required("DEBUG") == "false" { "-Cstrip=debuginfo" } else { "-Cdebuginfo=limited" })
        // These drop most of the standard library, and let a launch be inlined across modules.
        .args(if required("OPT_LEVEL") == "0" { &[][..] } else { &["-Clto", "-Ccodegen-units=1"] })
        .args(optional("CARGO_ENCODED_RUSTFLAGS").iter().flat_map(|flags| flags.split('\x1f')))
        // Whatever those flags say, a bug must become an exception and not end the user's program.
        .arg("-Cpanic=unwind")
        // The SYCL runtime closes its adapters at exit, while other threads may still be in them.
        .arg("-Clink-arg=-Wl,-z,nodelete")
        .arg("-o")
        .arg(Path::new(&required("OUT_DIR")).join(format!("lib{library}.so")));
    assert!(rustc.status().is_ok_and(|status| status.success()), "cannot compile {library}");
}
