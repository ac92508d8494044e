//! The images' bitcode files.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};

use super::process::PostLink;
use super::protocol::PendingImage;
use crate::formats::properties::Properties;

pub fn image_path(link: &PostLink, name: &str) -> PathBuf {
    link.folder.join(format!("{name}.bc"))
}

/// An image is named by its content, so that its name cannot depend on the other images.
pub fn write_image(
    link: &PostLink,
    bitcode: &[u8],
    entry_points: Vec<String>,
    properties: Properties,
) -> Result<PendingImage> {
    let digest = blake3::Hasher::new().update(bitcode).update(properties.to_string().as_bytes()).finalize();
    let name = format!("image~{}", &digest.to_hex()[..16]);
    let path = image_path(link, &name);
    fs::write(&path, bitcode).with_context(|| format!("cannot write '{}'", path.display()))?;
    Ok(PendingImage { name, entry_points, properties })
}
