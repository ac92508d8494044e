//! Reads the files on a link line, each once, without starting a process.

use std::borrow::Cow;
use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::{Context, Result, ensure};
use bstr::ByteSlice;
use object::read::archive::ArchiveFile;

use crate::formats::{bitcode, fat_object};
use crate::plan::graph::{File, Seed};
use crate::plan::target::Target;
use crate::support::diag::HandOver;
use crate::support::{sys, words};

const SPIRV_MAGIC: [u8; 4] = 0x0723_0203_u32.to_le_bytes();
/// A text file larger than this is not read as a linker script.
const LARGEST_SCRIPT: usize = 1 << 20;

#[derive(Debug)]
pub enum Input {
    Object(Rc<Object>),
    Archive(Vec<Rc<Object>>),
    SharedLibrary {
        has_images: bool,
    },
    /// A linker script that only lists these files, as the C library's do.
    Script(Vec<PathBuf>),
    /// Only the linker knows what it brings in.
    Opaque,
    /// No regular file.
    Absent,
}

/// An object file or an archive's member.
#[derive(Debug, Default)]
pub struct Object {
    /// What messages call it: `a.o` or `lib.a(a.o)`.
    pub name: String,
    pub member: Option<Vec<u8>>,
    /// What the linker can read of it.
    pub host: Seed,
    /// It is a plain bundle, whose host code must be taken out for the linker.
    pub is_bundle: bool,
    pub modules: Vec<Module>,
    /// Wrapper objects that stock made at compile time, under `-fno-sycl-rdc`.
    pub wrappers: Vec<(Target, Seed)>,
    /// The name of one global symbol of its host code, if it has device code.
    pub symbol: Option<OsString>,
    /// Kernels in another form than bitcode.
    pub has_other_kernels: bool,
    pub has_images: bool,
    pub libraries: Vec<OsString>,
    /// A form of device code that only the stock driver links.
    pub stock_format: Option<&'static str>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Code {
    /// Made by this command.
    Compiled(File),
    Stored(Seed),
}

#[derive(Debug)]
pub struct Module {
    pub target: Target,
    pub code: Code,
    pub has_kernels: bool,
}

impl Object {
    pub fn has_device_code(&self) -> bool {
        !self.modules.is_empty() || !self.wrappers.is_empty() || self.stock_format.is_some()
    }

    pub fn is_compiled_here(&self) -> bool {
        self.modules.iter().any(|module| matches!(module.code, Code::Compiled(_)))
    }

    pub fn has_kernels(&self) -> bool {
        self.has_other_kernels || self.modules.iter().any(|module| module.has_kernels)
    }

    pub fn check_format(&self) -> Result<(), HandOver> {
        match self.stock_format {
            Some(flag) => Err(HandOver(format!("'{}', compiled with {flag}", self.name))),
            None => Ok(()),
        }
    }

    /// `range` is the object's place in the file at `path`, and `stored` its bytes.
    fn read(
        name: String,
        member: Option<Vec<u8>>,
        path: &Path,
        range: Range<usize>,
        stored: &[u8],
    ) -> Result<Self> {
        let bytes = fat_object::decompress(stored)?;
        let contents = fat_object::read(&bytes)?;
        let seed = |part: Range<usize>| match &bytes {
            Cow::Borrowed(_) => {
                Seed::Slice(path.to_owned(), range.start + part.start..range.start + part.end)
            }
            Cow::Owned(bytes) => Seed::Bytes(bytes[part].to_vec()),
        };
        let host = &bytes[contents.host_code.clone().unwrap_or(0..bytes.len())];
        let symbol = (!contents.device_code.is_empty()).then(|| fat_object::any_symbol(host)).flatten();
        let mut object = Self {
            symbol: symbol.map(|name| OsStr::from_bytes(name).to_owned()),
            name,
            member,
            is_bundle: contents.host_code.is_some(),
            host: seed(contents.host_code.unwrap_or(0..bytes.len())),
            modules: Vec::new(),
            wrappers: Vec::new(),
            has_other_kernels: contents.uses_new_driver && bitcode::names_kernels(&bytes),
            has_images: contents.has_images,
            libraries: contents.libraries.iter().map(|name| OsStr::from_bytes(name).to_owned()).collect(),
            stock_format: contents.uses_new_driver.then_some("--offload-new-driver"),
        };
        for (mut target, section) in contents.device_code {
            let is_bitcode =
                !target.triple.contains("_image-") && !bytes[section.clone()].starts_with(&SPIRV_MAGIC);
            object.has_other_kernels |= !is_bitcode && bitcode::names_kernels(&bytes[section.clone()]);
            if target.triple.contains("_image-") {
                target.triple = target.triple.replace("_image-", "-");
                object.wrappers.push((target, seed(section)));
            } else if bytes[section.clone()].starts_with(&SPIRV_MAGIC) {
                object.stock_format = Some("-fsycl-device-obj=spirv");
            } else if target.vendor().is_some() {
                for module in bitcode::modules(&bytes[section.clone()])? {
                    let code = Code::Stored(seed(
                        section.start + module.range.start..section.start + module.range.end,
                    ));
                    object.modules.push(Module {
                        target: target.clone(),
                        code,
                        has_kernels: module.has_kernels,
                    });
                }
            }
        }
        Ok(object)
    }
}

