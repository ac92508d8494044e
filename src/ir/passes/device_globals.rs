//! Device globals and host pipes: variables that the runtime finds by a unique id.
//!
//! The front end describes them in attributes, which the C API cannot read from a variable. So
//! they are read from the module's text once, and then travel with the variable as metadata.

use std::collections::HashMap;

use crate::ir::llvm::{Linkage, Module, TypeKind, Value};

const MARK: &str = "sycl_offload_global";
const DECORATIONS: &str = "spirv.Decorations";
/// On each target but the first, an image-scope global's id ends with this and the target's position.
const TARGET_SUFFIX: &str = "__for_target_";
const WORK_GROUP_MEMORY: TypeKind = TypeKind::Pointer(3);

#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Info {
    pub id: String,
    pub size: u32,
    pub kind: Kind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Kind {
    /// Each image has a pointer to the one instance.
    Shared,
    /// The variable itself lives in an image, so only one image may have it.
    ImageScope,
    HostPipe,
}

/// What it takes to describe a [`Kind::Shared`] global in an image whose code does not have it.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct StandIn {
    pub symbol: String,
    pub size: u32,
}

pub fn id_suffix(position: usize) -> String {
    if position == 0 { String::new() } else { format!("{TARGET_SUFFIX}{position}") }
}

/// The id that all targets have in common.
pub fn common_id(id: &str) -> &str {
    id.split_once(TARGET_SUFFIX).map_or(id, |(common, _)| common)
}

/// A private variable's id is its file's prefix, three underscores, and its symbol.
pub fn symbol_of(id: &str) -> &str {
    common_id(id).split_once("___").map_or(common_id(id), |(_, symbol)| symbol)
}

/// Whether [`read`] could find anything.
pub fn may_have_any(module: &Module) -> bool {
    module.variables().any(|variable| {
        !variable.is_declaration()
            && !variable.has_no_identity()
            && variable.linkage() != Linkage::APPENDING
            && variable.ty().kind() != WORK_GROUP_MEMORY
    })
}

/// By variable name. A lazily loaded module is enough, and far quicker to print.
pub fn read(module: &Module) -> HashMap<String, Info> {
    let text = module.to_string();
    let groups: HashMap<&str, &str> =
        text.lines().filter_map(|line| line.strip_prefix("attributes #")?.split_once(" = ")).collect();
    let lines = text.lines().filter(|line| line.starts_with('@'));
    let described = module.variables().zip(lines).filter_map(|(variable, line)| {
        let attributes = groups.get(line.rsplit_once(" #")?.1)?;
        let value = |name: &str| {
            let rest = attributes.split_once(&format!("\"{name}\""))?.1;
            Some(rest.strip_prefix("=\"").and_then(|rest| rest.split('"').next()).unwrap_or_default())
        };
        let (kind, size) = match value("sycl-device-global-size") {
            Some(size) if value("sycl-device-image-scope").is_some_and(|on| on != "false") => {
                (Kind::ImageScope, size)
            }
            Some(size) => (Kind::Shared, size),
            None => (Kind::HostPipe, value("sycl-host-pipe-size")?),
        };
        Some((
            variable.name(),
            Info { id: unescape(value("sycl-unique-id")?), size: size.parse().ok()?, kind },
        ))
    });
    described.collect()
}

/// LLVM prints a byte outside ASCII as a backslash and two hexadecimal digits.
fn unescape(text: &str) -> String {
    let mut parts = text.split('\\');
    let mut bytes = parts.next().unwrap_or_default().as_bytes().to_vec();
    for (digits, rest) in parts.filter_map(|part| part.split_at_checked(2)) {
        bytes.extend(u8::from_str_radix(digits, 16).into_iter().chain(rest.bytes()));
    }
    String::from_utf8_lossy(&bytes).into_owned()
}

pub fn mark<'c>(module: &Module<'c>, variable: Value<'c>, info: &Info) {
    let number = |number: u32| module.context.integer(32).constant(number.into());
    let items = [module.context.string(&info.id), number(info.size), number(info.kind as u32)];
    variable.set_metadata(MARK, &items);
    // SPIR-V has the id too.
    if let Some(mut decorations) = variable.metadata(DECORATIONS)
        && info.id != common_id(&info.id)
    {
        for decoration in &mut decorations {
            let rename = |item: Value<'c>| match item.as_string() {
                Some(id) if id == common_id(&info.id) => items[0],
                _ => item,
            };
            *decoration = module.context.node(&Vec::from_iter(decoration.items().into_iter().map(rename)));
        }
        variable.set_metadata(DECORATIONS, &decorations);
    }
}

/// Unless the module has that global, gives the runtime a place to put its address.
pub fn provide(module: &Module, id: &str, StandIn { symbol, size }: &StandIn) {
    if !module.variables().filter_map(info).any(|info| info.id == id) {
        let variable = module.add_variable(symbol, module.context.integer(64).zero(), 1);
        mark(module, variable, &Info { id: id.to_owned(), size: *size, kind: Kind::Shared });
    }
}

pub fn info(variable: Value) -> Option<Info> {
    let [id, size, kind] = variable.metadata(MARK)?[..] else { return None };
    let kind = [Kind::Shared, Kind::ImageScope, Kind::HostPipe][kind.bits()? as usize];
    Some(Info { id: id.as_string()?, size: size.bits()? as u32, kind })
}

/// Removes the marks, and returns each variable's final name with what its mark said.
///
/// The GPUs' back ends optimise again. With `pin` they are told that the host may read and write
/// these variables, or they would fold one that no kernel writes.
pub fn finish(module: &Module, pin: bool) -> Vec<(String, Info)> {
    let found: Vec<(Value, Info)> =
        module.variables().filter_map(|variable| Some((variable, info(variable)?))).collect();
    found.iter().for_each(|(variable, _)| variable.remove_metadata(MARK));
    if pin && !found.is_empty() {
        let variables: Vec<Value> = found.iter().map(|(variable, _)| *variable).collect();
        variables.iter().for_each(|variable| variable.make_protected());
        let list =
            module.add_variable("llvm.compiler.used", module.context.pointer(0).array_of(&variables), 0);
        list.set_linkage(Linkage::APPENDING);
        list.set_section("llvm.metadata");
    }
    found.into_iter().map(|(variable, info)| (variable.name(), info)).collect()
}
