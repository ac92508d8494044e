//! An object's symbols and what each refers to, as plain data.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::mem;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};
use serde::{Deserialize, Serialize};

use super::process::PostLink;
use super::{memo, pipeline};
use crate::cache::{Cache, Key};
use crate::ir::binding::Binding;
use crate::ir::llvm::{Context, Opcode, Value};
use crate::ir::passes::device_globals::{self, Info};
use crate::ir::passes::properties::REFERENCED_INDIRECTLY;
use crate::ir::passes::requirements::{self, Features};
use crate::ir::passes::{
    SOURCE_PATH, WORK_GROUP_COPY, identifier, is_reserved, kernel_names, virtual_functions, vtables,
};
use crate::support::diag::Diagnostic;
use crate::support::{sys, words};

/// Only this many of a table's items count in a fingerprint.
const LONGEST_TABLE: usize = 1 << 16;
const SANITIZER_TABLES: [&str; 3] = ["__AsanKernelMetadata", "__MsanKernelMetadata", "__TsanKernelMetadata"];

#[derive(Serialize, Deserialize)]
pub struct Summary {
    #[serde(skip)]
    pub name: String,
    #[serde(skip)]
    pub path: PathBuf,
    pub data_layout: String,
    pub is_sanitized: bool,
    pub symbols: Vec<Symbol>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kind {
    Kernel,
    /// With the name of its set.
    Virtual(String),
    /// Declared `SYCL_EXTERNAL`.
    External,
    Function,
    Variable(Option<Info>),
}

#[derive(Serialize, Deserialize)]
pub struct Symbol {
    pub name: String,
    pub kind: Kind,
    pub binding: Binding,
    /// Positions in the same object's list.
    pub references: Vec<usize>,
    /// The signatures of its calls through pointers.
    pub calls_through: Vec<String>,
    /// Its signature, if it may be called through a pointer that came from elsewhere.
    pub called_through: Option<String>,
    /// A vtable that matters only to a virtual call.
    pub is_only_for_calls: bool,
    /// For a possible entry point: equal where two may share an image.
    pub requirements: String,
    pub features: Features,
    /// For a kernel whose name another function object might have too.
    pub function_object: Option<String>,
    /// It is a kernel with a trap, and no way to return.
    pub only_traps: bool,
    /// ESIMD or `invoke_simd`, which only stock's post-link lowers.
    pub needs_stock: bool,
    /// A digest of its own code, without names that differ from file to file.
    pub fingerprint: u64,
    /// The `-O` level. Code of different levels cannot be compared.
    pub optimisation: Option<String>,
}

/// Names the user's object in whatever LLVM says about its bitcode.
pub fn unreadable(name: &str, error: &anyhow::Error) -> Diagnostic {
    let diagnostic = Diagnostic::error(format!("cannot read the device code in '{name}': {error:#}"));
    diagnostic.note("it is damaged, or comes from a newer compiler; compile it again")
}

/// LLVM's reader does not survive every damage.
pub fn reading(name: &str) -> impl Drop + use<> {
    let Diagnostic { message, notes, .. } = unreadable(name, &anyhow::anyhow!("LLVM crashed on it"));
    sys::if_we_crash_say(format!("sycl-clang++: error: {message}\nsycl-clang++: note: {}\n", notes.concat()))
}

/// The names that a bitcode file offers to others. Messages call the file `name`.
pub fn definitions(name: &str, path: &Path) -> Result<Vec<String>> {
    let (context, bytes) =
        (Context::default(), fs::read(path).with_context(|| format!("cannot read '{name}'"))?);
    let _guard = reading(name);
    let module = context.parse_lazily(&bytes).map_err(|error| unreadable(name, &error))?;
    Ok(module
        .globals()
        .filter(|global| Binding::of(*global).is_shared())
        .map(|global| global.name())
        .collect())
}

pub fn summarise(link: &PostLink, name: &str, path: &Path) -> Result<Summary> {
    let describe =
        |key: &mut Key, cache: &Cache| cache.digest(path).map(|digest| key.add("its code", digest));
    let mut summary = memo::remembered(
        link,
        &format!("summary of '{name}'"),
        describe,
        |_| Vec::new(),
        || read_summary(link, name, path),
    )?;
    for symbol in &mut summary.symbols {
        if let Kind::Variable(Some(Info { id, kind: device_globals::Kind::ImageScope, .. })) =
            &mut symbol.kind
        {
            *id += &link.request.id_suffix;
        }
    }
    Ok(Summary { name: name.into(), path: path.into(), ..summary })
}

fn read_summary(link: &PostLink, name: &str, path: &Path) -> Result<Summary> {
    let bytes = fs::read(path).with_context(|| format!("cannot read the device code in '{name}'"))?;
    let _guard = reading(name);
    let context = Context::default();
    let mut module = context.parse(&bytes).map_err(|error| unreadable(name, &error))?;
    module.verify().map_err(|error| unreadable(name, &error))?;
    let is_sanitized = SANITIZER_TABLES.iter().any(|table| module.variable(table).is_some());
    let mut described = match device_globals::may_have_any(&module) {
        true => device_globals::read(&context.parse_lazily(&bytes)?),
        false => HashMap::new(),
    };
    pipeline::after_loading(&mut module, link.vendor);
    pipeline::with_bodies(&module, link.vendor);

    let positions: HashMap<Value, usize> = module.globals().zip(0..).collect();
    let symbols = module.globals().map(|global| {
        let name = global.name();
        let info = described.remove(&name);
        Symbol::new(global, name, info, &positions)
    });
    let symbols = symbols.collect();
    Ok(Summary {
        name: name.into(),
        path: path.into(),
        data_layout: module.data_layout(),
        is_sanitized,
        symbols,
    })
}

impl Symbol {
    /// Two files' private device globals may meet in an image, where the runtime needs a name for
    /// each. They go by their unique ids.
    pub fn name_in_image(&self) -> &str {
        match &self.kind {
            Kind::Variable(Some(info)) if self.binding == Binding::Local => &info.id,
            _ => &self.name,
        }
    }

