use anyhow::{Context, Result};
use bytesize::ByteSize;

use crate::support::diag::to_stdout;
use crate::{cache, toolchain};

/// Show or empty the cache in $SYCL_OFFLOAD_CACHE_DIR
#[derive(clap::Subcommand)]
pub enum Cache {
    /// Show its size, and how many steps have hit and missed
    Stats {
        #[arg(long)]
        json: bool,
    },
    /// Remove every entry, and reset the counts
    Clear,
}

impl Cache {
    pub fn run(self) -> Result<()> {
        let folder =
            toolchain::cache_folder().context("cannot find a cache folder; set SYCL_OFFLOAD_CACHE_DIR")?;
        let cache = cache::Cache::new(cache::Config::new(&folder)?);
        let Self::Stats { json } = self else {
            return cache.upkeep().clear().with_context(|| format!("cannot clear '{}'", folder.display()));
        };
        let (cache::Statistics { hits, misses, bytes }, limit) =
            (cache.upkeep().statistics(), cache.config.limit);
        let text = if json {
            serde_json::json!({ "hits": hits, "misses": misses, "bytes": bytes, "limit": limit }).to_string()
        } else {
            let [size, limit] = [bytes, limit].map(|bytes| ByteSize(bytes).display().si());
            format!(
                "folder  {}\nsize    {size} of {limit}\nhits    {hits}\nmisses  {misses}",
                folder.display()
            )
        };
        to_stdout(text + "\n")
    }
}
