//! Decides whether a compile may have a header, and checks the compile that had one.

use std::fs;
use std::path::PathBuf;
use std::process::Output;

use anyhow::{Context, Result, bail, ensure};
use bstr::ByteSlice;

use super::doubts::Doubts;
use super::prelude::{Extent, Prelude};
use super::recipe::{Needs, Recipe};
use super::store::Store;
use super::survey::Survey;
use super::{opening, overloads, spelling};
use crate::compile::includes::directives::Directive;
use crate::compile::includes::{self, ClosedSet, Manifest, Place, Recorder, Search};
use crate::context::Build;
use crate::exec::Task;
use crate::formats::depfile::Depfile;
use crate::formats::precompiled_header::Visible;
use crate::plan::cc1::{Cc1, INTEGRATION_NAMES};
use crate::plan::graph::Arg;
use crate::support::words;

/// A smaller cache would evict them as they are made.
const SMALLEST_CACHE: u64 = 256 << 20;

/// With most of these the result depends on declarations or macros that the source never uses. With the
/// last, a host compile would not fail on a kernel that the header has hidden.
const UNFIT_FLAGS: &[&str] = &[
    "-imacros", "-debug-info-macro", "-femit-all-decls", "-fkeep-*", "-Wsystem-headers", "-Wunused-macros",
    "-Weverything", "-fno-sycl-unnamed-lambda",
];

const AFTER: &str = concat!(
    include_str!("../../../../toolchains/pch/after.h"),
    include_str!("../../../../toolchains/pch/no_fallback.h")
);

/// What a compile calls that text. No such file exists.
const AFTER_NAME: &str = "/sycl-precompiled-after.h";

const INTEGRATION_FLAG: &str = "-include-internal-header";

/// A precompiled header that is ready for one compile.
pub struct Header {
    path: PathBuf,
    pub visible: Visible,
    survey: Survey,
}

fn check_flags(build: &Build, cc1: &Cc1) -> Result<()> {
    let limit = Recorder::of(build).context("the cache is off")?.cache.config.limit;
    ensure!(limit >= SMALLEST_CACHE, "the cache is too small");
    let unfit =
        cc1.flags.iter().find(|flag| words::listed(UNFIT_FLAGS, &flag.name) || flag.describes_unused_types());
    match unfit {
        Some(flag) => bail!("it has the flag '{flag}'"),
        None => Ok(()),
    }
}

/// What earlier compiles did must not change an object. These have the same bytes with a header or without, so
/// for them it is safe to ask the cache whether a header would pay.
fn may_depend_on_history(build: &Build, cc1: &Cc1) -> bool {
    cc1.is_device() && !cc1.describes_declarations() && !build.settings.verifies
}

fn doubts<'a>(build: &'a Build, cc1: &Cc1) -> Option<Doubts<'a>> {
    let cache = build.cache.as_ref().filter(|_| may_depend_on_history(build, cc1))?;
    Some(Doubts::new(cache, cc1.source_path()))
}

/// Records whether a compile with a header has ended in doubt.
pub fn remember(build: &Build, cc1: &Cc1, doubt: Option<&anyhow::Error>) {
    doubts(build, cc1).iter().for_each(|doubts| doubts.record(doubt.map(ToString::to_string)));
}

/// Makes a host compile's header while the device compiles run, if no compile has tried before.
pub fn prepare(build: &Build, task: &Task, cc1: &Cc1) -> Result<()> {
    if !Store::new(build, task)?.has_been_wanted(cc1)? {
        Header::find(build, task, cc1, &opening::guess(cc1))?;
    }
    Ok(())
}

impl Header {
    /// Finds, waits for or makes the header. Fails with the reason why the compile must run plainly.
    pub fn choose(build: &Build, task: &Task, cc1: &Cc1) -> Result<Self> {
        let integration_header = match cc1.is_device() {
            true => Vec::new(),
            false => {
                task.workspace.read(cc1.integration_header().context("it has no integration header")?)?
            }
        };
        if let Some(reason) = doubts(build, cc1).and_then(|doubts| doubts.likely()) {
            bail!("{reason}, as an earlier compile found");
        }
        Self::find(build, task, cc1, &integration_header)
    }

    fn find(build: &Build, task: &Task, cc1: &Cc1, integration_header: &[u8]) -> Result<Self> {
        check_flags(build, cc1)?;
        let mut probed = cc1.without(&["-remap-file", "-include-internal-*"]);
        if !cc1.is_device() {
            let opening = task.write_scratch("h", opening::of(integration_header))?;
            probed = probed
                .including_last(INTEGRATION_NAMES[0].as_ref())
                .remapping(INTEGRATION_NAMES[0], &opening);
        }
        let first = Prelude::read(build, task, &probed, Extent::FirstHeader)?;
        // Reading on through `sycl.hpp` takes time, so it waits for a sign that a library follows.
        let names_library =
            |found: &Directive| found.header().is_some_and(|name| name.path.starts_with("oneapi"));
        // The source is first read without it, which is quick, and may show code that comes between.
        let without_sycl = probed.remapping(first.last_header(), &task.write_scratch("h", "")?);
        let is_longer = |other: &Prelude| other.includes.len() > first.includes.len();
        if !build.driver.toolchain.home.libraries().is_empty()
            && Search::of(cc1).any_directive(names_library)
            && Prelude::read(build, task, &without_sycl, Extent::SecondHeaderWithoutSycl)
                .is_ok_and(|it| is_longer(&it))
            && let Some(last) = Prelude::read(build, task, &probed, Extent::LastHeader).ok().filter(is_longer)
        {
            match Self::for_prelude(build, task, &probed, &last, integration_header) {
                Ok(header) => return Ok(header),
                Err(reason) => build.explain(&task.job, "reads its libraries as text", reason),
            }
        }
        Self::for_prelude(build, task, &probed, &first, integration_header)
    }

