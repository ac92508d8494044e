//! Points clang at NVIDIA's and AMD's toolkits. The user's flags and variables win over ours.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use super::home::variable;
use super::{Home, Part};
use crate::args::Invocation;
use crate::diag::Diagnostic;
use crate::vendor::Vendor;
use crate::words::joined;

fn users_cuda(invocation: &Invocation) -> Option<PathBuf> {
    let flag = invocation.last("--cuda-path=").map(PathBuf::from);
    flag.or_else(|| ["CUDA_PATH", "CUDA_HOME", "CUDA_ROOT"].into_iter().find_map(variable))
}

fn user_chose_rocm(invocation: &Invocation) -> bool {
    let flags = ["--rocm-path=", "--rocm-device-lib-path=", "--hip-device-lib-path=", "-nogpulib"];
    flags.iter().any(|flag| invocation.last(flag).is_some())
        || ["ROCM_PATH", "HIP_DEVICE_LIB_PATH"].into_iter().any(|name| variable(name).is_some())
}

fn our_cuda(home: &Home) -> Option<PathBuf> {
    home.part(Part::Cuda).or_else(|| home.part(Part::Cuda13))
}

/// The toolkits that a command needs, and that neither the user nor this home supplies.
pub fn missing_toolkits(home: &Home, invocation: &Invocation) -> Vec<Part> {
    let missing = |vendor| match vendor {
        Vendor::Spir => None,
        Vendor::Nvidia => users_cuda(invocation).or(our_cuda(home)).is_none().then_some(Part::Cuda),
        Vendor::Amd => {
            (!user_chose_rocm(invocation) && home.part(Part::Rocm).is_none()).then_some(Part::Rocm)
        }
    };
    invocation.vendors().into_iter().filter_map(missing).collect()
}

/// Flags to put before the user's.
pub fn toolkit_flags(home: &Home, invocation: &Invocation) -> Vec<OsString> {
    let mut flags = Vec::new();
    for vendor in invocation.vendors() {
        match vendor {
            Vendor::Spir => {}
            Vendor::Nvidia => {
                let users = users_cuda(invocation);
                let Some(toolkit) = users.clone().or(our_cuda(home)) else { continue };
                flags.push(joined("--cuda-path=", &toolkit));
                flags.extend(users.is_none().then(|| "-Wno-unknown-cuda-version".into()));
                flags.extend(default_architecture(invocation, &toolkit).into_iter().flatten());
            }
            Vendor::Amd => {
                let ours = home.part(Part::Rocm).filter(|_| !user_chose_rocm(invocation));
                flags.extend(ours.map(|rocm| joined("--rocm-device-lib-path=", rocm.join("amdgcn/bitcode"))));
            }
        }
    }
    if !flags.is_empty() {
        flags.insert(0, "--start-no-unused-arguments".into());
        flags.push("--end-no-unused-arguments".into());
    }
    flags
}

/// What to do about a toolkit that the stock driver said it could not find.
pub fn toolkit_cure(invocation: &Invocation, said: &str) -> Option<Diagnostic> {
    let message = if said.contains("cannot find libdevice") || said.contains("cannot find CUDA installation")
    {
        match users_cuda(invocation) {
            Some(folder) => format!(
                "'{}' is not a CUDA toolkit with bin, include and nvvm/libdevice; correct --cuda-path or \
                     CUDA_PATH, or drop it and run 'sycl-offload setup --with cuda'",
                folder.display()
            ),
            None => {
                "cannot find a CUDA toolkit; run 'sycl-offload setup --with cuda', or give --cuda-path".into()
            }
        }
    } else if said.contains("cannot find ROCm device library;") {
        "cannot find the ROCm device libraries; run 'sycl-offload setup --with rocm', or give --rocm-path"
            .into()
    } else {
        return None;
    };
    Some(Diagnostic::error(message))
}

/// Clang's default is sm_50, and the oldest that CUDA 13 assembles is sm_75.
fn default_architecture(invocation: &Invocation, toolkit: &Path) -> Option<[OsString; 2]> {
    let triple = invocation.target_names()?.into_iter().find(|name| name.starts_with("nvptx64"))?;
    if invocation.offload_archs().iter().any(|arch| arch.starts_with("sm_")) {
        return None;
    }
    let header = fs::read_to_string(toolkit.join("include/cuda.h")).ok()?;
    let version = header.lines().find_map(|line| line.strip_prefix("#define CUDA_VERSION "))?;
    (version.trim().parse::<u32>().ok()? >= 13000)
        .then(|| [joined("-Xsycl-target-backend=", triple), "--offload-arch=sm_75".into()])
}
