//! What is built, and where.

use std::path::PathBuf;

/// Its paths are absolute.
pub struct Project {
    /// A folder for CMake, or one source.
    pub source: PathBuf,
    pub arguments: Vec<String>,
    /// Where the cells' folders go.
    pub folder: PathBuf,
    pub ourselves: PathBuf,
    pub jobs: Option<usize>,
    /// For each test, in seconds.
    pub timeout: u32,
}

/// A name that shows `title`, is safe for any build tool, and differs whenever the arguments do.
pub fn folder_name(title: &str, identity: &[&str]) -> String {
    let words = title.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').filter(|word| !word.is_empty());
    let readable: String = words.collect::<Vec<_>>().join("-").chars().take(64).collect();
    let digest = blake3::hash(format!("{title:?}{identity:?}").as_bytes());
    format!("{readable}-{}", &digest.to_hex()[..8])
}
