//! Describes a finished image's kernels and symbols to the runtime.

use super::device_globals::{Info, Kind};
use super::requirements::{SUB_GROUP_SIZE, numbers};
use super::{ranges, reaching, scratch};
use crate::formats::properties::{Properties, Value as Property, set};
use crate::ir::llvm::{Module, Value};

pub const REFERENCED_INDIRECTLY: &str = "referenced-indirectly";

fn kernels<'c>(module: &Module<'c>) -> impl Iterator<Item = Value<'c>> + use<'c> {
    module.functions().filter(|function| function.is_kernel())
}

/// The conversions that the runtime links, natively or in software, according to the device.
pub fn is_bfloat16_conversion(symbol: &str) -> bool {
    symbol.starts_with("__devicelib_ConvertFToBF16INTEL")
        || symbol.starts_with("__devicelib_ConvertBF16ToFINTEL")
}

pub fn omitted_arguments(module: &Module, properties: &mut Properties) {
    properties.open(set::OMITTED_ARGUMENTS);
    for kernel in kernels(module) {
        if let Some(flags) = numbers(kernel, scratch::OMITTED_ARGUMENTS).filter(|flags| !flags.is_empty()) {
            let bits: Vec<bool> = flags.into_iter().map(|flag| flag == 1).collect();
            properties.add(set::OMITTED_ARGUMENTS, kernel.name(), Property::bits(&bits));
        }
    }
}

pub fn scratch_arguments(module: &Module, properties: &mut Properties) {
    for kernel in kernels(module) {
        if let Some(position) = scratch::parameter_of(kernel) {
            properties.add(set::SCRATCH_ARGUMENT, kernel.name(), Property::Number(position as u32));
        }
    }
}

pub fn kernel_names(module: &Module, properties: &mut Properties) {
    kernels(module).for_each(|kernel| properties.add(set::KERNEL_NAMES, kernel.name(), Property::FLAG));
}

/// The names by which a run-time compiler's user finds kernels.
pub fn registered_kernels(module: &Module, properties: &mut Properties) {
    for pair in module.rows("sycl_registered_kernels").into_iter().flat_map(Value::items) {
        let texts: Vec<String> = pair.items().into_iter().filter_map(Value::as_string).collect();
        if let [name, symbol] = &texts[..]
            && module.function(symbol).is_some()
            && properties.get(set::REGISTERED_KERNELS, name).is_none()
        {
            properties.add(set::REGISTERED_KERNELS, name, Property::bytes(&**symbol));
        }
    }
}

pub fn assert_users(module: &Module, properties: &mut Properties) {
    let asserting = reaching(module.function("__devicelib_assert_fail"));
    let any_kernel_may = asserting.iter().any(|function| function.attribute(REFERENCED_INDIRECTLY).is_some());
    for kernel in kernels(module).filter(|kernel| any_kernel_may || asserting.contains(kernel)) {
        properties.add(set::ASSERT_USED, kernel.name(), Property::FLAG);
    }
}

/// An imported function is one that the runtime is to find in another image.
pub fn linkage(
    module: &Module,
    entry_points: &[Value],
    is_imported: impl Fn(&str) -> bool,
    properties: &mut Properties,
) {
    let is_virtual = |function: &Value| function.attribute(super::virtual_functions::SET).is_some();
    for function in entry_points.iter().filter(|entry| !entry.is_kernel() && !is_virtual(entry)) {
        properties.add(set::EXPORTED, function.name(), Property::FLAG);
    }
    for name in module
        .functions()
        .filter(|function| function.is_declaration() && !is_virtual(function))
        .map(Value::name)
    {
        if is_imported(&name) {
            properties.add(set::IMPORTED, name, Property::FLAG);
        }
    }
}

/// The fallback libraries that the runtime must link, which is none unless the user asked for that.
pub fn library_mask(module: &Module, imports_bfloat16: bool) -> u32 {
    const COMPLEX: &[&str] = &[
        "abs", "acos", "acosh", "arg", "asin", "asinh", "atan", "atanh", "cos", "cosh", "exp", "imag", "log",
        "pow", "proj", "real", "sin", "sinh", "sqrt", "tan", "tanh",
    ];
    let bit = |function: Value| {
        let symbol = function.name();
        if is_bfloat16_conversion(&symbol) {
            return (!imports_bfloat16).then_some(9);
        }
        let name = symbol.strip_prefix("__devicelib_")?;
        let has_double = function.pointee()?.to_string().contains("double");
        let is_complex =
            name.strip_prefix('c').is_some_and(|rest| COMPLEX.contains(&rest.trim_end_matches('f')));
        Some(match name {
            "assert_fail" | "assert_read" => 0,
            "memcpy" | "memset" | "memcmp" => 5,
            "__mulsc3" | "__divsc3" => 3,
            "__muldc3" | "__divdc3" => 4,
            _ if is_complex => 4 - u32::from(name.ends_with('f')),
            _ if !name.starts_with("imf_") => 1 + u32::from(has_double),
            _ if has_double => 7,
            _ if name.contains("bf16") || name.contains("bfloat16") => 8,
            _ => 6,
        })
    };
    module
        .functions()
        .filter(|function| function.is_declaration())
        .filter_map(bit)
        .fold(0, |mask, bit| mask | 1 << bit)
}

pub fn device_globals(variables: &[(String, Info)], properties: &mut Properties) {
    for (_, Info { id, size, kind }) in variables {
        match kind {
            Kind::HostPipe => properties.add(set::HOST_PIPES, id, Property::numbers([*size])),
            _ => properties.add(
                set::DEVICE_GLOBALS,
                id,
                Property::numbers([*size, (*kind == Kind::ImageScope).into()]),
            ),
        }
    }
}

/// What the CUDA and HIP adapters cannot learn from the GPU's own code.
pub fn program_metadata(module: &Module, variables: &[(String, Info)], properties: &mut Properties) {
    let lists = [
        ("reqd_work_group_size", "reqd_work_group_size", true),
        ("max_work_group_size", "max_work_group_size", true),
        (SUB_GROUP_SIZE, "reqd_sub_group_size", false),
        ("work_group_num_dim", "work_group_num_dim", false),
        ("max_linear_work_group_size", "max_linear_work_group_size", false),
    ];
    for function in module.functions() {
        if let Some(abilities) = function.attribute(ranges::ABILITIES).and_then(|text| text.parse().ok()) {
            let key = format!("{}@range_abilities", function.name());
            properties.add(set::PROGRAM_METADATA, key, Property::Number(abilities));
        }
        for (list, key, is_array) in lists {
            let values: Vec<u32> =
                numbers(function, list).unwrap_or_default().into_iter().map(|n| n as u32).collect();
            let Some(&first) = values.first() else { continue };
            let value = if is_array { Property::numbers(values) } else { Property::Number(first) };
            properties.add(set::PROGRAM_METADATA, format!("{}@{key}", function.name()), value);
        }
    }
    for (name, info) in variables.iter().filter(|(_, info)| info.kind != Kind::HostPipe) {
        properties.add(
            set::PROGRAM_METADATA,
            format!("{}@global_id_mapping", info.id),
            Property::bytes(&**name),
        );
    }
}
