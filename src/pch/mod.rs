//! Precompiled headers. `docs/front-end.md` says what they promise.
//!
//! One holds SYCL's headers with their templates instantiated, and no text of the user's. A second,
//! on top of it, may hold the libraries that the source includes next. On any doubt the caller
//! compiles plainly.

mod followers;
mod hide;
mod overloads;
mod prefix;
pub mod reach;
mod recipe;
pub mod spelling;
mod store;
mod survey;
mod vocabulary;

use std::fs;
use std::path::PathBuf;
use std::process::Output;

use anyhow::{Context, Result, ensure};
use bstr::ByteSlice;

use crate::build::Build;
use crate::exec::Task;
use crate::formats::depfile::Depfile;
use crate::formats::integration_header;
use crate::frontend::Frontend;
use crate::graph::Arg;
use crate::includes::{self, IncludeGraph, Manifest, Search};
use crate::settings::Pch;
use crate::words;

use prefix::Prefix;
use recipe::Recipe;
use store::{Made, Store};
use survey::Survey;
use vocabulary::Use;

/// A smaller cache would evict them as they are made.
const SMALLEST_CACHE: u64 = 256 << 20;
/// With these the result depends on declarations or macros that the source never uses.
const NEEDS_ALL_TEXT: &str =
    "-imacros -debug-info-macro -femit-all-decls -fkeep-* -Wsystem-headers -Wunused-macros";

const AFTER: &str = include_str!("../../toolchains/pch/after.h");
/// What a compile calls that text. No such file exists.
const AFTER_NAME: &str = "/sycl-precompiled-after.h";

/// A precompiled header that is ready for one compile.
pub struct Header {
    prefix: Prefix,
    path: PathBuf,
    survey: Survey,
    /// The anchor's header, and then its followers' if they have one.
    parts: Vec<Made>,
}

fn find_prefix(build: &Build, frontend: &Frontend) -> Result<Prefix> {
    ensure!(
        build.recorder().context("the cache is off")?.cache.settings.limit >= SMALLEST_CACHE,
        "the cache is too small"
    );
    let needs_all = frontend.flags.iter().find(|flag| {
        words::listed(NEEDS_ALL_TEXT, &flag.name) || flag.text().is_some_and(|kind| kind == "unused-types")
    });
    needs_all.map_or(Ok(()), |flag| Err(anyhow::anyhow!("it has the flag '{flag}'")))?;
    Prefix::find(&Search::of(frontend), build.settings.pch == Pch::Eager)
}

/// Makes a host compile's header while the device compiles run, if no compile has tried before.
pub fn prepare(build: &Build, task: &Task, frontend: &Frontend) -> Result<()> {
    let prefix = find_prefix(build, frontend)?;
    let recipe = Recipe::new(frontend, &prefix, None, false);
    let store = Store::new(build, task, &recipe, None)?;
    if store.is_known() { Ok(()) } else { store.get().map(drop) }
}

impl Header {
    /// Finds, waits for or makes the header. Fails with the reason why the compile must run plainly.
    pub fn choose(build: &Build, task: &Task, frontend: &Frontend) -> Result<Self> {
        let prefix = find_prefix(build, frontend)?;
        let integration_header = match frontend.is_device() {
            true => None,
            false => Some(
                task.workspace
                    .read(frontend.integration_header().context("it has no integration header")?)?,
            ),
        };
        // Only a result that is the same bytes either way may depend on what the cache has seen.
        let may_wait =
            frontend.is_device() && !frontend.describes_declarations() && build.settings.pch != Pch::Verify;
        let get = |base: Option<&Made>| {
            let recipe = Recipe::new(frontend, &prefix, integration_header.as_deref(), base.is_some());
            let store = Store::new(build, task, &recipe, base)?;
            ensure!(!may_wait || store.is_worth_making(), "no other compile has wanted it yet");
            store.get()
        };
        let (mut survey, base) = get(None)?;
        let mut parts = vec![base];
        if !prefix.followers.names.is_empty() {
            match get(parts.first()) {
                Ok((whole, layer)) => (survey, parts) = (whole, [parts, vec![layer]].concat()),
                Err(reason) => build.explain(&task.job, "reads its libraries as text", reason),
            }
        }
        let path = parts[parts.len() - 1].path(build.recorder().context("the cache is off")?.cache);
        let header = Self { prefix, path, survey, parts };
        let described = integration_header.unwrap_or_default();
        let described = described.to_str_lossy();
        header.check_spelling(integration_header::parameters(&described).into_keys().map(str::as_bytes))?;
        Ok(header)
    }

