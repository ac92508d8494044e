//! This process's environment variables.

use std::env;
use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::Result;

/// An empty variable counts as unset.
pub fn variable(name: &str) -> Option<OsString> {
    env::var_os(name).filter(|value| !value.is_empty())
}

/// A value for `PATH` that looks in `folder` first.
pub fn path_starting_with(folder: PathBuf) -> Result<OsString> {
    let path = env::var_os("PATH").unwrap_or_default();
    Ok(env::join_paths([folder].into_iter().chain(env::split_paths(&path)))?)
}
