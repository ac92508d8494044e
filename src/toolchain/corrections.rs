//! Our headers that go ahead of the toolchain's. `docs/corrections.md` gives their reasons.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use crate::support::files::{CLOCK_TICK, install_folder};

/// How their folder's name begins.
pub(super) const NAME: &str = "corrections";

macro_rules! files {
    ($($path:literal),*) => { [$(($path, include_str!(concat!("../../toolchains/corrections/", $path)))),*] };
}

const FILES: [(&str, &str); 13] = files![
    "standard/cmath", "standard/complex", "standard/string.h", "all/sycl/builtins.hpp",
    "all/sycl/__spirv/spirv_vars.hpp", "standard/__sycl_offload_complex.hpp",
    "before-sm_70/sycl/detail/spirv.hpp", "all/sycl/reduction.hpp", "tuning/sycl/detail/spirv.hpp",
    "tuning/sycl/detail/builtins/math_functions.inc", "tuning/sycl/reduction.hpp",
    "host/sycl/detail/reduction_forward.hpp", "host/sycl/handler.hpp"
];

/// Their folder in a store. It is named by their content, so it never changes once it is there.
pub(super) fn folder_in(store: &Path) -> PathBuf {
    let digest = blake3::hash(FILES.map(|(path, text)| [path, text].concat()).concat().as_bytes());
    fs::canonicalize(store).unwrap_or(store.into()).join(format!("{NAME}-{}", &digest.to_hex()[..8]))
}

pub(super) fn provide(store: &Path) -> io::Result<PathBuf> {
    let folder = folder_in(store);
    if !folder.is_dir() {
        fs::create_dir_all(store)?;
        let staging =
            tempfile::Builder::new().permissions(Permissions::from_mode(0o777)).tempdir_in(store)?;
        for (path, text) in FILES.map(|(path, text)| (staging.path().join(path), text)) {
            fs::create_dir_all(path.with_file_name(""))?;
            fs::write(path, text)?;
        }
        install_folder(staging.path(), &folder)?;
        // The cache distrusts a header that is as new as the command.
        std::thread::sleep(2 * CLOCK_TICK);
    }
    fs::canonicalize(folder)
}
