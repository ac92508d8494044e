//! Changes a [`Home`]. Each change is one rename, so a home is never half set up.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{env, thread};

use anyhow::{Context, Result, ensure};
use indicatif::{HumanBytes, ProgressBar, ProgressStyle};

use super::package::{self, Source};
use super::pins::Pin;
use super::{Home, Part, Toolchain, adapter, layout};
use crate::diag::{Diagnostic, to_stderr};
use crate::exec::Workspace;
use crate::files;

/// Holds the home's lock.
pub struct Installer {
    home: Home,
    ourselves: PathBuf,
    mirror: Option<String>,
    changed: bool,
    _lock: File,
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
            .and_then(|()| File::open(home.store()))
            .with_context(|| format!("cannot use '{name}' (SYCL_OFFLOAD_HOME chooses another folder)"))?;
        if let Err(TryLockError::WouldBlock) = lock.try_lock() {
            to_stderr(format!("Waiting for another setup of '{name}'\n"));
            lock.lock()?;
        }
        // What a power cut left behind. With the lock held, nobody is using it.
        for entry in fs::read_dir(home.store())?.flatten() {
            if entry.file_name().to_string_lossy().starts_with(Workspace::PREFIX) {
                let _ = fs::remove_dir_all(entry.path());
            }
        }
        let mirror = env::var("SYCL_OFFLOAD_MIRROR").ok().filter(|mirror| !mirror.is_empty());
        Ok(Self { home, ourselves: ourselves.to_owned(), mirror, changed: false, _lock: lock })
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

    pub fn install(&mut self, part: Part) -> Result<()> {
        let pin = part.pin();
        let name = format!("{}-{}-{}", part.name(), pin.version, pin.digest());
        let prefix = self.home.store().join(&name);
        if !prefix.is_dir() {
            let title = format!("{} {}", pin.title, pin.version);
            self.download(pin, &prefix).map_err(|error| {
                let full = error.chain().filter_map(|cause| cause.downcast_ref::<io::Error>()).any(|cause| {
                    matches!(cause.kind(), ErrorKind::StorageFull | ErrorKind::QuotaExceeded | ErrorKind::FileTooLarge)
                });
                if !full {
                    return error.context(format!("cannot install {title}"));
                }
                let message = format!("no room for {title} in '{}'", self.home.path().display());
                Diagnostic::error(message)
                    .note("a full toolchain takes 3.5 GB; free some space or set SYCL_OFFLOAD_HOME, and run setup again")
                    .into()
            })?;
        }
        self.point(&self.home.link(part), &Path::new("store").join(name))?;
        self.changed |= adapter::provide(&self.home)?;
        Ok(())
    }

    fn download(&self, pin: Pin, prefix: &Path) -> Result<()> {
        let size = pin.packages.iter().map(|package| package.size).sum();
        let licences = Vec::from_iter(pin.licences()).join("; ");
        to_stderr(format!(
            "Installing {} {} from {} ({})\n  Licences: {licences}\n  Their texts: {}\n",
            pin.title,
            pin.version,
            pin.channel,
            HumanBytes(size),
            prefix.join("licences").display()
        ));
        let style = ProgressStyle::with_template("  {bar:30} {bytes}/{total_bytes} {wide_msg}")?;
        let progress = ProgressBar::new(size).with_style(style);
        let source = Source::new(&pin.channel, self.mirror.as_deref());
        let workspace = Workspace::new_in(&self.home.store(), &self.ourselves)?;
        let staging = workspace.path().join("files");
        fs::create_dir(&staging)?;

        let (into, named, bar) = (staging.clone(), prefix.to_owned(), progress.clone());
        let filled = workspace.wait_for(move || Ok(fill(&pin, &source, &into, &named, &bar)));
        progress.finish_and_clear();
        filled??;
        Ok(fs::rename(staging, prefix)?)
    }

    /// Copies this program into `bin`, so that it outlives the folder it was built in, and adds
    /// what build systems look for around it.
    pub fn install_driver(&mut self) -> Result<()> {
        self.write("bin/sycl-offload", &fs::read(&self.ourselves)?, 0o777)?;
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
        make_parent(&path)
            .and_then(|()| files::replace_with_mode(&path, content, mode))
            .with_context(|| format!("cannot write '{}'", path.display()))
    }

    fn point(&mut self, link: &Path, to: &Path) -> Result<()> {
        if fs::read_link(link).is_ok_and(|current| current == to) {
            return Ok(());
        }
        self.changed = true;
        // Compiler caches tell compilers apart by this time, and ours now stands for another.
        let _ = File::open(self.home.bin().join("sycl-offload"))
            .and_then(|file| file.set_modified(SystemTime::now()));
        make_parent(link)
            .and_then(|()| tempfile::Builder::new().make_in(self.home.path(), |fresh| symlink(to, fresh)))
            .and_then(|fresh| Ok(fresh.persist(link)?))
            .with_context(|| format!("cannot make the link '{}'", link.display()))
    }
}

fn make_parent(path: &Path) -> io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)
}

/// Unpacks each package while the next one downloads.
fn fill(pin: &Pin, source: &Source, staging: &Path, prefix: &Path, progress: &ProgressBar) -> Result<()> {
    thread::scope(|scope| {
        let (fetched, to_unpack) = std::sync::mpsc::sync_channel(1);
        scope.spawn(move || {
            for package in &pin.packages {
                let file = source.fetch(package, staging, progress);
                let failed = file.is_err();
                if fetched.send((package, file)).is_err() || failed {
                    break;
                }
            }
        });
        to_unpack.into_iter().try_for_each(|(package, file)| {
            progress.set_message(package.name.clone());
            package::unpack(package, file?, staging, prefix)
                .with_context(|| format!("cannot unpack '{}'", package.file_name()))
        })
    })?;
    Ok(pin.links.iter().try_for_each(|(link, to)| symlink(to, staging.join(link)))?)
}
