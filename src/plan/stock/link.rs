//! Reads the link's part of a job list into a recipe that holds none of stock's temporary names.

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::question::{LinkerInput, PLACEHOLDER};
use super::{Command, Kind, PostLinkFlags};
use crate::plan::args::Invocation;
use crate::plan::cc1::{Cc1, UNIQUE_PREFIX};
use crate::plan::graph::{Arg, Side};
use crate::plan::target::Target;
use crate::plan::tuning;
use crate::plan::vendor::Vendor;
use crate::support::diag::HandOver;
use crate::support::words::{self, joined};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LinkRecipe {
    pub devices: Vec<DeviceRecipe>,
    pub linker: PathBuf,
    pub line: Vec<HostWord>,
}

/// How one target's objects become an object of the host's.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DeviceRecipe {
    pub target: Target,
    pub vendor: Vendor,
    /// Without the module to complete and the output.
    pub library_link: Command,
    /// Without its input and output.
    pub stock_post_link: Command,
    pub options: PostLinkFlags,
    pub back_end: Vec<Tool>,
    /// Without its table and output.
    pub wrapper: Command,
    /// Without its input and output.
    pub wrapper_compiler: Command,
}

/// A step that runs on each image.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tool {
    pub program: PathBuf,
    pub args: Vec<Slot>,
    pub extension: String,
}

/// A word, followed by the image at some stage: 0 for its bitcode, `n` for the `n`th tool's output.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Slot {
    pub text: OsString,
    pub stage: Option<usize>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum HostWord {
    Text(OsString),
    /// Something that the user gave for the linker.
    User {
        word: OsString,
        is_file: bool,
    },
    /// An object that one of the list's compile jobs writes, by stock's name for it.
    Compiled(OsString),
    /// Where the targets' wrapper objects go.
    Wrappers,
    /// The linker script of `-flink-huge-device-code`.
    HugeCodeScript,
}

impl LinkRecipe {
    /// Takes the link's jobs out of `commands`. `temporary` holds stock's temporary files.
    pub fn extract(
        commands: &mut Vec<Command>,
        inputs: &[LinkerInput],
        temporary: &Path,
        invocation: &Invocation,
    ) -> Result<Self> {
        let Some(linker) = commands.pop().filter(|last| matches!(last.kind(), Ok(None))) else {
            return Err(HandOver("a command that we took for a link".into()).into());
        };
        let (mut device_code, mut compiled) = (HashMap::new(), Vec::new());
        let (mut devices, mut wrappers) = (Vec::<DeviceRecipe>::new(), Vec::new());
        let mut stages = Vec::new();
        for command in std::mem::take(commands) {
            let is_temporary = |word: &OsStr| contains(word, temporary.as_os_str());
            if let Some(kind) = command.kind()? {
                match (kind, command.value_of("-o")) {
                    (Kind::DeviceCompile(target), Some(output)) => {
                        _ = device_code.insert(output.to_owned(), target)
                    }
                    (_, output) => compiled.extend(output.map(OsStr::to_owned)),
                }
                commands.push(command);
                continue;
            }
            if let Some(target) = command.args.first().and_then(|first| device_code.get(first))
                && command.tool() == "llvm-link"
            {
                devices.push(DeviceRecipe::new(target.clone(), &command.program));
                stages.clear();
                continue;
            }
            match (command.tool(), devices.last_mut()) {
                ("spirv-to-ir-wrapper" | "file-table-tform", _) => {}
                ("llvm-link", Some(device)) if command.has("-only-needed") => {
                    device.library_link = without_files(command, is_temporary);
                }
                ("sycl-post-link", Some(device)) => {
                    let output = command.value_of("-o").unwrap_or_default().to_string_lossy();
                    let named =
                        output.split_once(',').map(|(name, _)| name).filter(|name| !name.contains('/'));
                    let named = named.map(str::to_owned);
                    device.stock_post_link = without_files(command, is_temporary);
                    device.options = PostLinkFlags::read(&device.stock_post_link, &device.target, named)?;
                }
                ("llvm-foreach", Some(device)) => {
                    device.back_end.push(
                        per_image_tool(&command, device.vendor, &mut stages, invocation)
                            .ok_or_else(|| command.unknown())?,
                    );
                }
                ("clang-offload-wrapper", Some(device)) if device.wrapper == Command::default() => {
                    device.wrapper = without_files(command, is_temporary);
                }
                (_, Some(device)) if command.has("-c") && device.wrapper_compiler == Command::default() => {
                    wrappers.extend(command.value_of("-o").map(OsStr::to_owned));
                    device.wrapper_compiler = without_files(command, is_temporary);
                }
                _ => return Err(command.unknown()),
            }
        }
        if devices.is_empty() || wrappers.len() != devices.len() {
            return Err(HandOver("a link without the usual device link".into()).into());
        }
        devices.iter_mut().for_each(drop_leaked_flags);
        let line = host_line(&linker, inputs, &compiled, &wrappers, temporary)?;
        Ok(Self { devices, linker: linker.program, line })
    }

