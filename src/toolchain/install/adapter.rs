//! Installs our adapters as a store entry of their own, and links them to where the runtime looks.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use bstr::ByteSlice;

use crate::plan::vendor::Vendor;
use crate::support::{files, sys};
use crate::toolchain::{Home, Part, Release};

struct Adapter {
    file_name: &'static str,
    library: &'static [u8],
    /// A symbol that only ours exports.
    mark: &'static str,
}

const ADAPTERS: [Adapter; 2] = [
    Adapter {
        file_name: "libur_adapter_cuda.so.0",
        library: include_bytes!(concat!(env!("OUT_DIR"), "/libur_adapter_cuda.so")),
        mark: "SYCL_OFFLOAD_CUDA_ADAPTER",
    },
    Adapter {
        file_name: "libur_adapter_hip.so.0",
        library: include_bytes!(concat!(env!("OUT_DIR"), "/libur_adapter_hip.so")),
        mark: "SYCL_OFFLOAD_HIP_ADAPTER",
    },
];
/// The name of the home's link to the adapters in use, and the start of their entry's name.
pub(super) const PART_NAME: &str = "adapter";

impl Home {
    /// The folder of the adapters that this home installs.
    pub fn adapter_folder(&self) -> PathBuf {
        self.path().join(PART_NAME)
    }
}

impl Adapter {
    /// Each comes with its vendor's toolkit.
    fn is_needed(&self, home: &Home) -> bool {
        let vendors = Vendor::ALL.map(Vendor::traits);
        let vendor = vendors.iter().find(|traits| traits.runtime.our_adapter == Some(self.file_name));
        vendor.and_then(|traits| home.toolkit(traits.toolkit.as_ref()?)).is_some()
    }
}

/// Takes away the adapters that no part needs any more.
pub(super) fn withdraw(home: &Home) -> Result<()> {
    if !home.adapter_folder().is_symlink() {
        return Ok(());
    }
    let dpcpp = home.path().join(fs::read_link(home.link(Part::Dpcpp)).unwrap_or_default());
    let is_own = !home.store().is_symlink() && !dpcpp.is_symlink() && !home.has_adopted_toolchain();
    let mut is_changed = false;
    for adapter in ADAPTERS.iter().filter(|adapter| !adapter.is_needed(home)) {
        is_changed |= home.adapter_folder().join(adapter.file_name).exists();
        let beside_runtime = dpcpp.join("lib").join(adapter.file_name);
        if is_own && beside_runtime.is_symlink() && is_ours_or_absent(&beside_runtime) {
            fs::remove_file(beside_runtime)?;
        }
    }
    if !ADAPTERS.iter().any(|adapter| adapter.is_needed(home)) {
        fs::remove_file(home.adapter_folder())?;
    } else if is_changed {
        provide(home)?;
    }
    Ok(())
}

/// Gives whether anything changed. The home's lock must be held.
pub(super) fn provide(home: &Home) -> Result<bool> {
    let Ok(link) = fs::read_link(home.link(Part::Dpcpp)) else { return Ok(false) };
    let dpcpp = home.path().join(link);
    let needed = Vec::from_iter(ADAPTERS.iter().filter(|adapter| adapter.is_needed(home)));
    // An adopted toolchain is the user's, and we write nothing into it.
    if needed.is_empty() || home.has_adopted_toolchain() || !Release::of(&dpcpp).takes_our_adapter {
        return Ok(false);
    }
    install(home, &dpcpp, &needed)
        .with_context(|| format!("cannot install the GPU adapters in '{}'", home.path().display()))
}

fn install(home: &Home, dpcpp: &Path, adapters: &[&Adapter]) -> io::Result<bool> {
    let mut digest = blake3::Hasher::new();
    for adapter in adapters {
        digest.update(adapter.library);
    }
    let entry = format!("{PART_NAME}-{}", &digest.finalize().to_hex()[..8]);
    let mut changed = false;
    for adapter in adapters {
        let library = home.store().join(&entry).join(adapter.file_name);
        if !library.is_file() {
            files::make_parent(&library)?;
            files::replace_with_mode(&library, adapter.library, 0o777)?;
            changed = true;
        }
        // The runtime looks beside itself. An entry that is a link belongs to another home, and it is for
        // that home to say what the programs linked against it load.
        let beside_runtime = dpcpp.join("lib").join(adapter.file_name);
        if !dpcpp.is_symlink() && is_ours_or_absent(&beside_runtime) {
            changed |=
                files::point(&beside_runtime, &Path::new("../..").join(&entry).join(adapter.file_name))?;
        }
    }
    Ok(files::point(&home.adapter_folder(), &Path::new("store").join(&entry))? || changed)
}

fn is_ours_or_absent(path: &Path) -> bool {
    match fs::read_link(path) {
        Ok(to) => to.to_string_lossy().starts_with(&format!("../../{PART_NAME}-")),
        Err(_) => !path.exists(),
    }
}

