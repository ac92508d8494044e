use anyhow::{Context, Result};
use bytesize::ByteSize;

use crate::support::diag::to_stdout;
use crate::{cache, toolchain};

const SHOWN_REASONS: usize = 8;
/// What to do about a reason that has these words.
const ADVICE: [(&str, &str); 9] = [
    ("before sycl.hpp", "Include sycl.hpp first, or begin the sources of each folder with the same header."),
    ("does not include sycl.hpp", "Begin the sources of each folder with the same header."),
    ("the macro '", "Set that macro on the command line, or before the first include."),
    ("has the flag", "Leave that flag out of the builds that should be fast."),
    ("adds a function", "Declare it in the namespace of its own argument's type."),
    ("wanted it yet", "Nothing need change: the next compile with these flags makes the header."),
    ("cache is too small", "Set SYCL_OFFLOAD_CACHE_SIZE to 256M or more."),
    ("cannot be written", "Set SYCL_OFFLOAD_CACHE_DIR to a folder that you may write."),
    ("", "Begin the sources of each folder with the same header; --offload-cache-explain names the sources."),
];

/// Show or empty the cache in $SYCL_OFFLOAD_CACHE_DIR
#[derive(clap::Subcommand)]
pub enum Cache {
    /// Show its size, how many steps have hit and missed, and why compiles took no shortcut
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
        let (statistics, limit) = (cache.upkeep().statistics(), cache.config.limit);
        let cache::Statistics { hits, misses, bytes, ref plain_compiles } = statistics;
        let text = if json {
            serde_json::json!({ "hits": hits, "misses": misses, "bytes": bytes, "limit": limit, "plain_compiles": plain_compiles }).to_string()
        } else {
            let [size, limit] = [bytes, limit].map(|bytes| ByteSize(bytes).display().si());
            format!(
                "folder  {}\nsize    {size} of {limit}\nhits    {hits}\nmisses  {misses}{}",
                folder.display(),
                reasons(&statistics)
            )
        };
        to_stdout(text + "\n")
    }
}

fn reasons(statistics: &cache::Statistics) -> String {
    let describe = |(reason, count): (String, u64)| {
        let advice = ADVICE.iter().find(|(sign, _)| reason.contains(sign)).map(|(_, advice)| advice);
        format!(
            "\n{count:>6}  {reason}{}",
            advice.map(|advice| format!("\n        {advice}")).unwrap_or_default()
        )
    };
    let lines = String::from_iter(statistics.reasons().take(SHOWN_REASONS).map(describe));
    if lines.is_empty() {
        lines
    } else {
        format!("\n\nFront ends that read all their headers, by the commonest reasons:{lines}")
    }
}
