//! What the SYCL runtime and the vendors' libraries open at run time, which no listing of dependencies shows.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result};

use super::plan::{Item, Layout, Plan, in_lib};
use crate::formats::images;
use crate::plan::vendor::{Device, PORTABLE, Vendor};
use crate::support::sys;
use crate::toolchain::adapter_in;

pub const CPU_FOLDER: &str = "intel-ocl-cpu";
/// Where the bundle's OpenCL loader looks for drivers. `opencl_vendors.c` has the same name.
const VENDORS: &str = "lib/opencl-vendors";
pub const OPENCL_LOADER: &str = "lib/libOpenCL.so.1";

/// Keeps the runtime off OpenCL drivers that cannot run SYCL. The toolchain's own file for that is
/// in the compiler's package, which may not be passed on.
const SYCL_CONF: &str = "SYCL_DEVICE_ALLOWLIST=BackendName:opencl,DeviceVendorId:0x8086|BackendName:level_zero|\
                        BackendName:cuda|BackendName:hip\n";

/// How a library's name begins, and what it may open beside itself, by the program's settings or by the processor.
const COMPANIONS: [(&str, &[&str]); 6] = [
    (
        "libmkl_rt.",
        &[
            "libmkl_core.so.2", "libmkl_intel_lp64.so.2", "libmkl_intel_ilp64.so.2",
            "libmkl_intel_thread.so.2", "libmkl_tbb_thread.so.2", "libmkl_sequential.so.2",
        ],
    ),
    ("libmkl_intel_thread.", &["libiomp5.so"]),
    (
        "libmkl_core.",
        &[
            "libmkl_def.so.2", "libmkl_mc3.so.2", "libmkl_avx2.so.2", "libmkl_avx512.so.2",
            "libmkl_vml_def.so.2", "libmkl_vml_cmpt.so.2", "libmkl_vml_mc3.so.2", "libmkl_vml_avx2.so.2",
            "libmkl_vml_avx512.so.2",
        ],
    ),
    ("libcublasLt.", &["libnvrtc.so.12"]),
    ("libcufft.", &["libnvrtc.so.12", "libnvJitLink.so.12"]),
    ("libnvrtc.", &["libnvrtc-builtins.so.12.9"]),
];

pub fn add(plan: &mut Plan, with_cpu: bool) -> Result<()> {
    for (library, others) in COMPANIONS {
        if let Some(folder) = plan.folder_of(library) {
            add_all(plan, &folder, others)?;
        }
    }
    if let Some(folder) = plan.folder_of("libur_loader.") {
        add_adapters(plan, &folder, with_cpu)?;
    }
    if plan.items.contains_key(Path::new(OPENCL_LOADER)) && plan.layout == Layout::Prefix {
        plan.add(Path::new(VENDORS).join("system"), Item::Link("/etc/OpenCL/vendors".into()))?;
    }
    Ok(())
}

/// Gives whether the folder has them all.
fn add_all(
    plan: &mut Plan,
    folder: &Path,
    names: impl IntoIterator<Item = impl AsRef<Path>>,
) -> Result<bool> {
    let mut has_all = true;
    for name in names {
        has_all &= plan.add_library(in_lib(&name), &folder.join(name))?;
    }
    Ok(has_all)
}

fn add_adapters(plan: &mut Plan, folder: &Path, with_cpu: bool) -> Result<()> {
    if folder.join("sycl.conf").exists() {
        plan.add(in_lib("sycl.conf"), Item::Text(SYCL_CONF.into()))?;
    }
    let targets = targets(plan)?;
    for traits in Vendor::ALL.map(Vendor::traits) {
        let mut wants_cpu = false;
        // A program without kernels of its own may load or compile any.
        for machine in
            traits.machines.iter().filter(|machine| targets.is_empty() || targets.contains(**machine))
        {
            wants_cpu |= (traits.runtime.runs_on)(machine, None, Device::CPU);
            plan.warnings.extend(
                (traits.runtime.condition)(machine).filter(|_| !targets.is_empty()).map(String::from),
            );
            let adapters = (traits.runtime.adapters)(machine);
            if traits.takes_spirv {
                add_all(plan, folder, adapters)?;
                continue;
            }
            for name in adapters {
                if !plan.add_library(in_lib(name), &adapter_in(folder, name))? && !targets.is_empty() {
                    plan.warnings.push(format!(
                        "the toolchain has no '{name}', so the bundle cannot run on {} GPUs",
                        traits.title
                    ));
                }
            }
        }
        if wants_cpu && with_cpu {
            add_cpu_device(plan, folder)?;
        }
    }
    Ok(())
}

/// The runtime's names for the targets that the files have code for.
fn targets(plan: &Plan) -> Result<BTreeSet<String>> {
    let mut targets = BTreeSet::new();
    for item in plan.items.values() {
        let Item::Users(path) = item else { continue };
        let images =
            images::read(&sys::map(path)?).with_context(|| format!("cannot read '{}'", path.display()))?;
        targets.extend(images.into_iter().map(|image| image.target));
    }
    let has_intels_kernels = plan.folder_of("libmkl_sycl").or(plan.folder_of("libdnnl.")).is_some();
    if has_intels_kernels {
        targets.insert(PORTABLE.into());
    }
    Ok(targets)
}

fn add_cpu_device(plan: &mut Plan, folder: &Path) -> Result<()> {
    let (own, place) = (folder.join(CPU_FOLDER), in_lib(CPU_FOLDER));
    let Ok(driver) = fs::canonicalize(own.join("libintelocl.so")) else {
        plan.warnings
            .push(format!("there is no CPU device in '{}', so the bundle has none", folder.display()));
        return Ok(());
    };
    // It has kernels for each kind of processor, and the other machine may have any of them.
    for entry in fs::read_dir(&own)? {
        let (entry, kind) = entry.and_then(|entry| Ok((entry.path(), entry.file_type()?)))?;
        if kind.is_file() && entry != driver && entry.extension().is_none_or(|extension| extension != "py") {
            plan.add(place.join(entry.file_name().unwrap_or_default()), Item::Verbatim(entry))?;
        }
    }
    let name = driver.file_name().unwrap_or_default();
    plan.add_library(place.join(name), &driver)?;
    add_all(plan, folder, ["libtbbmalloc.so.2"])?;
    // A bare name also finds a copy that `opencl_vendors.c` has loaded already.
    let registration = format!("{}\n", name.display());
    plan.add(Path::new(VENDORS).join("intel-ocl-cpu.icd"), Item::Text(registration))
}
