//! What a source does up to the headers that may be precompiled, as clang's preprocessor shows it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail, ensure};
use bstr::{BString, ByteSlice};

use crate::compile::includes::preprocessed::{self, Line};
use crate::compile::includes::{ClosedSet, Manifest, Owner, Place, directives};
use crate::context::Build;
use crate::exec::Task;
use crate::formats::clang_messages;
use crate::plan::cc1::{Cc1, INTEGRATION_NAMES};
use crate::plan::graph::Arg;
use crate::plan::shortcuts::Shortcut;
use crate::support::words::listed;

/// How clang's `-dI` ends the line of an include.
const INCLUDE_MARK: &[u8] = b"/* clang -E -dI */";
/// What a probe calls the text that it reads first. No such file exists.
const START_NAME: &str = "/sycl-precompiled-probe.h";
/// The preprocessor's output does not show these pragmas, so this makes each of them an error.
const POISON: &str = "#pragma GCC poison push_macro pop_macro poison\n";
/// More than a pipe and clang's buffer hold, in lines.
const PADDING: usize = 1 << 17;

#[derive(Clone, Default)]
pub struct Prelude {
    /// The user's own lines, with the includes among them.
    lines: Vec<BString>,
    /// The files that those come from.
    pub files: BTreeSet<PathBuf>,
    messages: Vec<BString>,
    /// What the flags and those lines define and undefine, in order.
    pub macros: Vec<Macro>,
    /// The headers of the closed set that those lines bring in, in order. The last is a pinned one.
    pub includes: Vec<Include>,
    /// The integration header comes before SYCL. It does not if an `-include` brings that in.
    pub has_opening: bool,
}

#[derive(Clone)]
pub struct Macro {
    pub name: BString,
    /// Its `#define` or `#undef`.
    pub directive: BString,
    pub is_from_flag: bool,
    pub follows_a_header: bool,
    pub follows_opening: bool,
}

#[derive(Clone)]
pub struct Include {
    /// As it goes between angle brackets.
    pub name: PathBuf,
    pub path: PathBuf,
    pub is_pinned: bool,
}

/// Where to stop reading.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Extent {
    FirstHeader,
    /// The last header that may be precompiled before anything stands in the way.
    LastHeader,
    /// The second, with `sycl.hpp` left empty. Its parts may then be read by themselves, and are no obstacle.
    SecondHeaderWithoutSycl,
}

fn is_users(line: &Line) -> bool {
    line.owner == Owner::User && !line.text.is_empty() && !line.is_predefined()
}

fn is_included_by_user(line: &Line) -> bool {
    line.owner != Owner::User && line.includer == Some(Owner::User)
}

/// The command that lists a prelude. It reads `macros` first.
fn probe(task: &Task, cc1: &Cc1, macros: &[u8]) -> Result<Cc1> {
    let start = task.write_scratch("h", [macros, POISON.as_bytes()].concat())?;
    Ok(cc1.listing().with(["-dI", "-include", START_NAME].map(Arg::text)).remapping(START_NAME, &start))
}

impl Prelude {
    /// Fails with the reason why no header can be moved to the start.
    pub fn read(build: &Build, task: &Task, cc1: &Cc1, extent: Extent) -> Result<Self> {
        let (mut closed_set, mut names) = (ClosedSet::of(build, cc1), ClosedSet::of(build, cc1));
        let (mut so_far, mut usable) = (Self::default(), None);
        let (end, said) = task.preprocess_until(probe(task, cc1, b"")?.args(), |output| {
            preprocessed::find(output, &mut closed_set, |line| {
                match so_far.add(build, &mut names, &line, extent) {
                    Ok(false) => None,
                    Ok(true) => {
                        let is_first = usable.replace(so_far.clone()).is_none();
                        let last =
                            if is_first { Extent::FirstHeader } else { Extent::SecondHeaderWithoutSycl };
                        (extent == last).then_some(None)
                    }
                    Err(obstacle) => Some(Some(obstacle)),
                }
            })
        })?;
        let Some(prelude) = usable else {
            return Err(end.flatten().unwrap_or_else(|| anyhow!("it does not include sycl.hpp")));
        };
        let messages = prelude.messages_in(&said, &mut names);
        if let Some(file) = messages.iter().find_map(|message| clang_messages::poisoned_place(message)) {
            bail!("'{}' saves, restores or poisons a macro before sycl.hpp", file.display());
        }
        Ok(Self { messages, ..prelude })
    }

    /// The messages about the user's text. Those about the closed set come from our probing: it uses the
    /// poisoned pragmas, and a probe reads its macros twice.
    fn messages_in(&self, said: &[u8], closed_set: &mut ClosedSet) -> Vec<BString> {
        let mut is_closed =
            |file: &Path| !self.files.contains(file) && closed_set.place(file) != Place::Elsewhere;
        let own = clang_messages::first_lines(said)
            .filter(|message| !clang_messages::place_of(message).is_some_and(&mut is_closed));
        own.map(Into::into).collect()
    }

