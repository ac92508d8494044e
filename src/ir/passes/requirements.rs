//! What an entry point or an image needs of a device.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::formats::properties::{self, Properties, set};
use crate::ir::llvm::{Module, Value};

const ATTRIBUTES: [&str; 3] = ["sycl-optlevel", "sycl-grf-size", "sycl-register-alloc-mode"];
const WORK_GROUP_SIZE: &str = "reqd_work_group_size";
const DIMENSIONS: &str = "work_group_num_dim";
pub const SUB_GROUP_SIZE: &str = "intel_reqd_sub_group_size";
/// Each with the name of its property.
const MATRICES: [(&str, &str); 2] =
    [("sycl_joint_matrix", "joint_matrix"), ("sycl_joint_matrix_mad", "joint_matrix_mad")];

pub fn numbers(function: Value, list: &str) -> Option<Vec<u64>> {
    Some(function.metadata(list)?.into_iter().filter_map(Value::bits).collect())
}

fn text(function: Value, list: &str) -> Option<String> {
    function.metadata(list)?.first()?.as_string()
}

/// Each aspect's number, and its name where the front end gave one. Negative ones are internal.
fn aspects(function: Value) -> BTreeMap<i32, Option<String>> {
    let aspect = |item: Value| match item.items()[..] {
        [name, number] => Some((number.bits()? as i32, name.as_string())),
        _ => Some((item.bits()? as i32, None)),
    };
    function.metadata("sycl_used_aspects").unwrap_or_default().into_iter().filter_map(aspect).collect()
}

/// Equal for entry points that may share an image. The front end has already gathered what their
/// callees need.
pub fn key(entry_point: Value) -> String {
    let attributes = ATTRIBUTES.map(|name| entry_point.attribute(name));
    let sizes = [WORK_GROUP_SIZE, DIMENSIONS, SUB_GROUP_SIZE].map(|list| numbers(entry_point, list));
    let matrices = MATRICES.map(|(list, _)| text(entry_point, list));
    format!("{:?} {attributes:?} {sizes:?} {matrices:?}", aspects(entry_point).keys())
}

/// What decides whether a device can run a kernel at all.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Features {
    pub aspects: BTreeSet<String>,
    pub sub_group_size: Option<u64>,
}

impl Features {
    pub fn of(kernel: Value) -> Self {
        let named =
            aspects(kernel).into_iter().filter(|(number, _)| *number >= 0).filter_map(|(_, name)| name);
        // Intel's named sizes, `automatic` and `primary`, are negative or not numbers at all.
        let size = numbers(kernel, SUB_GROUP_SIZE).and_then(|mut sizes| sizes.pop());
        Self { aspects: named.collect(), sub_group_size: size.filter(|&size| size as i32 > 0) }
    }
}

pub fn describe(module: &Module, entry_points: &[Value], properties: &mut Properties) {
    let mut add = |key: &str, value| properties.add(set::REQUIREMENTS, key, value);
    let used = module.functions().flat_map(|function| aspects(function).into_keys());
    let used: BTreeSet<u32> = used.filter_map(|number| number.try_into().ok()).collect();
    add("aspects", properties::Value::numbers(used));

    let fixed = module.functions().filter_map(|function| numbers(function, "sycl_fixed_targets")).flatten();
    let fixed: BTreeSet<u32> = fixed.map(|number| number as u32).collect();
    if !fixed.is_empty() {
        add("fixed_target", properties::Value::numbers(fixed));
    }
    // The runtime holds every kernel of the image to these, so they must be true of all.
    let common = |list: &str| {
        let mut each =
            entry_points.iter().filter(|entry| entry.is_kernel()).map(|kernel| numbers(*kernel, list));
        each.next()?.filter(|first| each.all(|other| other.as_ref() == Some(first)))
    };
    if let Some(sizes) = common(WORK_GROUP_SIZE) {
        let bytes: Vec<u8> = sizes.into_iter().flat_map(u64::to_le_bytes).collect();
        add("reqd_work_group_size_uint64_t", properties::Value::bytes(bytes));
    }
    if let Some(&[dimensions]) = common(DIMENSIONS).as_deref() {
        add(DIMENSIONS, properties::Value::Number(dimensions as u32));
    }
    if let Some(size) = entry_points.iter().find_map(|entry| numbers(*entry, SUB_GROUP_SIZE)?.pop()) {
        add("reqd_sub_group_size", properties::Value::Number(size as u32));
    }
    for (list, key) in MATRICES {
        let shapes: BTreeSet<String> =
            module.functions().filter_map(|function| text(function, list)).collect();
        let shapes: BTreeSet<&str> =
            shapes.iter().flat_map(|list| list.split(';')).filter(|shape| !shape.is_empty()).collect();
        if !shapes.is_empty() {
            add(key, properties::Value::bytes(Vec::from_iter(shapes).join(";")));
        }
    }

    for attribute in ATTRIBUTES {
        if let Some(number) = entry_points.iter().find_map(|entry| entry.attribute(attribute)?.parse().ok()) {
            let key = if attribute == "sycl-optlevel" { "optLevel" } else { attribute };
            properties.add(set::MISC, key, properties::Value::Number(number));
        }
    }
}
