//! What travels between a client and a worker: a value and some files, compressed.

use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_bytes::{ByteBuf, Bytes};

const LARGEST: u64 = 1 << 30;

/// Its files are those that the compile reads.
#[derive(Debug, Serialize, Deserialize)]
pub struct Request {
    pub identity: String,
    /// Without any that name an output.
    pub args: Vec<String>,
    pub wants_integration_files: bool,
    /// The compile's working folder, on the client.
    pub folder: PathBuf,
    /// Each name by which the compile reads a file, and that file's position.
    pub names: Vec<(PathBuf, usize)>,
}

/// Its files are the compile's standard error, its code, and its integration header and footer if wanted.
pub type Reply = Result<(), String>;

pub fn write(head: &impl Serialize, files: &[Vec<u8>]) -> Result<Vec<u8>> {
    let mut stream = zstd::Encoder::new(Vec::new(), 1)?;
    stream.include_checksum(true)?;
    let files = Vec::from_iter(files.iter().map(|file| Bytes::new(file)));
    Ok(postcard::to_io(&(head, files), stream)?.finish()?)
}

pub fn read<Head: DeserializeOwned>(bytes: &[u8]) -> Result<(Head, Vec<Vec<u8>>)> {
    let mut plain = Vec::new();
    zstd::Decoder::new(bytes)?.take(LARGEST).read_to_end(&mut plain)?;
    let (head, files): (Head, Vec<ByteBuf>) = postcard::from_bytes(&plain)?;
    Ok((head, files.into_iter().map(ByteBuf::into_vec).collect()))
}

/// The name by which `distccd` calls this program.
pub const WORKER: &str = "sycl-offload-worker";

/// Equal on two machines whose front ends, and whose copies of this program, can stand for each other.
pub fn identity(front_end: &Path) -> Result<String> {
    let version = duct::cmd!(front_end, "--version").read();
    let version = version.with_context(|| format!("cannot run '{}'", front_end.display()))?;
    let (release, size) = (version.lines().next().unwrap_or_default(), fs::metadata(front_end)?.len());
    Ok(format!("sycl-offload {} with {release}, {size} bytes", env!("CARGO_PKG_VERSION")))
}

/// The compile itself failed, which is no fault of the cluster's if it fails here too.
pub const COMPILE_FAILED: &str = "the compile failed on the host";

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn a_message_arrives_whole_or_not_at_all(
            head in any::<Reply>(), files in prop::collection::vec(any::<Vec<u8>>(), 0..4), lost in 1..12usize,
        ) {
            let bytes = write(&head, &files).unwrap();
            prop_assert!(read::<Reply>(&bytes[..bytes.len() - lost]).is_err());
            prop_assert_eq!(read(&bytes).unwrap(), (head, files));
        }
    }
}
