//! A DPC++ installation, and the libLLVM that goes with it.

use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result};

use super::{Home, Part, Release, cache_folder, corrections};
use crate::cache::Pinned;
use crate::ir::llvm::LibLlvm;
use crate::plan::target::Target;
use crate::support::diag::Diagnostic;
use crate::support::environment::variable;

/// A DPC++ installation.
#[derive(Clone, Debug)]
pub struct Toolchain {
    pub home: Home,
    pub root: PathBuf,
    /// The folder of `clang++` and its helpers.
    pub tools: PathBuf,
    pub release: Release,
    pub pinned: Pinned,
}

impl Toolchain {
    /// The toolchain that `setup` installed or adopted. We never search `PATH`, where a link to
    /// this program may be called `clang++`.
    pub fn of(home: Home) -> Result<Self> {
        let root = home.part(Part::Dpcpp).ok_or_else(|| {
            Diagnostic::error(format!(
                "no DPC++ toolchain in '{}'; run 'sycl-offload setup'",
                home.path().display()
            ))
        })?;
        Self::at(home, &root)
            .map_err(|error| anyhow::anyhow!("{error:#}; run 'sycl-offload setup --pinned' to install one"))
    }

    pub fn at(home: Home, folder: &Path) -> Result<Self> {
        let name = folder.display();
        let root = fs::canonicalize(folder).with_context(|| format!("cannot open '{name}'"))?;
        // Intel's releases keep clang out of `bin`; open-source builds do not.
        let tools = ["bin/compiler", "bin"]
            .map(|tools| root.join(tools))
            .into_iter()
            .find(|tools| tools.join("clang++").is_file() && tools.join("clang-offload-wrapper").is_file())
            .with_context(|| {
                format!("'{name}' is not a DPC++ toolchain: it lacks clang++ or clang-offload-wrapper")
            })?;
        let compiler = fs::canonicalize(tools.join("clang++"))?;
        anyhow::ensure!(
            !compiler.ends_with("sycl-offload") && compiler != env::current_exe()?,
            "'{name}' is not a DPC++ toolchain: its clang++ is sycl-offload itself"
        );
        let pinned = Pinned::in_store(&home.store()).with(corrections::folder_in(&home.store()));
        Ok(Self { pinned, home, release: Release::of(&root), root, tools })
    }

    pub fn tool(&self, name: &str) -> PathBuf {
        self.tools.join(name)
    }

    /// Fails, with the cure, unless a tool of a target's link can be run.
    pub fn require(&self, tool: &Path, target: &Target) -> Result<()> {
        if which::which(tool).is_ok() {
            return Ok(());
        }
        let name = tool.file_name().unwrap_or_default().to_string_lossy();
        let mut cures = target.vendor().into_iter().flat_map(|vendor| vendor.traits().back_end.tool_cures);
        let cure = match cures.find(|(tool, _)| *tool == name) {
            Some((_, cure)) => (*cure).to_owned(),
            None => format!(
                "the toolchain in '{}' lacks it; run 'sycl-offload setup --pinned'",
                self.root.display()
            ),
        };
        anyhow::bail!("cannot find '{name}', which {target} needs; {cure}")
    }

    /// The first line of `--version`.
    pub fn version(&self) -> Result<String> {
        let compiler = self.tool("clang++");
        let said = duct::cmd!(&compiler, "--version").read();
        let said = said.with_context(|| format!("cannot run '{}'", compiler.display()))?;
        Ok(said.lines().next().unwrap_or_default().to_owned())
    }

    /// The folder of our headers. `None` for a release whose headers we do not know.
    pub fn corrections(&self) -> Result<Option<PathBuf>> {
        if !self.release.takes_our_headers {
            return Ok(None);
        }
        // The home may be another user's, or read-only.
        let folder = corrections::provide(&self.home.store())
            .or_else(|error| corrections::provide(&cache_folder().ok_or(error)?));
        let home = self.home.path().display();
        Ok(Some(
            folder
                .with_context(|| format!("cannot add our headers to '{home}'; run 'sycl-offload setup'"))?,
        ))
    }

    /// The folder of the SYCL runtime.
    pub fn libraries(&self) -> PathBuf {
        self.root.join("lib")
    }

    /// The major version of the LLVM inside the front end.
    pub fn llvm_major(&self) -> Result<u32> {
        let resources = self.root.join("lib/clang");
        let names = fs::read_dir(&resources).into_iter().flatten().flatten().map(|e| e.file_name());
        let majors = names.filter_map(|name| name.to_str()?.split('.').next()?.parse().ok());
        majors.max().with_context(|| format!("cannot tell LLVM's version from '{}'", resources.display()))
    }

    /// A libLLVM of the front end's major version: others write bitcode that its tools cannot read.
    pub fn libllvm(&self) -> Result<LibLlvm> {
        let major = self.llvm_major()?;
        let assembler =
            (!self.release.reads_libllvm_debug_information).then(|| self.tool("llvm-link").into());
        if let Some(chosen) = variable("SYCL_OFFLOAD_LIBLLVM") {
            let name = chosen.display();
            anyhow::ensure!(
                Path::new(&chosen).is_file(),
                "SYCL_OFFLOAD_LIBLLVM names '{name}', which is not a file"
            );
            return Ok(LibLlvm { path: chosen, major, assembler });
        }
        let ours = self.home.part(Part::Llvm).map(|llvm| llvm.join("lib"));
        let system = [format!("/usr/lib/llvm-{major}/lib"), "/usr/lib64".into(), "/usr/lib".into()];
        let folders = ours.into_iter().chain([self.libraries()]).chain(system.map(PathBuf::from));
        let names = [format!("libLLVM.so.{major}.1"), format!("libLLVM-{major}.so")];
        let mut candidates = folders.flat_map(|folder| names.clone().map(|name| folder.join(name)));
        candidates
            .find(|library| library.is_file())
            .map(|path| LibLlvm { path: path.into(), major, assembler })
            .with_context(|| {
                let cure = if Part::Llvm.pin().major() == Some(major) {
                    "run 'sycl-offload setup'".to_owned()
                } else {
                    format!("install LLVM {major} and set SYCL_OFFLOAD_LIBLLVM to its libLLVM.so")
                };
                format!("no libLLVM {major} to match the toolchain in '{}'; {cure}", self.root.display())
            })
    }
}
