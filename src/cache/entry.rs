//! One entry: a zstd frame, with a checksum, of a value and then some files. Each follows its length.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::support::files;

/// The value is used before the frame's checksum is reached, so it has a checksum of its own. That covers
/// the name too, so a file under another entry's name is refused.
fn seal(name: &str, value: &[u8]) -> [u8; 32] {
    blake3::Hasher::new().update(name.as_bytes()).update(value).finalize().into()
}

pub fn write(path: &Path, name: &str, value: &impl Serialize, parts: &[PathBuf]) -> Result<()> {
    let value = postcard::to_stdvec(value)?;
    Ok(files::replace_by(path, 0o666, |file| {
        let mut frame = zstd::Encoder::new(file, 1)?;
        frame.include_checksum(true)?;
        frame.write_all(&[&seal(name, &value)[..], &(value.len() as u64).to_le_bytes(), &value].concat())?;
        for part in parts {
            let mut part = File::open(part)?;
            frame.write_all(&part.metadata()?.len().to_le_bytes())?;
            io::copy(&mut part, &mut frame)?;
        }
        frame.finish().map(drop)
    })?)
}

pub fn read<T: DeserializeOwned>(
    path: &Path,
    name: &str,
    accept: impl FnOnce(&T) -> Option<Vec<PathBuf>>,
) -> Result<Option<T>> {
    let mut frame = zstd::Decoder::new(File::open(path)?)?;
    let (mut stored_seal, mut bytes) = ([0; 32], Vec::new());
    frame.read_exact(&mut stored_seal)?;
    copy_part(&mut frame, &mut bytes)?;
    ensure!(stored_seal == seal(name, &bytes), "the value is damaged");
    let value = postcard::from_bytes(&bytes)?;
    let Some(parts) = accept(&value) else { return Ok(None) };
    parts.iter().try_for_each(|part| copy_part(&mut frame, &mut File::create(part)?))?;
    // Only at its end is the frame checked.
    ensure!(frame.read(&mut [0])? == 0, "there are more files");
    Ok(Some(value))
}

fn copy_part(frame: &mut impl Read, to: &mut impl Write) -> Result<()> {
    let mut length = [0; 8];
    frame.read_exact(&mut length)?;
    let length = u64::from_le_bytes(length);
    ensure!(io::copy(&mut frame.take(length), to)? == length, "a part is cut short");
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::fs;

    use proptest::prelude::*;
    use proptest::sample::Index;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn a_damaged_entry_is_refused_or_still_right(
            value in ".{0,20}", content in any::<Vec<u8>>(), at in any::<Index>(), damage in any::<Option<u8>>(),
        ) {
            let folder = tempfile::tempdir().unwrap();
            let [entry, original, restored] = ["entry", "in", "out"].map(|name| folder.path().join(name));
            fs::write(&original, &content).unwrap();
            write(&entry, "name", &value, &[original]).unwrap();
            let read_as = |name| {
                let value = read::<String>(&entry, name, |_| Some(vec![restored.clone()])).ok()??;
                Some((value, fs::read(&restored).unwrap()))
            };
            let whole = Some((value, content));
            prop_assert_eq!(&read_as("name"), &whole);
            prop_assert_eq!(read_as("other"), None);

            let mut bytes = fs::read(&entry).unwrap();
            let at = at.index(bytes.len());
            match damage {
                Some(byte) => bytes[at] = byte,
                None => bytes.truncate(at),
            }
            fs::write(&entry, bytes).unwrap();
            prop_assert!([None, whole].contains(&read_as("name")));
        }
    }
}
