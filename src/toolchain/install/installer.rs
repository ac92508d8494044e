//! Changes a [`Home`]. Each change is one rename, so a home is never half set up.

use std::fs::{self, File, Permissions, TryLockError};
use std::io::{self, ErrorKind};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::thread;

use anyhow::{Context, Result, ensure};
use indicatif::{HumanBytes, ProgressBar};

use super::fetch::{self, Origin};
use super::{adapter, layout, package};
use crate::exec::Workspace;
use crate::support::diag::{Diagnostic, to_stderr};
use crate::support::words::version_numbers;
use crate::support::{files, sys};
use crate::toolchain::contents::{Contents, LICENCES};
use crate::toolchain::pins::{Package, Pin};
use crate::toolchain::{Home, Part, Toolchain, corrections};

/// Holds the home's lock.
pub struct Installer {
    pub(super) home: Home,
    pub(super) ourselves: PathBuf,
    pub origin: Origin,
    changed: bool,
    _lock: Option<File>,
}

impl Installer {
    /// `ourselves` is the `sycl-offload` program.
    pub fn open(home: Home, ourselves: &Path) -> Result<Self> {
        let name = home.path().display();
        ensure!(
            !home.path().to_string_lossy().contains([':', '$']),
            "'{name}' cannot be in a program's run path; set SYCL_OFFLOAD_HOME to a path without ':' or '$'"
        );
        let lock = fs::create_dir_all(home.store())
            .and_then(|()| lock(&home))
            .with_context(|| format!("cannot use '{name}' (SYCL_OFFLOAD_HOME chooses another folder)"))?;
        // What a power cut left behind. With the lock held, nobody is using it.
        for entry in fs::read_dir(home.store())?.flatten() {
            if lock.is_some() && entry.file_name().to_string_lossy().starts_with(Workspace::PREFIX) {
                let _ = fs::remove_dir_all(entry.path());
            }
        }
        Ok(Self {
            home,
            ourselves: ourselves.to_owned(),
            origin: Origin::chosen()?,
            changed: false,
            _lock: lock,
        })
    }

    pub fn changed_anything(&self) -> bool {
        self.changed
    }

    /// Installs what every build needs, and keeps a toolchain that was adopted.
    pub fn install_base(&mut self) -> Result<()> {
        if !self.home.has_adopted_toolchain() {
            self.install(Part::Dpcpp)?;
        }
        self.provide_libllvm(&Toolchain::of(self.home.clone())?)
    }

    fn provide_libllvm(&mut self, toolchain: &Toolchain) -> Result<()> {
        if Part::Llvm.pin().major() == Some(toolchain.llvm_major()?) {
            self.install(Part::Llvm)?;
        }
        toolchain.libllvm().map(drop)
    }

    pub fn adopt(&mut self, folder: &Path) -> Result<()> {
        let toolchain = Toolchain::at(self.home.clone(), folder)?;
        // Refuse before the switch, so that a working home stays that way.
        self.provide_libllvm(&toolchain)?;
        self.point(&self.home.link(Part::Dpcpp), &toolchain.root)
    }

    /// Puts a part in the store without using it, and gives its entry's name.
    pub fn fetch(&self, part: Part) -> Result<String> {
        self.fetch_as(part.pin(), part.entry())
    }

    /// The same for any packages, as the entry `name`.
    pub fn fetch_as(&self, pin: Pin, name: String) -> Result<String> {
        let prefix = self.home.store().join(&name);
        if !prefix.is_dir() {
            let title = format!("{} {}", pin.title, pin.version);
            self.download(pin, &self.home.downloads().join(&name), &prefix).map_err(|error| {
                let full = error.chain().filter_map(|cause| cause.downcast_ref::<io::Error>()).any(|cause| {
                    matches!(cause.kind(), ErrorKind::StorageFull | ErrorKind::QuotaExceeded | ErrorKind::FileTooLarge)
                });
                if !full {
                    return error.context(format!("cannot install {title}"));
                }
                let message = format!("no room for {title} in '{}'", self.home.path().display());
                Diagnostic::error(message)
                    .note("the toolchain takes 3.5 GB, oneAPI's libraries 1.1 GB and NVIDIA's 2 GB; free some space or set SYCL_OFFLOAD_HOME, and run setup again")
                    .into()
            })?;
        }
        Ok(name)
    }

    pub fn install(&mut self, part: Part) -> Result<()> {
        let name = self.fetch(part)?;
        self.point(&self.home.link(part), &Path::new("store").join(name))?;
        self.changed |= adapter::provide(&self.home)?;
        // Where this fails, a compile puts them in its cache.
        let _ = corrections::provide(&self.home.store());
        Ok(())
    }

    /// The packages stay in `kept` until the part is complete, so that another try need not fetch them.
    fn download(&self, pin: Pin, kept: &Path, prefix: &Path) -> Result<()> {
        check_glibc(&pin)?;
        to_stderr(format!(
            "Installing {} {} from {} ({})\n  Licences: {}\n  By using it you accept them. Their texts will be in {}\n",
            pin.title,
            pin.version,
            match &self.origin {
                Origin::Usual => pin.origins(),
                Origin::Server(_) => "your mirror".into(),
                Origin::Folder(folder) => format!("'{}'", folder.display()),
            },
            HumanBytes(pin.download_size()),
            Vec::from_iter(pin.licences()).join("; "),
            prefix.join(LICENCES).display()
        ));
        let progress = fetch::progress_of(&pin)?;
        let workspace = Workspace::new_in(&self.home.store(), &self.ourselves)?;
        let staging = workspace.path().join("files");
        fs::create_dir(&staging)?;

        let wheels = pin.wheels.iter().map(|wheel| self.origin.wheel(wheel, kept, &workspace, &progress));
        let wheels = wheels.collect::<Result<_>>()?;
        let (origin, bar) = (self.origin.clone(), progress.clone());
        let [folder, into, named] = [kept, &staging, prefix].map(Path::to_owned);
        let filled = workspace.wait_for(move || {
            let fetch = |package: &Package| origin.package(&pin, package, &folder, &bar);
            fill(&pin, fetch, wheels, &into, &named, &bar)
        });
        progress.finish_and_clear();
        filled?;
        files::install_folder(&staging, prefix)?;
        let _ = fs::remove_dir_all(kept);
        let _ = fs::remove_dir(self.home.downloads());
        Ok(())
    }

