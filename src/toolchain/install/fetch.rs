//! Gets a pinned package's file: from a conda channel, through pip, or from a folder.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use rattler_conda_types::ChannelConfig;
use reqwest::Url;
use ring::digest;

use super::download::{Patience, download};
use crate::exec::Workspace;
use crate::support::diag::to_stderr;
use crate::support::environment::variable;
use crate::support::{files, words};
use crate::toolchain::pins::{Package, Pin};

const MIRROR: &str = "SYCL_OFFLOAD_MIRROR";

#[derive(Clone)]
pub enum Origin {
    /// conda-forge and PyPI.
    Usual,
    /// A server laid out like the conda channel.
    Server(Url),
    /// A folder laid out like it. Those of PyPI's packages that it lacks come through pip.
    Folder(PathBuf),
}

pub fn progress_of(pin: &Pin) -> Result<ProgressBar> {
    let style = ProgressStyle::with_template("  {bar:30} {bytes}/{total_bytes} {wide_msg}")?;
    Ok(ProgressBar::new(pin.download_size()).with_style(style).with_finish(ProgressFinish::AndClear))
}

impl Origin {
    /// The user's mirror, if there is one.
    pub fn chosen() -> Result<Self> {
        let Some(mirror) = variable(MIRROR) else { return Ok(Self::Usual) };
        if words::starts(&mirror, "http://") || words::starts(&mirror, "https://") {
            let address = mirror.to_string_lossy().parse();
            return Ok(Self::Server(address.with_context(|| format!("{MIRROR} is not a valid URL"))?));
        }
        Ok(Self::Folder(words::after(&mirror, "file://").unwrap_or(&mirror).into()))
    }

    /// Gives a file with exactly the pinned bytes. What is downloaded, whole or in part, stays in `kept`.
    pub fn package(
        &self,
        pin: &Pin,
        package: &Package,
        kept: &Path,
        progress: &ProgressBar,
    ) -> Result<PathBuf> {
        let place = kept.join(package.place());
        if is_kept(&place, package, progress) {
            return Ok(place);
        }
        let (channel, cure) = match self {
            Self::Folder(folder) => return from_folder(folder, package, progress),
            Self::Server(mirror) => (mirror.to_string(), format!("check {MIRROR} and the proxy")),
            Self::Usual => {
                let channels = ChannelConfig::default_with_root_dir(PathBuf::new()).channel_alias;
                let channel = format!("{}/{}", channels.as_str().trim_end_matches('/'), pin.channel);
                (channel, format!("check the network and the proxy, or set {MIRROR}"))
            }
        };
        let address: Url = format!("{}/{}", channel.trim_end_matches('/'), package.place()).parse()?;
        let shown = without_credentials(address.clone());

        let partial = kept.join(package.place() + ".partial");
        files::make_parent(&partial)?;
        let mut file = File::options().write(true).create(true).truncate(false).open(&partial)?;
        let downloaded =
            download(&address, package.size, &mut file, progress, Patience::default(), to_stderr);
        if file.metadata()?.len() == 0 {
            files::discard(&partial);
        }
        downloaded.with_context(|| format!("cannot download '{shown}' ({cure})"))?;
        verify(&partial, package, shown.as_str()).inspect_err(|_| files::discard(&partial))?;
        fs::rename(&partial, &place)?;
        Ok(place)
    }

    /// The same for one of PyPI's packages. Pip knows the user's index, proxy and certificates.
    pub fn wheel(
        &self,
        wheel: &Package,
        kept: &Path,
        workspace: &Workspace,
        progress: &ProgressBar,
    ) -> Result<PathBuf> {
        let place = kept.join(wheel.place());
        if is_kept(&place, wheel, progress) {
            return Ok(place);
        }
        let mut looked = String::new();
        if let Self::Folder(folder) = self {
            if folder.join(wheel.place()).exists() {
                return from_folder(folder, wheel, progress);
            }
            looked = format!("there is no '{}', and ", folder.join(wheel.place()).display());
        }
        let Ok(pip) = which::which("pip3") else {
            bail!("{looked}pip3 is not on PATH to get it from PyPI; install python3-pip");
        };
        let (wanted, folder) =
            (format!("{}=={}", wheel.name, wheel.version), workspace.path().join(&wheel.name));
        progress.set_message(wheel.name.clone());
        let options = &[
            "download", "--quiet", "--no-input", "--no-deps", "--no-cache-dir",
            "--disable-pip-version-check", "--only-binary=:all:", "--platform=manylinux_2_28_x86_64",
            "--dest",
        ];
        let args = options.iter().map(Path::new).chain([&folder, Path::new(&wanted)]);
        let command =
            duct::cmd(pip, args).env("PIP_REQUIRE_VIRTUALENV", "false").stdin_null().stderr_to_stdout();
        let output = workspace.run(&command).context("cannot run pip3")?;
        workspace.check()?;
        let downloaded = fs::read_dir(folder).into_iter().flatten().flatten().next();
        let Some(downloaded) = downloaded.filter(|_| output.status.success()) else {
            bail!(
                "{looked}pip3 cannot download {wanted}:\n{}",
                String::from_utf8_lossy(&output.stdout).trim_end()
            );
        };
        progress.inc(wheel.size);
        verify(&downloaded.path(), wheel, &downloaded.file_name().to_string_lossy())?;
        files::make_parent(&place)?;
        fs::rename(downloaded.path(), &place)?;
        Ok(place)
    }

    /// Puts all of a part's packages in `folder`, which can then be an origin itself.
    pub fn copy(&self, pin: &Pin, folder: &Path, ourselves: &Path) -> Result<()> {
        let (progress, workspace) = (progress_of(pin)?, Workspace::new_in(folder, ourselves)?);
        let mut found = Vec::new();
        for wheel in &pin.wheels {
            found.push((wheel, self.wheel(wheel, folder, &workspace, &progress)?));
        }
        drop(workspace);
        for package in &pin.packages {
            progress.set_message(package.name.clone());
            found.push((package, self.package(pin, package, folder, &progress)?));
        }
        for (package, file) in found {
            let place = folder.join(package.place());
            if file != place {
                files::make_parent(&place)?;
                files::replace(&place, File::open(file)?)?;
            }
        }
        Ok(())
    }
}

fn is_kept(place: &Path, package: &Package, progress: &ProgressBar) -> bool {
    verify(place, package, "").inspect(|()| progress.inc(package.size)).is_ok()
}

fn from_folder(folder: &Path, package: &Package, progress: &ProgressBar) -> Result<PathBuf> {
    let path = folder.join(package.place());
    let name = path.display();
    fs::metadata(&path)
        .with_context(|| format!("cannot read '{name}' ('sycl-offload download' fills such a folder)"))?;
    verify(&path, package, &name.to_string())?;
    progress.inc(package.size);
    Ok(path)
}

/// Messages end up in the logs of CI, and a token may stand in the place of the user's name.
fn without_credentials(mut address: Url) -> Url {
    let _ = (address.set_username(""), address.set_password(None));
    address
}

fn verify(path: &Path, package: &Package, name: &str) -> Result<()> {
    let (mut digest, mut buffer) = (digest::Context::new(&digest::SHA256), vec![0; 1 << 16]);
    let mut file = File::open(path).with_context(|| format!("cannot read '{name}'"))?.take(package.size + 1);
    while let length @ 1.. = file.read(&mut buffer)? {
        digest.update(&buffer[..length]);
    }
    ensure!(
        hex::encode(digest.finish()) == package.sha256,
        "'{name}' does not have the pinned SHA-256 digest; try again, or use another mirror"
    );
    Ok(())
}