    pub fn output(&self) -> Option<PathBuf> {
        words::value_of(&self.texts(), "-o").map(PathBuf::from)
    }

    /// The line's words, without the files that the build makes.
    pub fn texts(&self) -> Vec<OsString> {
        let texts = self.line.iter().filter_map(|word| match word {
            HostWord::Text(text) | HostWord::User { word: text, .. } => Some(text.clone()),
            _ => None,
        });
        texts.collect()
    }
}

impl Tool {
    /// Its command, with no name for the image, if it is `clang -cc1`.
    fn cc1(&self) -> Option<Cc1> {
        Cc1::from_words(&Vec::from_iter(self.args.iter().map(|slot| &slot.text)))
    }
}

impl DeviceRecipe {
    pub fn side(&self) -> Side {
        Side::Device(self.target.clone())
    }

    /// Adds a tool that changes the image's bitcode once it is optimised. The two files follow `args`.
    pub fn edit_optimised_code(&mut self, program: &Path, args: Vec<OsString>) {
        let optimises = |tool: &Tool| tool.cc1().is_some_and(|cc1| cc1.action() == "-emit-llvm-bc");
        let at = self.back_end.iter().rposition(optimises).map_or(0, |at| at + 1);
        let later = self.back_end[at..].iter_mut().flat_map(|tool| &mut tool.args);
        later
            .filter_map(|slot| slot.stage.as_mut().filter(|stage| **stage >= at))
            .for_each(|stage| *stage += 1);
        let files = [at, at + 1].map(|stage| Slot { text: OsString::new(), stage: Some(stage) });
        let args = args.into_iter().map(|text| Slot { text, stage: None }).chain(files).collect();
        self.back_end.insert(at, Tool { program: program.into(), args, extension: "edited.bc".into() });
    }

    /// The tools that run in a folder of ours must still find the files that the user names to them.
    pub fn make_paths_absolute(&mut self, folder: &Path) {
        let traits = &self.vendor.traits().back_end;
        let runs_elsewhere =
            |tool: &&mut Tool| traits.tools_with_bare_names.iter().any(|name| tool.program.ends_with(name));
        for tool in self.back_end.iter_mut().filter(runs_elsewhere) {
            let mut follows_flag = false;
            for slot in tool.args.iter_mut().filter(|slot| slot.stage.is_none()) {
                let text = slot.text.to_string_lossy().into_owned();
                if follows_flag {
                    slot.text = folder.join(&slot.text).into();
                } else if let Some((flag, _)) = text.split_once('=')
                    && traits.file_flags.contains(&flag)
                {
                    let flag = format!("{flag}=");
                    slot.text =
                        joined(&flag, folder.join(words::after(&slot.text, &flag).unwrap_or_default()));
                }
                follows_flag = traits.file_flags.contains(&&*text);
            }
        }
    }

    /// The bitcode libraries that the back end links by itself.
    pub fn back_end_libraries(&self) -> Vec<OsString> {
        let commands = self.back_end.iter().filter_map(Tool::cc1);
        commands
            .flat_map(|cc1| Vec::from_iter(cc1.values("-mlink-builtin-bitcode").map(OsStr::to_owned)))
            .collect()
    }

    fn new(target: Target, llvm_link: &Path) -> Self {
        Self {
            vendor: target.vendor().expect("a device compile's target has a vendor"),
            target,
            library_link: Command { program: llvm_link.to_owned(), args: Vec::new() },
            stock_post_link: Command::default(),
            options: PostLinkFlags::default(),
            back_end: Vec::new(),
            wrapper: Command::default(),
            wrapper_compiler: Command::default(),
        }
    }
}

fn contains(word: &OsStr, part: &OsStr) -> bool {
    bstr::ByteSlice::contains_str(word.as_bytes(), part.as_bytes())
}

