//! What to build, from the command line or a file, and the cells that follow from it.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::plan::args::Invocation;
use crate::plan::target::{NATIVE, Target};

const MOST_CELLS: usize = 256;
/// In place of a toolchain's folder: the one that `setup` chose.
const DEFAULT_TOOLCHAIN: &str = "default";

/// An empty axis has one value, the default.
#[derive(Debug, Default)]
pub struct Axes {
    pub source: PathBuf,
    /// Each is a list as `-fsycl-targets` takes it.
    pub targets: Vec<String>,
    pub toolchains: Vec<PathBuf>,
    pub flags: Vec<String>,
    /// For CMake, or for the compiler if the source is one file.
    pub arguments: Vec<String>,
    /// Each target that a file names, and its `file:line:column`.
    pub places: Vec<(String, String)>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Cell {
    #[serde(rename = "cell")]
    pub name: String,
    pub targets: String,
    pub toolchain: Option<PathBuf>,
    pub flags: String,
}

impl Cell {
    /// Its targets and flags as a command.
    pub fn invocation(&self) -> Result<Invocation> {
        let words = shlex::split(&self.flags)
            .unwrap_or_default()
            .into_iter()
            .chain([format!("-fsycl-targets={}", self.targets)]);
        Invocation::parse(words.map(Into::into).collect())
    }
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "an object with \"targets\"")]
struct File<'a> {
    source: PathBuf,
    #[serde(borrow)]
    targets: Vec<&'a RawValue>,
    toolchains: Vec<PathBuf>,
    flags: Vec<String>,
    arguments: Vec<String>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum List {
    Joined(String),
    Names(Vec<String>),
}

/// Users put spaces after commas, and CMake's users write semicolons.
pub fn normalise(list: &str) -> String {
    list.split([',', ';', ' ']).filter(|name| !name.is_empty()).collect::<Vec<_>>().join(",")
}

/// The offset of a `//`, `/*` or `#` at which the JSON parser stops.
fn first_comment(text: &str) -> Option<usize> {
    let error = serde_json::from_str::<IgnoredAny>(text).err()?;
    let line_start: usize = text.split_inclusive('\n').take(error.line().checked_sub(1)?).map(str::len).sum();
    let offset = line_start + error.column().checked_sub(1)?;
    ["//", "/*", "#"]
        .iter()
        .any(|mark| text.get(offset..).is_some_and(|rest| rest.starts_with(mark)))
        .then_some(offset)
}

impl Axes {
    /// Paths in the file are relative to its folder.
    pub fn parse(path: &Path, bytes: &[u8]) -> Result<Self> {
        let (text, folder) = (encoding_rs::UTF_8.decode(bytes).0, path.parent().unwrap_or(Path::new("")));
        let place = |offset: usize| {
            let lines: Vec<&str> = text[..offset].split('\n').collect();
            format!("{}:{}:{}", path.display(), lines.len(), lines[lines.len() - 1].chars().count() + 1)
        };
        if let Some(offset) = first_comment(&text) {
            bail!("{}: JSON has no comments; remove this one", place(offset));
        }
        // Serde would also take an array, as the fields in order.
        ensure!(text.trim_start().starts_with('{'), "{}: expected an object with \"targets\"", place(0));
        let file: File = serde_json::from_str(&text).map_err(|error| {
            let said = error.to_string();
            let cause = said.rsplit_once(" at line ").map_or(&*said, |(cause, _)| cause);
            anyhow!("{}:{}:{}: {cause}", path.display(), error.line(), error.column())
        })?;
        ensure!(file.targets.len() <= MOST_CELLS, "{}: a matrix may have {MOST_CELLS} cells", place(0));

        let beside_file =
            |own: PathBuf| if own == Path::new(DEFAULT_TOOLCHAIN) { own } else { folder.join(own) };
        let mut axes = Self {
            source: Path::new(".").join(folder).join(file.source).components().collect(),
            toolchains: file.toolchains.into_iter().map(beside_file).collect(),
            flags: file.flags,
            arguments: file.arguments,
            ..Self::default()
        };
        for value in file.targets {
            let start = value.get().as_ptr().addr() - text.as_ptr().addr();
            let list = match serde_json::from_str(value.get()) {
                Ok(List::Joined(list)) => normalise(&list),
                Ok(List::Names(names)) => normalise(&names.join(",")),
                Err(_) => String::new(),
            };
            ensure!(
                !list.is_empty(),
                "{}: expected targets, such as \"spir64,nvidia_gpu_sm_80\"",
                place(start)
            );
            let mut within = 0;
            for name in list.split(',') {
                within += value.get()[within..].find(name).unwrap_or(0);
                axes.places.push((name.to_owned(), place(start + within)));
            }
            axes.targets.push(list);
        }
        axes.check_targets(|name| Ok(name == NATIVE || Target::from_name(name).is_some()))?;
        Ok(axes)
    }