impl Input {
    pub fn objects(&self) -> &[Rc<Object>] {
        match self {
            Self::Object(object) => std::slice::from_ref(object),
            Self::Archive(members) => members,
            _ => &[],
        }
    }

    fn read(path: &Path) -> Result<Self> {
        let name = path.display().to_string();
        let unreadable = || format!("cannot read '{name}'");
        let bytes = sys::map(path).with_context(unreadable)?;
        if bytes.starts_with(b"!<arch>\n") || bytes.starts_with(b"!<thin>\n") {
            // A thin archive may hold another archive, which only the linker reads.
            let is_for_linker = || bytes.starts_with(b"!<thin>\n") || !bytes.contains_str(fat_object::BUNDLE);
            return read_archive(path, &bytes)
                .map(Self::Archive)
                .or_else(|error| if is_for_linker() { Ok(Self::Opaque) } else { Err(error) });
        }
        if !fat_object::is_object(&bytes) {
            return Ok(listed_files(&bytes).map_or(Self::Opaque, Self::Script));
        }
        let contents = fat_object::read(&bytes).with_context(unreadable)?;
        if contents.is_shared_library {
            return Ok(Self::SharedLibrary { has_images: contents.has_images || contents.has_symbol_list });
        }
        let object = Object::read(name.clone(), None, path, 0..bytes.len(), &bytes);
        Ok(Self::Object(Rc::new(object.with_context(unreadable)?)))
    }
}

/// The files of a script that does no more than list them by absolute paths.
fn listed_files(script: &[u8]) -> Option<Vec<PathBuf>> {
    let text = script.to_str().ok().filter(|_| script.len() <= LARGEST_SCRIPT)?;
    let mut parts = text.split("/*");
    let text: Vec<&str> = parts
        .next()
        .into_iter()
        .chain(parts.map(|part| part.split_once("*/").unwrap_or_default().1))
        .collect();
    let words = text.iter().flat_map(|part| part.split(|c: char| c.is_whitespace() || "()".contains(c)));
    let names = words.filter(|word| {
        !word.is_empty()
            && !words::listed(&["GROUP", "INPUT", "AS_NEEDED", "OUTPUT_FORMAT", "elf64-x86-64"], word)
    });
    names.map(Path::new).map(|path| (path.is_absolute() && path.is_file()).then(|| path.to_owned())).collect()
}

fn read_archive(path: &Path, bytes: &[u8]) -> Result<Vec<Rc<Object>>> {
    let damaged = || format!("cannot read '{}': it is truncated or damaged", path.display());
    let mut objects = Vec::new();
    for member in ArchiveFile::parse(bytes).with_context(damaged)?.members() {
        let member = member.with_context(damaged)?;
        let name = format!("{}({})", path.display(), member.name().as_bstr());
        let unreadable = || format!("cannot read '{name}'");
        let own_name = Some(member.name().to_vec());
        let object = if member.is_thin() {
            let file = path.with_file_name(OsStr::from_bytes(member.name()));
            let bytes = sys::map(&file).with_context(unreadable)?;
            Object::read(name.clone(), own_name, &file, 0..bytes.len(), &bytes)
        } else {
            let (start, size) = member.file_range();
            let range = start as usize..start.saturating_add(size) as usize;
            ensure!(range.end <= bytes.len(), damaged());
            Object::read(name.clone(), own_name, path, range.clone(), &bytes[range])
        };
        objects.push(Rc::new(object.with_context(unreadable)?));
    }
    Ok(objects)
}

#[derive(Default)]
pub struct Inputs {
    /// By real path, since a line may spell one file in several ways.
    files: HashMap<PathBuf, Rc<Input>>,
}

impl Inputs {
    pub fn read(&mut self, path: &Path) -> Result<Rc<Input>> {
        let Some(real) = fs::canonicalize(path).ok().filter(|real| real.is_file()) else {
            return Ok(Rc::new(Input::Absent));
        };
        if let Some(known) = self.files.get(&real) {
            return Ok(Rc::clone(known));
        }
        let input = Rc::new(Input::read(path)?);
        self.files.insert(real, Rc::clone(&input));
        Ok(input)
    }
}
