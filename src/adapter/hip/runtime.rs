//! Finds the user's ROCm, and asks its HIP runtime about itself and about addresses.

use std::env;
use std::path::PathBuf;

use super::device::devices_in_use;
use super::ffi::{hipMemGetAddressRange, hipPointerGetAttributes, hipSetDevice};
use super::names::{error, memorytype};
use crate::api::{self, library, output};
use crate::types::{Address, Error, Kind, Place, Result, ensure};

unsafe extern "C" {
    safe fn atexit(handler: extern "C" fn()) -> i32;
}

/// HIP has this many hardware queues for a GPU.
pub const MOST_USEFUL_STREAMS: usize = 4;
/// HIP does not promise it.
pub const DESTROYS_WHEN_IDLE: bool = false;

/// The major versions whose headers our declarations have been compared with, the newest first.
const KNOWN_VERSIONS: [i32; 2] = [7, 6];

/// An empty folder stands for the dynamic loader's search. The name without a version comes last in each
/// folder, so that a ROCm which we do not know is refused by name.
fn library_files() -> Vec<PathBuf> {
    let chosen = ["ROCM_PATH", "HIP_PATH"].into_iter().filter_map(env::var_os).map(PathBuf::from);
    let chosen =
        chosen.filter(|root| root.is_absolute()).flat_map(|root| [root.join("lib"), root.join("lib64")]);
    let names = KNOWN_VERSIONS.map(|major| format!("libamdhip64.so.{major}"));
    let files = |folder: PathBuf| {
        names.iter().map(String::as_str).chain(["libamdhip64.so"]).map(move |name| folder.join(name))
    };
    chosen.chain([PathBuf::new(), "/opt/rocm/lib".into()]).flat_map(files).collect()
}

pub fn start() -> Result {
    library::load(&library_files())?;
    // Without a GPU even the version is refused, and this gives the better reason.
    api::init(0)?;
    atexit(close);
    let (major, minor) = version()?;
    let problem =
        format!("HIP {major}.{minor} is not a version that this adapter knows; it needs ROCm 6 or 7");
    ensure(KNOWN_VERSIONS.contains(&major), Error::Refused(problem))
}

/// HIP frees its state at exit, just after this, and would crash if it were then called. But the destructors of
/// the program's static objects may still free memory, and wait for queues.
extern "C" fn close() {
    for device in devices_in_use() {
        let _ = hipSetDevice(device).and_then(|()| api::synchronize_device());
    }
    library::close(|name| {
        let needs_no_work = ["Synchronize", "Query", "etDevice"].iter().any(|end| name.ends_with(end));
        if needs_no_work { 0 } else { error::DEINITIALIZED }
    });
}

fn version() -> Result<(i32, i32)> {
    output(api::version).map(|version| (version / 10_000_000, version / 100_000 % 100))
}

pub fn driver_version() -> Result<String> {
    version().map(|(major, minor)| format!("HIP {major}.{minor}"))
}

pub fn describe_nameless(code: u32) -> Option<&'static str> {
    (code == error::DEINITIALIZED)
        .then_some("hipErrorDeinitialized: HIP has shut down, since the program is ending")
}

pub fn require_limited_pools() -> Result {
    ensure(
        version()? >= (6, 2),
        Error::Refused("a memory pool's maximum size needs ROCm 6.2 or newer".into()),
    )
}

pub fn locate(address: Address) -> Option<Place> {
    // This query succeeds for ordinary host memory. An error would stay for the program's `hipGetLastError`.
    let found = output(|attributes| hipPointerGetAttributes(attributes, address)).ok()?;
    let kind = match found.r#type {
        _ if found.isManaged != 0 => Kind::Shared,
        memorytype::MANAGED => Kind::Shared,
        memorytype::HOST => Kind::Host,
        memorytype::DEVICE => Kind::Device,
        _ => return None,
    };
    let mut size = 0;
    let start = output(|start| hipMemGetAddressRange(start, &mut size, address)).ok()?;
    let place = Place { kind, gpu: usize::try_from(found.device).ok()?, range: start..start + size };
    place.range.contains(&address).then_some(place)
}
