//! An image's property sets, in the user's terms.

use std::collections::{BTreeMap, HashMap};
use std::fs;

use serde::Serialize;

use crate::formats::properties::{Properties, Value, set};
use crate::ir::passes::device_globals::symbol_of;
use crate::support::symbols::demangle;
use crate::toolchain::{Home, Toolchain};

/// In place of a number, in a descriptor of padding.
const PADDING: u32 = u32::MAX;

/// A specialization constant's place in the image's buffer.
#[derive(Debug, PartialEq, Eq, Serialize)]
pub struct Constant {
    pub name: String,
    pub offset: u64,
    /// With the padding that follows it.
    pub size: u64,
    /// Its default's bytes, in hexadecimal.
    pub default: String,
    pub members: Vec<Member>,
}

#[derive(Debug, PartialEq, Eq, Serialize)]
pub struct Member {
    pub id: u32,
    /// Within the constant.
    pub offset: u32,
    pub size: u32,
}

/// The runtime puts the constants end to end, each as long as its last descriptor reaches.
pub fn constants(properties: &Properties) -> Vec<Constant> {
    let defaults = match properties.get(set::SPEC_DEFAULTS, "all") {
        Some(Value::Bits { bytes, .. }) => &bytes[..],
        _ => &[],
    };
    let mut end = 0;
    let constant = |(id, value): &(String, Value)| {
        let numbers = value.as_numbers();
        let descriptors: &[[u32; 3]] = numbers.as_chunks().0;
        let size = descriptors.last().map_or(0, |&[_, offset, size]| u64::from(offset) + u64::from(size));
        let offset = end;
        end += size;
        let members = descriptors.iter().filter(|[id, ..]| *id != PADDING);
        Constant {
            name: demangle(symbol_of(id)),
            offset,
            size,
            default: hex::encode(defaults.get(offset as usize..end as usize).unwrap_or_default()),
            members: members.map(|&[id, offset, size]| Member { id, offset, size }).collect(),
        }
    };
    properties.entries(set::SPEC_CONSTANTS).iter().map(constant).collect()
}

/// Aspects' names by number, from the toolchain's header. Without a toolchain there are none.
pub fn aspect_names() -> HashMap<u32, String> {
    let toolchain = Home::locate().and_then(Toolchain::of).ok();
    let list =
        toolchain.and_then(|own| fs::read_to_string(own.root.join("include/sycl/info/aspects.def")).ok());
    let entry = |text: &str| {
        let (name, number) = text.split_once(')')?.0.split_once(',')?;
        Some((number.trim().parse().ok()?, name.trim().to_owned()))
    };
    list.unwrap_or_default().split("__SYCL_ASPECT(").filter_map(entry).collect()
}

pub fn requirements(
    properties: &Properties,
    aspects: &HashMap<u32, String>,
) -> BTreeMap<String, Vec<String>> {
    let aspect = |number: u32| aspects.get(&number).cloned().unwrap_or(number.to_string());
    let requirement = |(key, value): &(String, Value)| {
        let items = match (&**key, value) {
            ("aspects", _) => value.as_numbers().into_iter().map(aspect).collect(),
            // The front end has reversed the sizes, and padded them to three.
            ("reqd_work_group_size_uint64_t", Value::Bits { bytes, .. }) => {
                let dimensions = properties.get(set::REQUIREMENTS, "work_group_num_dim");
                let dimensions = dimensions.and_then(|count| count.as_numbers().pop()).unwrap_or(3);
                let sizes = bytes.as_chunks().0.iter().take(dimensions as usize).rev();
                sizes.map(|&size| u64::from_le_bytes(size).to_string()).collect()
            }
            ("work_group_num_dim" | "compile_target", _) => Vec::new(),
            ("joint_matrix" | "joint_matrix_mad", Value::Bits { bytes, .. }) => {
                String::from_utf8_lossy(bytes).split(';').map(str::to_owned).collect()
            }
            _ => value.as_numbers().iter().map(u32::to_string).collect::<Vec<_>>(),
        };
        (key.trim_end_matches("_uint64_t").to_owned(), items)
    };
    properties
        .entries(set::REQUIREMENTS)
        .iter()
        .map(requirement)
        .filter(|(_, items)| !items.is_empty())
        .collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn constants_lie_end_to_end_whatever_their_descriptors(descriptors in any::<Vec<Vec<u32>>>()) {
            let mut properties = Properties::default();
            descriptors.into_iter().for_each(|numbers| properties.add(set::SPEC_CONSTANTS, "c", Value::numbers(numbers)));
            prop_assert!(constants(&properties).windows(2).all(|pair| pair[0].offset + pair[0].size == pair[1].offset));
        }
    }
}