    /// Copies this program into `bin`, so that it outlives the folder it was built in, and adds
    /// what build systems look for around it.
    pub fn install_driver(&mut self) -> Result<()> {
        self.write(layout::PROGRAM, &fs::read(&self.ourselves)?, 0o777)?;
        layout::FILES.iter().try_for_each(|(path, text)| self.write(path, text.as_bytes(), 0o666))?;
        layout::LINKS
            .iter()
            .try_for_each(|(link, to)| self.point(&self.home.path().join(link), Path::new(to)))
    }

    fn write(&mut self, name: &str, content: &[u8], mode: u32) -> Result<()> {
        let path = self.home.path().join(name);
        if fs::read(&path).is_ok_and(|installed| installed == content) {
            return Ok(());
        }
        self.changed = true;
        files::make_parent(&path)
            .and_then(|()| files::replace_with_mode(&path, content, mode))
            .with_context(|| format!("cannot write '{}'", path.display()))
    }

    fn point(&mut self, link: &Path, to: &Path) -> Result<()> {
        if files::point(link, to).with_context(|| format!("cannot make the link '{}'", link.display()))? {
            self.changed = true;
            self.renew_compiler();
        }
        Ok(())
    }

    /// Compiler caches tell compilers apart by their time, and ours now stands for another.
    pub(super) fn renew_compiler(&self) {
        let _ = sys::touch(&self.home.path().join(layout::PROGRAM));
    }
}

/// `None` if this user cannot change the store, or its file system has no locks.
fn lock(home: &Home) -> io::Result<Option<File>> {
    // NFS gives an exclusive lock only on a file that is open for writing.
    let opened = File::options().append(true).create(true).open(home.store().join(layout::LOCK));
    let file = match opened {
        Err(error) if matches!(error.kind(), ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem) => {
            return Ok(None);
        }
        opened => opened?,
    };
    // Whoever may write to the store may lock it. Only the file's owner can say so.
    let _ = file.set_permissions(Permissions::from_mode(fs::metadata(home.store())?.mode() & 0o666));
    let name = home.path().display();
    match file.try_lock() {
        Ok(()) => {}
        Err(TryLockError::WouldBlock) => {
            to_stderr(format!("Waiting for another setup of '{name}'\n"));
            file.lock()?;
        }
        Err(TryLockError::Error(error)) => {
            to_stderr(format!("sycl-offload: warning: going on without a lock on '{name}': {error}\n"));
            return Ok(None);
        }
    }
    Ok(Some(file))
}

/// The tools would otherwise fail later, with the loader's words about symbol versions.
pub fn check_glibc(pin: &Pin) -> Result<()> {
    let Some(needed) = &pin.glibc else { return Ok(()) };
    // Without `getconf` we cannot tell. With another C library it does not know the name.
    let Ok(said) = duct::cmd!("getconf", "GNU_LIBC_VERSION").stderr_null().unchecked().read() else {
        return Ok(());
    };
    ensure!(
        version_numbers(said.trim_start_matches("glibc ")) >= version_numbers(needed),
        "it needs glibc {needed} or newer, and this system has {}; use a newer system or a container",
        if said.is_empty() { "another C library" } else { &said }
    );
    Ok(())
}

/// Unpacks each package while the next one downloads.
fn fill(
    pin: &Pin,
    fetch: impl Fn(&Package) -> Result<PathBuf> + Send,
    wheels: Vec<PathBuf>,
    staging: &Path,
    prefix: &Path,
    progress: &ProgressBar,
) -> Result<()> {
    let packages = thread::scope(|scope| {
        let (fetched, to_unpack) = std::sync::mpsc::sync_channel(1);
        scope.spawn(move || {
            for package in &pin.packages {
                let file = fetch(package);
                let failed = file.is_err();
                if fetched.send((package, file)).is_err() || failed {
                    break;
                }
            }
        });
        let wheels = pin.wheels.iter().zip(wheels).map(|(wheel, file)| {
            progress.set_message(wheel.name.clone());
            package::unpack_wheel(wheel, File::open(file)?, staging)
                .with_context(|| format!("cannot unpack '{}'", wheel.name))
        });
        let packages = to_unpack.into_iter().map(|(package, file)| {
            progress.set_message(package.name.clone());
            package::unpack_conda(package, File::open(file?)?, staging, prefix)
                .with_context(|| format!("cannot unpack '{}'", package.file_name()))
        });
        wheels.chain(packages).collect::<Result<_>>()
    })?;
    pin.files.iter().try_for_each(|(path, text)| package::create(&staging.join(path), text.as_bytes()))?;
    pin.links.iter().try_for_each(|(link, to)| files::point(&staging.join(link), Path::new(to)).map(drop))?;
    Contents { prefix: prefix.as_os_str().as_bytes().to_vec(), packages }.write(staging)
}