    fn for_prelude(
        build: &Build,
        task: &Task,
        cc1: &Cc1,
        prelude: &Prelude,
        integration_header: &[u8],
    ) -> Result<Self> {
        let integration_header = if prelude.has_opening { integration_header } else { b"" };
        let (store, opening) = (Store::new(build, task)?, opening::of(integration_header));
        let recipe = Recipe { cc1, prelude, opening: &opening };
        if !cc1.is_device() {
            store.note_as_wanted(cc1)?;
        } else if may_depend_on_history(build, cc1) {
            ensure!(store.is_worth_making(&recipe)?, "no other compile has wanted it yet");
        }

        let (needs, survey) = store.survey(&recipe)?;
        if let Some(fault) = &survey.fault {
            bail!("{fault}");
        }
        if let Some(other) = recipe.includes().into_iter().find(|include| !survey.manifest.has(&include.path))
        {
            bail!("it finds '{}' by a path of its own", other.path.display());
        }
        check_macros(&recipe, &needs, &survey)?;
        if let Some(steering) = recipe.source_macros(&needs).first() {
            let is_too_late = opening::is_followed_by_includes(integration_header);
            ensure!(!is_too_late, "the headers consult the macro '{}'", steering.name);
        }
        prelude.check_after(build, task, cc1, &survey.macros, &survey.manifest)?;
        let made = store.header(&recipe, &needs, &survey)?;
        Ok(Self { path: store.path_of(&made), visible: made.visible, survey })
    }

    /// The command that uses it.
    pub fn apply(&self, task: &Task, cc1: &Cc1) -> Result<Cc1> {
        let after = task.write_scratch("h", AFTER)?;
        let flags =
            [Arg::text("-include-pch"), Arg::text(&self.path), Arg::text("-include"), Arg::text(AFTER_NAME)];
        let command = cc1.without(&[INTEGRATION_FLAG]).with(flags).remapping(AFTER_NAME, &after);
        // Beside a precompiled header that flag is ignored, and the kernels would be lost.
        Ok(cc1.values(INTEGRATION_FLAG).fold(command, |command, name| command.including_last(name)))
    }

    /// Fails unless a plain compile would have had the same messages and symbols. `included` is what it read.
    pub fn check(
        &self,
        build: &Build,
        task: &Task,
        cc1: &Cc1,
        output: &Output,
        included: &[PathBuf],
    ) -> Result<()> {
        // A header also changes the lines on which clang defines the flags' macros.
        let ours = [
            "<command line>", "<built-in>", "/sycl-precompiled", "/sycl-integration-", ".pch",
            "__sycl_offload_",
        ];
        ensure!(!ours.iter().any(|word| output.stderr.contains_str(word)), "a message would name it");

        let (search, mut closed_set, mut texts) = (Search::of(cc1), ClosedSet::of(build, cc1), Vec::new());
        for file in search.roots().chain(included.iter().cloned()) {
            let is_closed = match closed_set.place(&file) {
                Place::Sycl(_) | Place::Library(_) => true,
                Place::Standard(_) => file.iter().any(|folder| folder == "c++"),
                Place::Elsewhere => false,
            };
            if is_closed || self.survey.manifest.has(&file) {
                continue;
            }
            let text = fs::read(&file)?;
            let is_system = search.system_folders().any(|folder| file.starts_with(folder));
            let adds = !is_system && overloads::adds_library_function(&text);
            ensure!(!adds, "'{}' adds a function to the namespace of a precompiled template", file.display());
            texts.push(text);
        }
        let code = task.workspace.read(cc1.file("-o").context("its output is not known")?)?;
        let symbols = spelling::symbols(&code).context("its symbols cannot be read")?;
        match self.survey.vocabulary.first_doubt(&symbols, &texts) {
            Some(name) => bail!("a symbol's name depends on how '{}' was first spelt", name.as_bstr()),
            None => Ok(()),
        }
    }

    /// Adds the header's files to the compile's depfile, if it wrote one, and gives them.
    pub fn finish(self, task: &Task, cc1: &Cc1) -> Result<Manifest> {
        if let Some(path) = cc1.file("-dependency-file").map(|file| task.path_of(file)) {
            let mut depfile = Depfile::parse(&fs::read(&path)?)?;
            if cc1.has("-sys-header-deps") {
                depfile.extend(self.survey.dependencies.into_iter().map(PathBuf::from));
            }
            depfile.files.retain(|file| !includes::is_generated(file) && *file != self.path);
            fs::write(path, depfile.write(false))?;
        }
        Ok(self.survey.manifest)
    }
}

/// Fails unless each of the user's macros means the same to the headers as at its own place in the source,
/// and is the same afterwards.
fn check_macros(recipe: &Recipe, needs: &Needs, survey: &Survey) -> Result<()> {
    for known in recipe.macros() {
        let (name, is_needed) = (&known.name, needs.macros.contains(&*known.name));
        // A flag that the header was made with is not applied a second time.
        let is_applied_again = !(known.is_from_flag && is_needed);
        ensure!(
            !(is_applied_again && survey.touched.contains(&**name)),
            "the headers change the macro '{name}'"
        );
        ensure!(
            !(is_needed && known.follows_a_header),
            "it sets the macro '{name}' between two includes, and the headers consult it"
        );
    }
    Ok(())
}
