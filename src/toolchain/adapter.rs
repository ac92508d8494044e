//! Installs the CUDA adapter beside the SYCL runtime.

use std::fs;

use anyhow::{Context, Result};
use bstr::ByteSlice;

use super::{Home, Part};
use crate::files;

const LIBRARY: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/libur_adapter_cuda.so"));
/// Where the runtime looks for it.
const PLACE: &str = "lib/libur_adapter_cuda.so.0";
/// A symbol that every version of our adapter exports.
const MARK: &str = "SYCL_OFFLOAD_CUDA_ADAPTER";

/// Gives whether anything changed. The home's lock must be held.
pub(super) fn provide(home: &Home) -> Result<bool> {
    // Other runtimes have other tables of functions under the same version number.
    let is_pinned = fs::read_link(home.link(Part::Dpcpp))
        .is_ok_and(|to| to.is_relative() && to.to_string_lossy().ends_with(&Part::Dpcpp.pin().digest()));
    if !is_pinned || home.part(Part::Cuda).or(home.part(Part::Cuda13)).is_none() {
        return Ok(false);
    }
    let path = home.link(Part::Dpcpp).join(PLACE);
    if let Ok(found) = fs::symlink_metadata(&path) {
        let is_outdated = |old: Vec<u8>| old != LIBRARY && old.contains_str(MARK);
        if !found.is_file() || !fs::read(&path).is_ok_and(is_outdated) {
            return Ok(false);
        }
    }
    files::replace_with_mode(&path, LIBRARY, 0o777)
        .with_context(|| format!("cannot write '{}'", path.display()))?;
    Ok(true)
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;
    use std::path::PathBuf;

    use tempfile::TempDir;

    use super::*;

    /// A home whose DPC++ is in the store under `name`, and the adapter's place in it.
    fn home_with(folder: &TempDir, name: &str, cuda: Option<Part>) -> (Home, PathBuf) {
        let home = Home::new(folder.path()).unwrap();
        fs::create_dir_all(home.store().join(name).join("lib")).unwrap();
        symlink(PathBuf::from("store").join(name), home.link(Part::Dpcpp)).unwrap();
        cuda.inspect(|&part| symlink("store", home.link(part)).unwrap());
        let place = home.link(Part::Dpcpp).join(PLACE);
        (home, place)
    }

    fn pinned() -> String {
        format!("dpcpp-1-{}", Part::Dpcpp.pin().digest())
    }

    #[test]
    fn it_is_installed_once_and_kept_up_to_date() {
        for cuda in [Part::Cuda, Part::Cuda13] {
            let folder = TempDir::new().unwrap();
            let (home, place) = home_with(&folder, &pinned(), Some(cuda));
            assert_eq!([provide(&home).unwrap(), provide(&home).unwrap()], [true, false]);
            fs::write(&place, [LIBRARY, b"older"].concat()).unwrap();
            assert!(provide(&home).unwrap() && fs::read(&place).unwrap() == LIBRARY);
        }
    }

    #[test]
    fn another_adapter_stays() {
        let folder = TempDir::new().unwrap();
        let (home, place) = home_with(&folder, &pinned(), Some(Part::Cuda));
        symlink("libur_adapter_cuda.so.0.12.0", &place).unwrap();
        assert!(!provide(&home).unwrap() && place.is_symlink());
        files::replace(&place, &b"theirs"[..]).unwrap();
        assert!(!provide(&home).unwrap() && fs::read(&place).unwrap() == b"theirs");
    }

    #[test]
    fn it_needs_cuda_and_the_pinned_toolchain() {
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
