//! Points clang at NVIDIA's and AMD's toolkits. The user's flags and variables win over ours.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use super::home::variable;
use super::{Home, Part, Toolchain};
use crate::args::Invocation;
use crate::diag::Diagnostic;
use crate::formats::words::joined;
use crate::target::Family;

fn users_cuda(invocation: &Invocation) -> Option<PathBuf> {
    let flag = invocation.last("--cuda-path=").map(PathBuf::from);
    flag.or_else(|| ["CUDA_PATH", "CUDA_HOME", "CUDA_ROOT"].into_iter().find_map(variable))
}

fn user_chose_rocm(invocation: &Invocation) -> bool {
    let flags = ["--rocm-path=", "--rocm-device-lib-path=", "--hip-device-lib-path=", "-nogpulib"];
    flags.iter().any(|flag| invocation.last(flag).is_some())
        || ["ROCM_PATH", "HIP_DEVICE_LIB_PATH"].into_iter().any(|name| variable(name).is_some())
}

impl Home {
    fn cuda(&self) -> Option<PathBuf> {
        self.part(Part::Cuda).or_else(|| self.part(Part::Cuda13))
    }

    /// The toolkits that a command needs, and that neither the user nor this home supplies.
    pub fn missing_for(&self, invocation: &Invocation) -> Vec<Part> {
        let cuda = invocation.wants(Family::Nvptx) && users_cuda(invocation).or(self.cuda()).is_none();
        let rocm = invocation.wants(Family::Amdgcn)
            && !user_chose_rocm(invocation)
            && self.part(Part::Rocm).is_none();
        cuda.then_some(Part::Cuda).into_iter().chain(rocm.then_some(Part::Rocm)).collect()
    }
}

impl Toolchain {
    /// Flags to put before the user's.
    pub fn vendor_flags(&self, invocation: &Invocation) -> Vec<OsString> {
        let mut flags = Vec::new();
        let users = users_cuda(invocation);
        if invocation.wants(Family::Nvptx)
            && let Some(toolkit) = users.clone().or(self.home.cuda())
        {
            flags.push(joined("--cuda-path=", &toolkit));
            flags.extend(users.is_none().then(|| "-Wno-unknown-cuda-version".into()));
            flags.extend(default_architecture(invocation, &toolkit).into_iter().flatten());
        }
        if invocation.wants(Family::Amdgcn)
            && !user_chose_rocm(invocation)
            && let Some(rocm) = self.home.part(Part::Rocm)
        {
            flags.push(joined("--rocm-device-lib-path=", rocm.join("amdgcn/bitcode")));
        }
        if !flags.is_empty() {
            flags.insert(0, "--start-no-unused-arguments".into());
            flags.push("--end-no-unused-arguments".into());
        }
        flags
    }

    /// What to do about a toolkit that the stock driver said it could not find.
    pub fn cure(&self, invocation: &Invocation, said: &str) -> Option<Diagnostic> {
        let message = if said.contains("cannot find libdevice")
            || said.contains("cannot find CUDA installation")
        {
            match users_cuda(invocation) {
                Some(folder) => format!(
                    "'{}' is not a CUDA toolkit with bin, include and nvvm/libdevice; correct --cuda-path or \
                     CUDA_PATH, or drop it and run 'sycl-offload setup --with cuda'",
                    folder.display()
                ),
                None => {
                    "cannot find a CUDA toolkit; run 'sycl-offload setup --with cuda', or give --cuda-path"
                        .into()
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
