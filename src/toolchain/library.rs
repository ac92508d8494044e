//! The libraries that a home can have, and how a command names each.

use std::fs;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use super::Part;
use crate::plan::args::Invocation;
use crate::support::words;

pub struct Library {
    pub(super) title: &'static str,
    /// The part to install for it.
    pub(super) part: Part,
    /// The parts that have it, the preferred one first.
    pub(super) parts: &'static [Part],
    /// Its headers, and its names for `-l`, for [`words::listed`].
    headers: &'static [&'static str],
    names: &'static [&'static str],
    /// What links it, for a source that includes its headers.
    pub(super) flag: Option<&'static str>,
    /// Where in the part its files are.
    pub(super) folder: &'static str,
    /// The flags and variables that give the folder of the user's own copy.
    pub(super) choosers: &'static [&'static str],
    /// The system's copy wins too. That is not so for oneAPI's libraries, which must fit our SYCL runtime.
    pub(super) is_last_resort: bool,
}

const ONEDPL: Library = Library {
    title: "oneDPL",
    part: Part::Onedpl,
    parts: &[Part::Onedpl],
    headers: &["oneapi/dpl/*"],
    names: &[],
    flag: None,
    folder: "lib",
    choosers: &["DPL_ROOT"],
    is_last_resort: false,
};

const CUDA_RUNTIME: Library = Library {
    title: "CUDA",
    part: Part::Cuda,
    parts: &[Part::CudaLibraries, Part::Cuda, Part::Cuda13],
    headers: &["cuda_runtime*"],
    names: &["cudart"],
    flag: Some("-lcudart"),
    folder: "lib64",
    choosers: &["--cuda-path=", "CUDA_PATH", "CUDA_HOME", "CUDA_ROOT"],
    is_last_resort: true,
};

const fn nvidias(title: &'static str, names: &'static [&'static str], flag: &'static str) -> Library {
    let (part, parts) = (Part::CudaLibraries, &[Part::CudaLibraries]);
    Library { title, part, parts, headers: names, names, flag: Some(flag), ..CUDA_RUNTIME }
}

pub(super) const LIBRARIES: [Library; 10] = [
    ONEDPL,
    Library {
        title: "oneMKL",
        part: Part::Onemkl,
        parts: &[Part::Onemkl],
        headers: &["oneapi/mkl*", "mkl.h", "mkl_*"],
        names: &["mkl_*"],
        flag: Some("-qmkl"),
        choosers: &["MKLROOT"],
        ..ONEDPL
    },
    Library {
        title: "oneDNN",
        part: Part::Onednn,
        parts: &[Part::Onednn],
        headers: &["oneapi/dnnl/*", "dnnl.h*", "dnnl_*"],
        names: &["dnnl*"],
        flag: Some("-ldnnl"),
        choosers: &["DNNLROOT"],
        ..ONEDPL
    },
    nvidias("cuBLAS", &["cublas*"], "-lcublas"),
    nvidias("cuFFT", &["cufft*"], "-lcufft"),
    nvidias("cuRAND", &["curand*"], "-lcurand"),
    nvidias("NVRTC", &["nvrtc*"], "-lnvrtc"),
    nvidias("CUDA's static runtime", &["cudart_static"], "-lcudart_static"),
    CUDA_RUNTIME,
    // Many sources want only this header's types, and must start without NVIDIA's driver.
    Library { headers: &["cuda.h"], names: &["cuda"], flag: None, folder: "lib64/stubs", ..CUDA_RUNTIME },
];

impl Library {
    /// It is only for the linker. A program must load the machine's own.
    pub(super) fn is_stub(&self) -> bool {
        self.folder.ends_with("stubs")
    }

    pub(super) fn has_header(&self, name: &[u8]) -> bool {
        words::listed(self.headers, &name.to_str_lossy())
    }

    /// Whether a line of a compiler's or a linker's says that it cannot be found.
    pub(super) fn is_missed_in(&self, line: &[u8]) -> bool {
        let header =
            line.split_once_str("' file not found").and_then(|(before, _)| before.rsplit_str("'").next());
        // The words of GNU's linkers, of lld and of mold.
        let phrases = ["cannot find -l", "unable to find library -l", "library not found: "];
        let linked = phrases.iter().find_map(|phrase| line.split_once_str(phrase)?.1.split_str(":").next());
        header.is_some_and(|name| self.has_header(name))
            || linked.is_some_and(|name| words::listed(self.names, &name.to_str_lossy()))
    }

    /// The values of `-l` that mean it.
    pub(super) fn names_in(&self, invocation: &Invocation) -> impl Iterator<Item = String> {
        let names =
            invocation.linker_words().filter_map(|word| Some(words::after(word, "-l")?.to_str()?.to_owned()));
        names.filter(|name| words::listed(self.names, name))
    }

    /// Its files that the command names by path, as CMake does, or by `-L` and `-l`.
    pub(super) fn files_in(&self, invocation: &Invocation) -> Vec<PathBuf> {
        let is_own = |path: &&Path| {
            let name =
                path.file_name().and_then(|name| name.to_str()?.strip_prefix("lib")?.split('.').next());
            name.is_some_and(|name| words::listed(self.names, name))
        };
        let named = invocation.arguments.iter().map(|argument| Path::new(&argument.word)).filter(is_own);
        let searched = self.names_in(invocation).flat_map(|name| {
            invocation.values("-L").map(move |folder| Path::new(folder).join(format!("lib{name}.so")))
        });
        named.map(Path::to_owned).chain(searched).filter_map(|path| fs::canonicalize(path).ok()).collect()
    }
}