    fn new<'c>(
        global: Value<'c>,
        name: String,
        info: Option<Info>,
        positions: &HashMap<Value<'c>, usize>,
    ) -> Self {
        let kind = if global.is_variable() {
            Kind::Variable(info)
        } else if global.is_kernel() {
            Kind::Kernel
        } else if let Some(set) = global.attribute(virtual_functions::SET) {
            Kind::Virtual(set)
        } else if global.attribute(SOURCE_PATH).is_some() && !is_reserved(&name) {
            Kind::External
        } else {
            Kind::Function
        };
        let own_name = identifier(&name).unwrap_or_default();
        let needs_stock = own_name.starts_with("__esimd_")
            || own_name.ends_with("__builtin_invoke_simd")
            || (global.is_function() && global.metadata("sycl_explicit_simd").is_some());
        let may_be_entry_point = !matches!(kind, Kind::Function | Kind::Variable(_));

        let mut walk =
            Walk { positions, references: Vec::new(), seen: HashSet::new(), digest: DefaultHasher::new() };
        let (mut calls_through, mut operations, mut data_flow) =
            (Vec::new(), Vec::new(), DefaultHasher::new());
        if global.is_function() {
            let locals = global.parameters().into_iter().chain(global.blocks()).chain(global.instructions());
            let numbers: HashMap<Value, usize> = locals.zip(0..).collect();
            for instruction in global.instructions() {
                (instruction.opcode(), instruction.predicate(), instruction.ty().kind())
                    .hash(&mut walk.digest);
                calls_through.extend(instruction.indirect_signature().map(|signature| signature.to_string()));
                for operand in instruction.operands() {
                    let number = numbers.get(&operand);
                    number.hash(&mut data_flow);
                    if number.is_none() {
                        walk.constant(operand);
                    }
                }
                operations.push(mem::take(&mut walk.digest).finish());
            }
            if walk.seen.iter().any(|used| used.is_variable() && used.name().starts_with(WORK_GROUP_COPY)) {
                BTreeSet::from_iter(operations).hash(&mut walk.digest);
            } else {
                (operations, data_flow.finish()).hash(&mut walk.digest);
            }
        } else {
            global.operands().for_each(|operand| walk.constant(operand));
        }
        Self {
            binding: Binding::of(global),
            references: walk.references,
            calls_through,
            called_through: global
                .attribute(REFERENCED_INDIRECTLY)
                .and(global.pointee())
                .map(|ty| ty.to_string()),
            is_only_for_calls: vtables::is_only_for_calls(global),
            requirements: if may_be_entry_point { requirements::key(global) } else { String::new() },
            features: if global.is_kernel() { Features::of(global) } else { Features::default() },
            function_object: global.attribute(kernel_names::FUNCTION_OBJECT),
            only_traps: global.is_kernel()
                && walk.seen.iter().any(|used| used.is_function() && used.name() == "llvm.trap")
                && global.instructions().all(|instruction| instruction.opcode() != Some(Opcode::RETURN)),
            needs_stock,
            fingerprint: walk.digest.finish(),
            optimisation: global.attribute("sycl-optlevel"),
            name,
            kind,
        }
    }
}

/// Goes by operands, since use lists also hold constants that are dead.
struct Walk<'a, 'c> {
    positions: &'a HashMap<Value<'c>, usize>,
    references: Vec<usize>,
    seen: HashSet<Value<'c>>,
    digest: DefaultHasher,
}

impl<'c> Walk<'_, 'c> {
    fn constant(&mut self, value: Value<'c>) {
        if let Some(&position) = self.positions.get(&value) {
            if !value.linkage().is_local() {
                value.name().hash(&mut self.digest);
            }
            self.references.extend(self.seen.insert(value).then_some(position));
        } else if value.is_compound_constant() {
            if self.seen.insert(value) {
                value.operands().for_each(|operand| self.constant(operand));
            }
        } else if let Some(bits) = value.bits() {
            bits.hash(&mut self.digest);
        } else if value.element(0).is_some_and(|first| !first.is_undefined()) {
            let table = Vec::from_iter((0..).map_while(|at| value.element(at)?.bits()).take(LONGEST_TABLE));
            if !is_file_name(&table) {
                table.hash(&mut self.digest);
            }
        }
    }
}

/// An assertion holds its file's path, which each source spells its own way.
fn is_file_name(table: &[u64]) -> bool {
    let Some((0, text)) = table.split_last() else { return false };
    let text: Option<String> = text.iter().map(|&unit| u8::try_from(unit).ok().map(char::from)).collect();
    let extension = text.as_ref().and_then(|text| text.rsplit_once('.')).unwrap_or_default().1;
    words::listed(
        &["c", "cc", "cpp", "cxx", "h", "hh", "hpp", "hxx", "inc", "inl", "ipp", "tcc", "tpp", "cuh"],
        extension,
    )
}