    pub fn has_library_word(&self, word: &str) -> bool {
        self.survey.vocabulary.has(word.as_bytes(), Use::InLibrary)
    }

    /// The command that uses it.
    pub fn apply(&self, task: &Task, frontend: &Frontend) -> Result<Frontend> {
        let mut flags = vec![Arg::text("-include-pch"), Arg::text(&self.path), Arg::text("-include")];
        if let Some(integration_header) = frontend.value("-include-internal-header") {
            // Beside a precompiled header that flag is ignored, and the kernels would be lost.
            flags.push(Arg::text(integration_header));
        } else {
            let remap = Arg::input(&task.write_scratch("h", AFTER)?).after(format!("{AFTER_NAME};"));
            flags.extend([Arg::text(AFTER_NAME), Arg::text("-remap-file"), remap]);
        }
        Ok(frontend.without("-include-internal-header").with(flags))
    }

    fn check_spelling<'a>(&self, symbols: impl IntoIterator<Item = &'a [u8]>) -> Result<()> {
        let mut templates = symbols.into_iter().flat_map(spelling::spelt_templates);
        match templates.find(|name| self.survey.vocabulary.has(name, Use::Any)) {
            Some(name) => {
                anyhow::bail!("a symbol's name depends on how '{}' was first spelt", name.as_bstr())
            }
            None => Ok(()),
        }
    }

    /// Fails unless a plain compile would have ended the same way, with the same messages and symbols.
    pub fn check(
        &self,
        task: &Task,
        frontend: &Frontend,
        output: &Output,
        graph: &IncludeGraph,
    ) -> Result<()> {
        let said = |words: &[&str]| words.iter().any(|word| output.stderr.contains_str(word));
        ensure!(
            !said(&["/sycl-precompiled", "/sycl-integration-", ".pch", "__sycl_offload_"]),
            "a message would name it"
        );
        let is_ordinary_error = output.status.code() == Some(1)
            && !self.prefix.moves_code
            && said(&["error"])
            && !said(&["after instantiation", "has already been instantiated", "Stack dump"]);
        ensure!(output.status.success() || is_ordinary_error, "with it the compile failed");

        let Prefix { assumed_taken, assumed_absent, followers, .. } = &self.prefix;
        let mut taken = assumed_taken.iter().chain(&followers.assumed_taken);
        if let Some((_, header)) = taken.find(|(includer, header)| !graph.has_edge(includer, header)) {
            anyhow::bail!("'{}' is under a false condition", header.display());
        }
        if let Some(header) = assumed_absent.iter().find(|header| graph.has_file(header)) {
            anyhow::bail!("'{}' may come before sycl.hpp", header.display());
        }
        let search = Search::of(frontend);
        let is_users = |file: &&PathBuf| !search.system_folders().any(|folder| file.starts_with(folder));
        let mut instantiates = false;
        for file in graph.files.iter().chain([&search.source]).filter(is_users) {
            let text = fs::read(file)?;
            instantiates |= spelling::has_explicit_instantiation(&text);
            let adds = overloads::adds_library_function(&text);
            ensure!(!adds, "'{}' adds a function to the namespace of a precompiled template", file.display());
        }
        let Some(code) = frontend.file("-o").filter(|_| output.status.success()) else { return Ok(()) };
        self.check_spelling(spelling::shared_symbols(&task.workspace.read(code)?, instantiates))
    }

    /// Adds the header's files to the compile's depfile, if it wrote one, and gives them.
    pub fn finish(self, task: &Task, frontend: &Frontend) -> Result<Manifest> {
        if let Some(path) =
            frontend.file("-dependency-file").map(|file| task.path_of(file)).filter(|path| path.exists())
        {
            let mut depfile = Depfile::parse(&fs::read(&path)?)?;
            let own = self.parts.into_iter().flat_map(|part| part.dependencies).map(PathBuf::from);
            depfile.extend(own.filter(|_| frontend.has("-sys-header-deps")));
            let is_ours = |file: &PathBuf| {
                includes::is_generated(file) || file.extension().is_some_and(|end| end == "pch")
            };
            depfile.files.retain(|file| !is_ours(file));
            fs::write(path, depfile.write(false))?;
        }
        Ok(self.survey.manifest)
    }
}
