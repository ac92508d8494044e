//! Installs the CUDA adapter as a store entry of its own, and links it to where the runtime looks.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use bstr::ByteSlice;

use crate::plan::vendor::Vendor;
use crate::support::{files, sys};
use crate::toolchain::{Home, Part, Release};

const LIBRARY: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/libur_adapter_cuda.so"));
const FILE_NAME: &str = "libur_adapter_cuda.so.0";
/// The name of the home's link to the adapter in use, and the start of its entry's name.
pub(super) const PART_NAME: &str = "adapter";

impl Home {
    /// The folder of the CUDA adapter that this home installs.
    pub fn adapter_folder(&self) -> PathBuf {
        self.path().join(PART_NAME)
    }
}

fn is_needed(home: &Home) -> bool {
    let vendors = Vendor::ALL.map(Vendor::traits).into_iter().filter(|traits| traits.runtime.has_our_adapter);
    vendors.filter_map(|traits| traits.toolkit.as_ref()).any(|toolkit| home.toolkit(toolkit).is_some())
}

/// Takes away the links to an adapter that no part needs any more.
pub(super) fn withdraw(home: &Home) -> io::Result<()> {
    if is_needed(home) || !home.adapter_folder().is_symlink() {
        return Ok(());
    }
    let dpcpp = home.path().join(fs::read_link(home.link(Part::Dpcpp)).unwrap_or_default());
    let beside_runtime = dpcpp.join("lib").join(FILE_NAME);
    let is_own = !home.store().is_symlink() && !dpcpp.is_symlink() && !home.has_adopted_toolchain();
    if is_own && beside_runtime.is_symlink() && is_ours_or_absent(&beside_runtime) {
        fs::remove_file(beside_runtime)?;
    }
    fs::remove_file(home.adapter_folder())
}

/// Gives whether anything changed. The home's lock must be held.
pub(super) fn provide(home: &Home) -> Result<bool> {
    let Ok(link) = fs::read_link(home.link(Part::Dpcpp)) else { return Ok(false) };
    let dpcpp = home.path().join(link);
    // An adopted toolchain is the user's, and we write nothing into it.
    if !is_needed(home) || home.has_adopted_toolchain() || !Release::of(&dpcpp).takes_our_adapter {
        return Ok(false);
    }
    install(home, &dpcpp)
        .with_context(|| format!("cannot install the CUDA adapter in '{}'", home.path().display()))
}

fn install(home: &Home, dpcpp: &Path) -> io::Result<bool> {
    let entry = format!("{PART_NAME}-{}", &blake3::hash(LIBRARY).to_hex()[..8]);
    let library = home.store().join(&entry).join(FILE_NAME);
    let mut changed = !library.is_file();
    if changed {
        fs::create_dir_all(home.store().join(&entry))?;
        files::replace_with_mode(&library, LIBRARY, 0o777)?;
    }
    changed |= files::point(&home.adapter_folder(), &Path::new("store").join(&entry))?;

    // The runtime looks beside itself. An entry that is a link belongs to another home, and it is for
    // that home to say what the programs linked against it load.
    let beside_runtime = dpcpp.join("lib").join(FILE_NAME);
    if !dpcpp.is_symlink() && is_ours_or_absent(&beside_runtime) {
        changed |= files::point(&beside_runtime, &Path::new("../..").join(&entry).join(FILE_NAME))?;
    }
    Ok(changed)
}

fn is_ours_or_absent(path: &Path) -> bool {
    match fs::read_link(path) {
        Ok(to) => to.to_string_lossy().starts_with(&format!("../../{PART_NAME}-")),
        Err(_) => !path.exists(),
    }
}

/// Whether a library is one of ours, by a symbol that only they export.
pub fn is_our_adapter(library: &Path) -> io::Result<bool> {
    Ok(library.ends_with(FILE_NAME) && sys::map(library)?.contains_str("SYCL_OFFLOAD_CUDA_ADAPTER"))
}
#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use tempfile::TempDir;

    use super::*;
    use crate::toolchain::install::package;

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
        fs::read(library).is_ok_and(|bytes| bytes == LIBRARY)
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