    /// Gives whether the line brings in a header that may be precompiled. Fails if none can be moved across it.
    fn add(
        &mut self,
        build: &Build,
        closed_set: &mut ClosedSet,
        line: &Line,
        extent: Extent,
    ) -> Result<bool> {
        let (file, is_eager) = (line.file.display(), build.may_take(Shortcut::EagerHeader));
        self.has_opening |= line.file == Path::new(INTEGRATION_NAMES[0])
            && !self.includes.iter().any(|include| include.is_pinned);
        if is_included_by_user(line)
            && let Some(name) = closed_set.include_name(line.file)
        {
            let is_pinned = line.owner == Owner::Pinned;
            if is_pinned && !listed(build.driver.toolchain.release.precompiled, &name.to_string_lossy()) {
                ensure!(
                    is_eager || extent == Extent::SecondHeaderWithoutSycl,
                    "it includes '{}' before sycl.hpp",
                    name.display()
                );
                return Ok(false);
            }
            self.includes.push(Include { name, path: line.file.into(), is_pinned });
            return Ok(is_pinned);
        }
        if !is_users(line) && !line.is_from_flag() {
            if line.owner == Owner::User && !line.is_predefined() {
                self.files.insert(line.file.into());
            }
            return Ok(false);
        }
        if let Some(name) = line.macro_name() {
            self.macros.push(Macro {
                name: name.into(),
                directive: line.text.into(),
                is_from_flag: line.is_from_flag(),
                follows_a_header: !self.includes.is_empty(),
                follows_opening: self.has_opening,
            });
        } else if let Some(pragma) = line.pragma() {
            // These change only which messages the user's own text gets.
            let mut words = directives::words(pragma).skip_while(|word| matches!(*word, b"GCC" | b"clang"));
            if !matches!(words.next(), Some(b"diagnostic" | b"message" | b"warning")) {
                bail!("'{file}' has '#pragma{}' before sycl.hpp", pragma.as_bstr());
            }
        } else if !line.text.is_empty() && !line.text.ends_with(INCLUDE_MARK) {
            ensure!(is_eager, "'{file}' has code before sycl.hpp");
        }
        if is_users(line) {
            self.lines.push(line.text.into());
            self.files.insert(line.file.into());
        }
        Ok(false)
    }

    /// Fails unless clang reads the same lines, with the same messages, when it starts with a header's macros.
    pub fn check_after(
        &self,
        build: &Build,
        task: &Task,
        cc1: &Cc1,
        macros: &[u8],
        precompiled: &Manifest,
    ) -> Result<()> {
        let (command, mut lines) =
            (self.with_stubs(task, &probe(task, cc1, macros)?, precompiled)?, Vec::new());
        let last = self.last_header();
        let (end, said) = task.preprocess_until(command.args(), |output| {
            preprocessed::find(output, &mut ClosedSet::of(build, cc1), |line| {
                if is_users(&line) {
                    lines.push(BString::from(line.text));
                }
                (is_included_by_user(&line) && line.file == last || lines.len() > self.lines.len())
                    .then_some(())
            })
        })?;
        ensure!(
            end.is_some()
                && lines == self.lines
                && self.messages_in(&said, &mut ClosedSet::of(build, cc1)) == self.messages,
            "what comes before sycl.hpp depends on a macro that its headers define"
        );
        Ok(())
    }

    /// The same without the macros that the source itself sets.
    pub fn with_flags_alone(&self) -> Self {
        Self {
            macros: self.macros.iter().filter(|known| known.is_from_flag).cloned().collect(),
            ..self.clone()
        }
    }

    pub fn last_header(&self) -> &Path {
        &self.includes.last().expect("a prelude ends with a header").path
    }

    /// The command with nothing in the place of the headers that are precompiled, and padding in the place
    /// of the last. Clang is still writing that when we stop it, so it has said nothing about any later text.
    fn with_stubs(&self, task: &Task, command: &Cc1, precompiled: &Manifest) -> Result<Cc1> {
        let (empty, padding) =
            (task.write_scratch("h", "")?, task.write_scratch("h", b";\n".repeat(PADDING))?);
        let stubbed = BTreeSet::from_iter(
            self.includes.iter().map(|include| &include.path).filter(|path| precompiled.has(path)),
        );
        let stub = |path: &PathBuf| if path == self.last_header() { &padding } else { &empty };
        Ok(stubbed.into_iter().fold(command.clone(), |command, path| command.remapping(path, stub(path))))
    }
}