    pub fn check_targets(&self, is_known: impl Fn(&str) -> Result<bool>) -> Result<()> {
        for (name, place) in &self.places {
            ensure!(
                is_known(name)?,
                "{place}: unknown SYCL target '{name}'; use spir64, spir64_x86_64, or a GPU such as \
                 intel_gpu_pvc, nvidia_gpu_sm_80 or amd_gpu_gfx90a"
            );
        }
        Ok(())
    }

    /// Every combination, once.
    pub fn cells(&self) -> Result<Vec<Cell>> {
        fn or<T: Clone>(values: &[T], default: T) -> Vec<T> {
            if values.is_empty() { vec![default] } else { values.to_vec() }
        }
        let targets = or(&self.targets, Target::spir64().to_string());
        let toolchains = or(&self.toolchains, DEFAULT_TOOLCHAIN.into());
        let flags = or(&self.flags, String::new());
        let count = targets.len().saturating_mul(toolchains.len()).saturating_mul(flags.len());
        ensure!(count <= MOST_CELLS, "the matrix has {count} cells, and may have {MOST_CELLS}");

        let mut cells = Vec::new();
        for toolchain in &toolchains {
            let toolchain = Some(toolchain.clone()).filter(|folder| folder != Path::new(DEFAULT_TOOLCHAIN));
            let with = toolchain.as_ref().map_or(String::new(), |folder| format!("@{}", folder.display()));
            for (targets, flags) in
                targets.iter().flat_map(|list| flags.iter().map(move |flags| (list, flags.trim())))
            {
                shlex::split(flags)
                    .with_context(|| format!("the flags '{flags}' have an unmatched quote"))?;
                let parts: Vec<&str> =
                    [targets, flags, &with].into_iter().filter(|part| !part.is_empty()).collect();
                let cell = Cell {
                    name: parts.join(" "),
                    targets: targets.clone(),
                    toolchain: toolchain.clone(),
                    flags: flags.into(),
                };
                if !cells.contains(&cell) {
                    cells.push(cell);
                }
            }
        }
        Ok(cells)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn parse(text: &str) -> Result<Axes> {
        Axes::parse(Path::new("ci/m.json"), text.as_bytes())
    }

    #[test]
    fn cells_are_every_combination_once() {
        let text = "\u{feff}{\r\n\"targets\": [\"spir64\", [\"spir64\", \"amd_gpu_gfx90a\"], \"spir64, amd_gpu_gfx90a\"],\r\n\
                    \"toolchains\": [\"default\", \"old\"], \"flags\": [\"-O2\"]}";
        let names: Vec<String> =
            parse(text).unwrap().cells().unwrap().into_iter().map(|cell| cell.name).collect();
        let expected = [
            "spir64 -O2", "spir64,amd_gpu_gfx90a -O2", "spir64 -O2 @ci/old",
            "spir64,amd_gpu_gfx90a -O2 @ci/old",
        ];
        assert_eq!(names, expected);
    }

    #[test]
    fn a_mistake_is_named_with_its_place() {
        for (text, said) in [
            ("{\n \"target\": []}", "ci/m.json:2:9: unknown field `target`"),
            ("{\"targets\": [\n\"spir64,nvidia\"]}", "ci/m.json:2:9: unknown SYCL target 'nvidia'"),
            ("{\"targets\": [\n  7]}", "ci/m.json:2:3: expected targets"),
            ("{\"flags\": \"-O2\"}", "ci/m.json:1:15: invalid type"),
            ("// Nightly\r\n{}", "ci/m.json:1:1: JSON has no comments"),
            ("{\"flags\": [\"-Ié//x\" /* old */]}", "ci/m.json:1:21: JSON has no comments"),
            ("{\n  # none\n}", "ci/m.json:2:3: JSON has no comments"),
            ("{}\n// end", "ci/m.json:2:1: JSON has no comments"),
            ("[]", "ci/m.json:1:1: expected an object"),
        ] {
            let error = parse(text).unwrap_err().to_string();
            assert!(error.starts_with(said), "{error}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn any_list_gives_known_targets_or_an_error_with_a_place(list in r#"(spir64|amd_gpu_é|[,; "\[\]\n]|\\u00e9){0,8}"#) {
            match parse(&format!("{{\"targets\": [\"{list}\"]}}")) {
                Ok(axes) => prop_assert!(axes.targets.iter().flat_map(|list| list.split(',')).all(|name| Target::from_name(name).is_some())),
                Err(error) => prop_assert!(error.to_string().starts_with("ci/m.json:")),
            }
        }
    }
}
