//! What travels: a compressed line of JSON, then files, each after its length.

use std::io::{BufRead, BufReader, Read, Write};
use std::path::PathBuf;

use anyhow::{Result, ensure};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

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
    stream.write_all(format!("{}\n", serde_json::to_string(head)?).as_bytes())?;
    for file in files {
        stream.write_all(&file.len().to_le_bytes())?;
        stream.write_all(file)?;
    }
    Ok(stream.finish()?)
}

pub fn read<Head: DeserializeOwned>(bytes: &[u8]) -> Result<(Head, Vec<Vec<u8>>)> {
    let mut stream = BufReader::new(zstd::Decoder::new(bytes)?.take(LARGEST));
    let (mut head, mut files) = (String::new(), Vec::new());
    stream.read_line(&mut head)?;
    while !stream.fill_buf()?.is_empty() {
        let (mut length, mut file) = ([0; 8], Vec::new());
        stream.read_exact(&mut length)?;
        stream.by_ref().take(u64::from_le_bytes(length)).read_to_end(&mut file)?;
        ensure!(file.len().to_le_bytes() == length, "a file is cut short");
        files.push(file);
    }
    Ok((serde_json::from_str(&head)?, files))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn a_message_arrives_whole_or_not_at_all(
            head in any::<Reply>(), files in prop::collection::vec(any::<Vec<u8>>(), 0..4), lost in 1..20usize,
        ) {
            let bytes = write(&head, &files).unwrap();
            prop_assert!(read::<Reply>(&bytes[..bytes.len() - lost]).is_err());
            prop_assert_eq!(read(&bytes).unwrap(), (head, files));
        }
    }
}