pub fn is_our_adapter(library: &Path) -> io::Result<bool> {
    let named = ADAPTERS.iter().find(|adapter| library.ends_with(adapter.file_name));
    named.map_or(Ok(false), |adapter| Ok(sys::map(library)?.contains_str(adapter.mark)))
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use tempfile::TempDir;

    use super::*;
    use crate::toolchain::install::package;

    const FILE_NAME: &str = ADAPTERS[0].file_name;

    /// A home whose DPC++ is in the store under `name`, and the place where its runtime looks.
    fn home_with(folder: &TempDir, name: &str, cuda: Option<Part>) -> (Home, PathBuf) {
        let home = Home::new(folder.path()).unwrap();
        fs::create_dir_all(home.store().join(name).join("lib")).unwrap();
        symlink(PathBuf::from("store").join(name), home.link(Part::Dpcpp)).unwrap();
        if let Some(part) = cuda {
            symlink("store", home.link(part)).unwrap();
        }
        if name != "dpcpp-older" {
            package::create(
                &home.store().join(name).join("include/sycl/version.hpp"),
                &b"#define __SYCL_COMPILER_VERSION 20260112"[..],
            )
            .unwrap();
        }
        let place = home.link(Part::Dpcpp).join("lib").join(FILE_NAME);
        (home, place)
    }

    fn pinned() -> String {
        format!("dpcpp-1-{}", Part::Dpcpp.pin().digest())
    }

    fn is_current(library: &Path) -> bool {
        fs::read(library).is_ok_and(|bytes| bytes == ADAPTERS[0].library)
    }

    #[test]
    fn it_is_installed_once_outside_the_toolchain() {
        for cuda in [Part::Cuda, Part::Cuda13] {
            let folder = TempDir::new().unwrap();
            let (home, place) = home_with(&folder, &pinned(), Some(cuda));
            assert_eq!([provide(&home).unwrap(), provide(&home).unwrap()], [true, false]);
            let own = home.adapter_folder().join(FILE_NAME).canonicalize().unwrap();
            assert!(is_current(&own) && !own.starts_with(home.part(Part::Dpcpp).unwrap()));
            assert_eq!(place.canonicalize().unwrap(), own);
        }
    }

    #[test]
    fn each_comes_and_goes_with_its_vendors_part() {
        let folder = TempDir::new().unwrap();
        let (home, place) = home_with(&folder, &pinned(), Some(Part::Cuda));
        let present = || {
            let is_in = |folder: &Path| ADAPTERS.map(|adapter| folder.join(adapter.file_name).exists());
            assert_eq!(is_in(place.parent().unwrap()), is_in(&home.adapter_folder()));
            is_in(&home.adapter_folder())
        };
        assert!(provide(&home).unwrap() && present() == [true, false]);
        symlink("store", home.link(Part::Rocm)).unwrap();
        assert!(provide(&home).unwrap() && present() == [true, true]);
        for (part, left) in [(Part::Cuda, [false, true]), (Part::Rocm, [false, false])] {
            fs::remove_file(home.link(part)).unwrap();
            withdraw(&home).unwrap();
            assert_eq!(present(), left);
        }
    }

    #[test]
    fn an_earlier_version_gives_way() {
        let folder = TempDir::new().unwrap();
        let (home, place) = home_with(&folder, &pinned(), Some(Part::Cuda));

        files::point(&place, &Path::new("../../adapter-deleted").join(FILE_NAME)).unwrap();
        assert!(provide(&home).unwrap() && is_current(&place));
    }

    #[test]
    fn another_adapter_stays() {
        let folder = TempDir::new().unwrap();
        let (home, place) = home_with(&folder, &pinned(), Some(Part::Cuda));
        symlink("libur_adapter_cuda.so.0.12.0", &place).unwrap();
        provide(&home).unwrap();
        assert_eq!(fs::read_link(&place).unwrap(), Path::new("libur_adapter_cuda.so.0.12.0"));
        files::replace(&place, &b"theirs"[..]).unwrap();
        assert!(!provide(&home).unwrap() && fs::read(&place).unwrap() == b"theirs");
    }

    #[test]
    fn a_home_that_borrows_the_toolchain_leaves_the_lenders_adapter_alone() {
        let (lender, borrower) = (TempDir::new().unwrap(), TempDir::new().unwrap());
        let (lender, place) = home_with(&lender, &pinned(), Some(Part::Cuda));
        let (borrower, _) = home_with(&borrower, &pinned(), Some(Part::Cuda));
        fs::remove_dir_all(borrower.store().join(pinned())).unwrap();
        symlink(lender.store().join(pinned()), borrower.store().join(pinned())).unwrap();
        assert!(provide(&borrower).unwrap() && !place.is_symlink());
        fs::write(&place, "theirs").unwrap();
        assert!(!provide(&borrower).unwrap() && fs::read(&place).unwrap() == b"theirs");
        assert!(is_current(&borrower.adapter_folder().join(FILE_NAME)));
    }

    #[test]
    fn it_needs_cuda_and_our_own_copy_of_a_known_release() {
        let adopted = TempDir::new().unwrap();
        let adopted = adopted.path().join(pinned()).display().to_string();
        for (name, cuda) in
            [(&*pinned(), None), ("dpcpp-older", Some(Part::Cuda)), (&adopted, Some(Part::Cuda))]
        {
            let folder = TempDir::new().unwrap();
            let (home, place) = home_with(&folder, name, cuda);
            assert!(!provide(&home).unwrap() && !place.exists(), "{name}");
        }
    }
}
