//! What a program or shared library says of itself, and what the loader finds for it.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use bstr::ByteSlice;
use object::elf::{DT_NEEDED, DT_SONAME, DT_VERDEFNUM};
use object::read::elf::ElfFile64;
use object::{Architecture, LittleEndian, Object, ObjectKind};

use crate::support::sys;

pub struct Binary {
    pub is_program: bool,
    pub soname: Option<OsString>,
    pub needed: Vec<OsString>,
    /// How many versions of symbols it defines.
    pub versions: usize,
}

impl Binary {
    pub fn read(path: &Path) -> Result<Self> {
        const OTHER: &str = "it is not a program or a shared library for x86-64";
        ensure!(path.metadata()?.is_file(), "it is not a file");
        let bytes = sys::map(path)?;
        ensure!(bytes.starts_with(b"\x7fELF"), OTHER);
        let file = ElfFile64::<LittleEndian>::parse(&*bytes).context("it is truncated or damaged")?;
        let is_linked = matches!(file.kind(), ObjectKind::Executable | ObjectKind::Dynamic);
        ensure!(is_linked && file.architecture() == Architecture::X86_64, OTHER);
        let table = file.elf_dynamic_table()?;
        let names = |tag| {
            let entries = table.iter().filter(move |entry| entry.tag == tag);
            entries
                .map(|entry| Ok(OsStr::from_bytes(table.string(entry)?).to_owned()))
                .collect::<Result<Vec<_>>>()
        };
        let (soname, needed) = (names(DT_SONAME)?.pop(), names(DT_NEEDED)?);
        let count = table.iter().find(|entry| entry.tag == DT_VERDEFNUM);
        let versions = count.map_or(0, |entry| entry.val as usize);
        let is_program =
            file.section_by_name(".interp").is_some() || (needed.is_empty() && file.entry() != 0);
        Ok(Self { is_program: is_program && soname.is_none(), soname, needed, versions })
    }
}

/// A library's name, and where the loader finds it.
pub type Dependency = (OsString, Option<PathBuf>);

/// All that the loader would load with a file.
pub fn dependencies(path: &Path) -> Result<Vec<Dependency>> {
    let command = duct::cmd!("ldd", path).env_remove("LD_PRELOAD").env("LC_ALL", "C");
    let output =
        command.stdin_null().stdout_capture().stderr_capture().unchecked().run().context("cannot run ldd")?;
    let is_static = output.stderr.contains_str("not a dynamic executable");
    ensure!(
        output.status.success() || is_static,
        "cannot list the libraries of '{}': {}",
        path.display(),
        [output.stdout, output.stderr].concat().trim_end().as_bstr()
    );
    Ok(output.stdout.lines().filter_map(dependency).collect())
}

/// Reads `NAME => PATH (ADDRESS)`, `NAME => not found`, or `PATH (ADDRESS)`.
fn dependency(line: &[u8]) -> Option<Dependency> {
    let line = line.strip_prefix(b"\t")?;
    let file_name = |name| Some(Path::new(OsStr::from_bytes(name)).file_name()?.to_owned());
    if let Some(name) = line.strip_suffix(b" => not found") {
        return Some((file_name(name)?, None));
    }
    let (found, _) = line.rsplit_once_str(" (0x")?;
    let (name, path) = found.split_once_str(" => ").unwrap_or((found, found));
    // The kernel's own library is no file.
    (!name.starts_with(b"linux-vdso.")).then_some((file_name(name)?, Some(OsStr::from_bytes(path).into())))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn each_kind_of_line_is_read() {
        assert_eq!(dependency(b"\tlibx.so.1 => not found"), Some(("libx.so.1".into(), None)));
        assert_eq!(dependency(b"\tsub/libx.so (0x7f)"), Some(("libx.so".into(), Some("sub/libx.so".into()))));
        assert_eq!(dependency(b"\tlinux-vdso.so.1 (0x7f)"), None);
        assert_eq!(dependency(b"\tstatically linked"), None);
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn any_folder_is_read_back(folder in r"( => | \(0x1\)|[aé /]){0,8}") {
            let path = format!("/{folder}/libx.so");
            let line = format!("\tlibx.so => {path} (0x00007f)");
            prop_assert_eq!(dependency(line.as_bytes()), Some(("libx.so".into(), Some(path.into()))));
        }
    }
}
