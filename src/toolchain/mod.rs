//! The tools that we drive: where they are, and how they get there.

mod adapter;
mod devices;
mod home;
mod install;
mod layout;
mod package;
mod pins;
mod vendors;

use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result};

use crate::diag::Diagnostic;
use crate::post_link::protocol::Library;
use crate::target::Target;

pub use devices::Device;
pub use home::{Home, cache_folder};
pub use install::Installer;
pub use pins::Part;

/// The `__SYCL_COMPILER_VERSION` of the toolchain that all the tests run on.
const PROVEN_VERSION: &str = "20260112";

/// A DPC++ installation.
#[derive(Clone, Debug)]
pub struct Toolchain {
    pub home: Home,
    pub root: PathBuf,
    /// The folder of `clang++` and its helpers.
    pub tools: PathBuf,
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
        Ok(Self { home, root, tools })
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
        let cure = match &*name {
            "ptxas" | "fatbinary" => {
                "run 'sycl-offload setup --with cuda', or give --cuda-path a whole toolkit".into()
            }
            "ocloc" => "install Intel's GPU offline compiler and put it on PATH".into(),
            _ => format!(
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

    /// Whether it is known to give the same device code with precompiled headers, and to read all
    /// that libLLVM writes.
    pub fn is_proven(&self) -> bool {
        let header = fs::read_to_string(self.root.join("include/sycl/version.hpp")).unwrap_or_default();
        header.split_whitespace().any(|word| word == PROVEN_VERSION)
    }

    pub fn knows_target(&self, name: &str) -> Result<bool> {
        let question = duct::cmd!(
            self.tool("clang++"),
            "-fsycl",
            format!("-fsycl-targets={name}"),
            "-###",
            "-xc++",
            "-"
        );
        let said = question.stdin_null().stderr_to_stdout().unchecked().read()?;
        Ok(!said.contains("SYCL target is invalid"))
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
    pub fn libllvm(&self) -> Result<Library> {
        let major = self.llvm_major()?;
        let assembler = (!self.is_proven()).then(|| self.tool("llvm-link").into());
        if let Some(chosen) = env::var_os("SYCL_OFFLOAD_LIBLLVM").filter(|path| !path.is_empty()) {
            let name = chosen.display();
            anyhow::ensure!(
                Path::new(&chosen).is_file(),
                "SYCL_OFFLOAD_LIBLLVM names '{name}', which is not a file"
            );
            return Ok(Library { path: chosen, major, assembler });
        }
        let ours = self.home.part(Part::Llvm).map(|llvm| llvm.join("lib"));
        let system = [format!("/usr/lib/llvm-{major}/lib"), "/usr/lib64".into(), "/usr/lib".into()];
        let folders = ours.into_iter().chain([self.libraries()]).chain(system.map(PathBuf::from));
        let names = [format!("libLLVM.so.{major}.1"), format!("libLLVM-{major}.so")];
        let mut candidates = folders.flat_map(|folder| names.clone().map(|name| folder.join(name)));
        candidates
            .find(|library| library.is_file())
            .map(|path| Library { path: path.into(), major, assembler })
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