/// Stock hands some targets' architecture to the targets listed after them, whose compilers refuse
/// it: for portable SPIR-V, only when the program runs.
fn drop_leaked_flags(device: &mut DeviceRecipe) {
    let others = Vendor::ALL.into_iter().filter(|&vendor| vendor != device.vendor);
    for flag in others.filter_map(|vendor| vendor.traits().back_end.leaked_flag) {
        device.back_end.iter_mut().for_each(|tool| tool.args.retain(|slot| !words::starts(&slot.text, flag)));
        for arg in &mut device.wrapper.args {
            if let Some(options) = arg.to_str().and_then(|arg| arg.strip_prefix("-compile-opts=")) {
                let own: Vec<&str> = options.split(' ').filter(|option| !option.starts_with(flag)).collect();
                *arg = joined("-compile-opts=", own.join(" "));
            }
        }
    }
}

fn without_files(mut command: Command, is_temporary: impl Fn(&OsStr) -> bool) -> Command {
    words::remove_pairs(&mut command.args, "-o");
    command.args.retain(|arg| !is_temporary(arg));
    command
}

/// Reads an `llvm-foreach` job. `stages` holds stock's name for the image at each stage so far.
fn per_image_tool(
    foreach: &Command,
    vendor: Vendor,
    stages: &mut Vec<OsString>,
    invocation: &Invocation,
) -> Option<Tool> {
    let (own, inner) = foreach.args.split_at(foreach.args.iter().position(|arg| arg == "--")?);
    if stages.is_empty() {
        stages.push(words::joined_value(own, "--in-replace=")?.to_owned());
    }
    stages.push(words::joined_value(own, "--out-replace=")?.to_owned());
    let mut command = Command { program: inner.get(1)?.into(), args: inner[2..].to_vec() };

    let traits = &vendor.traits().back_end;
    command.edit_cc1(|cc1| {
        // These mean nothing to bitcode, and would tie this job to the other targets and to this run.
        cc1.without(&["-dumpdir", "-dwarf-debug-flags", "-fsycl-int-*", UNIQUE_PREFIX])
            .keeping(|flag| {
                flag.name != "-D" || !flag.text().is_some_and(|name| words::starts(name, "__SYCL_"))
            })
            .without(traits.dropped_flags)
            .with(traits.added_flags.iter().map(Arg::text))
    });
    command.edit_cc1(|cc1| tuning::with_flags(cc1, invocation));
    command.args = command.args.into_iter().map(|arg| (traits.respell)(&arg).unwrap_or(arg)).collect();
    let slot = |arg: &OsString| {
        let staged = stages.iter().enumerate().find_map(|(stage, name)| {
            let text = arg.as_bytes().strip_suffix(name.as_bytes())?;
            Some(Slot { text: OsStr::from_bytes(text).into(), stage: Some(stage) })
        });
        staged.unwrap_or(Slot { text: arg.clone(), stage: None })
    };
    let extension = words::joined_value(own, "--out-ext=")?.to_str()?.to_owned();
    Some(Tool { args: command.args.iter().map(slot).collect(), program: command.program, extension })
}

fn host_line(
    linker: &Command,
    inputs: &[LinkerInput],
    compiled: &[OsString],
    wrappers: &[OsString],
    temporary: &Path,
) -> Result<Vec<HostWord>> {
    let (mut line, mut placed) = (Vec::new(), 0);
    for arg in &linker.args {
        let placeholder = words::after(arg, PLACEHOLDER).and_then(|n| n.to_str()?.parse::<usize>().ok());
        if let Some(input) = placeholder.and_then(|number| inputs.get(number)) {
            let words = crate::plan::args::response_file::expand(input.words.clone())?;
            line.extend(words.into_iter().map(|word| HostWord::User { word, is_file: input.is_file }));
            placed += 1;
        } else if compiled.contains(arg) {
            line.push(HostWord::Compiled(arg.clone()));
        } else if wrappers.contains(arg) {
            line.extend((*arg == wrappers[0]).then_some(HostWord::Wrappers));
        } else if !contains(arg, temporary.as_os_str()) {
            line.push(HostWord::Text(arg.clone()));
        } else if line.last() == Some(&HostWord::Text("-T".into())) {
            line.push(HostWord::HugeCodeScript);
        } else {
            return Err(HandOver(format!("the linker's argument '{}'", arg.display())).into());
        }
    }
    if placed != inputs.len() {
        return Err(HandOver("a flag whose value looks like an input".into()).into());
    }
    Ok(line)
}
