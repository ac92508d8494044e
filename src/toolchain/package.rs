//! Fetches and unpacks one conda package: a zip file of two compressed tar files.

use std::fs::{self, File};
use std::io::{self, Read, Seek, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use bstr::ByteSlice;
use indicatif::ProgressBar;
use rattler_conda_types::{Channel, ChannelConfig};
use ring::digest;
use serde::Deserialize;
use ureq::tls::{RootCerts, TlsConfig};

use super::pins::Package;

/// Where packages come from: a channel's address, or a folder laid out like one.
#[derive(Clone)]
pub struct Source {
    base: String,
    agent: ureq::Agent,
}

impl Source {
    pub fn new(channel: &str, mirror: Option<&str>) -> Self {
        let config = ChannelConfig::default_with_root_dir(PathBuf::new());
        let default = || Channel::from_name(channel, &config).base_url.as_str().to_owned();
        #[allow(deprecated, reason = "ring has no post-quantum secrecy, and the packages are public")]
        let tls = TlsConfig::builder()
            .root_certs(RootCerts::PlatformVerifier)
            .unversioned_rustls_crypto_provider(Arc::new(rustls::crypto::ring::default_provider()));
        let agent = ureq::Agent::config_builder()
            .tls_config(tls.build())
            .timeout_connect(Some(Duration::from_secs(30)))
            .timeout_recv_response(Some(Duration::from_secs(300)))
            .build();
        Self { base: mirror.map_or_else(default, str::to_owned), agent: agent.into() }
    }

    fn open(&self, package: &Package) -> Result<Box<dyn Read>> {
        let place = format!("{}/{}/{}", self.base.trim_end_matches('/'), package.subdir, package.file_name());
        Ok(if place.starts_with("http://") || place.starts_with("https://") {
            Box::new(self.agent.get(&place).call()?.into_body().into_reader())
        } else {
            Box::new(File::open(place.trim_start_matches("file://"))?)
        })
    }

    /// Gives a nameless file in `folder` that holds exactly the pinned bytes.
    pub fn fetch(&self, package: &Package, folder: &Path, progress: &ProgressBar) -> Result<File> {
        let unreachable = || {
            format!(
                "cannot download '{}' (check the network and the proxy, or set SYCL_OFFLOAD_MIRROR)",
                package.file_name()
            )
        };
        let mut body =
            progress.wrap_read(self.open(package).with_context(unreachable)?.take(package.size + 1));
        let (mut file, mut digest, mut buffer) =
            (tempfile::tempfile_in(folder)?, digest::Context::new(&digest::SHA256), vec![0; 1 << 16]);
        while let length @ 1.. = body.read(&mut buffer).with_context(unreachable)? {
            digest.update(&buffer[..length]);
            file.write_all(&buffer[..length])?;
        }
        ensure!(
            hex::encode(digest.finish()) == package.sha256,
            "'{}' does not have the pinned SHA-256 digest; try again, or use another mirror",
            package.file_name()
        );
        file.rewind()?;
        Ok(file)
    }
}

/// The part of `info/paths.json` that we use.
#[derive(Deserialize)]
struct Listing {
    paths: Vec<ListedFile>,
}

#[derive(Deserialize)]
struct ListedFile {
    #[serde(rename = "_path")]
    path: PathBuf,
    prefix_placeholder: Option<String>,
    #[serde(default)]
    file_mode: FileMode,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum FileMode {
    #[default]
    Text,
    Binary,
}

/// Unpacks into `staging`, which will later be renamed to `prefix`.
pub fn unpack(package: &Package, file: File, staging: &Path, prefix: &Path) -> Result<()> {
    let mut zip = zip::ZipArchive::new(file)?;
    let stem = package.file_name().replace(".conda", ".tar.zst");
    for entry in tar::Archive::new(zstd::Decoder::new(zip.by_name(&format!("pkg-{stem}"))?)?).entries()? {
        let mut entry = entry?;
        if package.takes(&entry.path()?) {
            entry.unpack_in(staging)?;
        }
    }

    let licences = staging.join("licences").join(&package.name);
    fs::create_dir_all(&licences)?;
    for entry in tar::Archive::new(zstd::Decoder::new(zip.by_name(&format!("info-{stem}"))?)?).entries()? {
        let mut entry = entry?;
        if entry.path()?.starts_with("info/licenses") {
            entry.unpack_in(&licences)?;
        } else if entry.path()? == Path::new("info/paths.json") {
            let listed: Listing = serde_json::from_reader(io::BufReader::new(entry))?;
            for file in listed.paths.iter().filter(|file| package.takes(&file.path)) {
                let Some(placeholder) = &file.prefix_placeholder else { continue };
                let path = staging.join(&file.path);
                let content = relocate(&fs::read(&path)?, placeholder, file.file_mode, prefix)?;
                crate::files::replace_with_mode(
                    &path,
                    &content[..],
                    fs::metadata(&path)?.permissions().mode(),
                )?;
            }
        }
    }
    Ok(())
}

/// Puts the real prefix where the package was built with a placeholder. In a binary file each
/// C string keeps its length, by gaining zeros at its end.
fn relocate(content: &[u8], placeholder: &str, mode: FileMode, prefix: &Path) -> Result<Vec<u8>> {
    let new = prefix.as_os_str().as_bytes();
    if mode == FileMode::Text {
        return Ok(content.replace(placeholder, new));
    }
    ensure!(
        new.len() <= placeholder.len(),
        "'{}' is longer than {} bytes; set SYCL_OFFLOAD_HOME to a shorter path",
        prefix.display(),
        placeholder.len()
    );
    let (mut relocated, mut rest) = (Vec::with_capacity(content.len()), content);
    while let Some(start) = rest.find(placeholder) {
        let end = rest[start..].find_byte(0).map_or(rest.len(), |length| start + length);
        let length = relocated.len() + end;
        relocated.extend(rest[..end].replace(placeholder, new));
        relocated.resize(length, 0);
        rest = &rest[end..];
    }
    relocated.extend(rest);
    Ok(relocated)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_binary_keeps_its_layout() {
        let relocate =
            |mode, prefix| relocate(b"x\0/holder/a:/holder/b\0y", "/holder", mode, Path::new(prefix));
        assert_eq!(relocate(FileMode::Binary, "/home").unwrap(), b"x\0/home/a:/home/b\0\0\0\0\0y");
        assert_eq!(relocate(FileMode::Text, "/home").unwrap(), b"x\0/home/a:/home/b\0y");
        assert!(relocate(FileMode::Binary, "/far/too/long").is_err());
    }
}
