//! Gets a pinned package's bytes: from a conda channel, or through pip.

use std::fs::{self, File};
use std::io::{self, Read, Seek};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use indicatif::ProgressBar;
use rattler_conda_types::ChannelConfig;
use ring::digest;

use super::download::{Patience, download};
use crate::exec::Workspace;
use crate::support::diag::to_stderr;
use crate::toolchain::pins::Package;

/// A channel's address, or a folder laid out like one.
pub struct Channel(String);

impl Channel {
    pub fn new(name: &str, mirror: Option<&str>) -> Self {
        let usual = || {
            let channels = ChannelConfig::default_with_root_dir(PathBuf::new()).channel_alias;
            format!("{}/{name}", channels.as_str().trim_end_matches('/'))
        };
        Self(mirror.map_or_else(usual, str::to_owned))
    }

    /// Gives a nameless file in `folder` that holds exactly the pinned bytes.
    pub fn fetch(&self, package: &Package, folder: &Path, progress: &ProgressBar) -> Result<File> {
        let name = package.file_name();
        let place = format!("{}/{}/{name}", self.0.trim_end_matches('/'), package.subdir);
        let mut file = tempfile::tempfile_in(folder)?;
        let fetched = if place.starts_with("http://") || place.starts_with("https://") {
            download(&place, package.size, &mut file, progress, Patience::default(), to_stderr)
        } else {
            let source = File::open(place.trim_start_matches("file://"));
            let copy =
                |source: File| io::copy(&mut progress.wrap_read(source.take(package.size + 1)), &mut file);
            source.and_then(copy).map(drop).map_err(Into::into)
        };
        fetched.with_context(|| {
            format!("cannot download '{name}' (check the network and the proxy, or set SYCL_OFFLOAD_MIRROR)")
        })?;
        verified(file, package, &name)
    }
}

/// Pip knows the user's index, proxy and certificates.
pub fn wheel(wheel: &Package, workspace: &Workspace, progress: &ProgressBar) -> Result<File> {
    let pip = which::which("pip3")
        .ok()
        .context("it comes from PyPI, and pip3 is not on PATH; install python3-pip")?;
    let (wanted, folder) = (format!("{}=={}", wheel.name, wheel.version), workspace.path().join(&wheel.name));
    progress.set_message(wheel.name.clone());
    let options = &[
        "download", "--quiet", "--no-input", "--no-deps", "--no-cache-dir", "--disable-pip-version-check",
        "--only-binary=:all:", "--platform=manylinux_2_28_x86_64", "--dest",
    ];
    let args = options.iter().map(Path::new).chain([&folder, Path::new(&wanted)]);
    let command = duct::cmd(pip, args).env("PIP_REQUIRE_VIRTUALENV", "false").stdin_null().stderr_to_stdout();
    let output = workspace.run(&command).context("cannot run pip3")?;
    workspace.check()?;
    let downloaded = fs::read_dir(folder).into_iter().flatten().flatten().next();
    let Some(downloaded) = downloaded.filter(|_| output.status.success()) else {
        bail!("pip3 cannot download {wanted}:\n{}", String::from_utf8_lossy(&output.stdout).trim_end());
    };
    progress.inc(wheel.size);
    verified(File::open(downloaded.path())?, wheel, &downloaded.file_name().to_string_lossy())
}

fn verified(mut file: File, package: &Package, name: &str) -> Result<File> {
    let (mut digest, mut buffer) = (digest::Context::new(&digest::SHA256), vec![0; 1 << 16]);
    file.rewind()?;
    while let length @ 1.. = file.read(&mut buffer)? {
        digest.update(&buffer[..length]);
    }
    ensure!(
        hex::encode(digest.finish()) == package.sha256,
        "'{name}' does not have the pinned SHA-256 digest; try again, or use another mirror"
    );
    file.rewind()?;
    Ok(file)
}
