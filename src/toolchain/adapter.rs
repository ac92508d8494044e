//! Installs the CUDA adapter beside the SYCL runtime.

use anyhow::Result;

use super::Home;

/// Gives whether anything changed. The home's lock must be held.
pub(super) fn provide(_home: &Home) -> Result<bool> {
    Ok(false)
}
