use anyhow::Result;

/// Show or empty the cache in $SYCL_OFFLOAD_CACHE_DIR
#[derive(clap::Subcommand)]
pub enum Cache {}

impl Cache {
    pub fn run(self) -> Result<()> {
        match self {}
    }
}
