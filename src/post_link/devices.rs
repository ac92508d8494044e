//! What Intel's devices support. A build for one device leaves out the images that it cannot run,
//! which its compiler would reject.

use std::sync::LazyLock;

use serde::Deserialize;

use crate::llvm::Module;
use crate::passes::requirements::{self, SUB_GROUP_SIZE};

#[derive(Deserialize)]
struct Family {
    devices: Vec<String>,
    aspects: Vec<String>,
    sub_group_sizes: Vec<u64>,
}

static FAMILIES: LazyLock<Vec<Family>> = LazyLock::new(|| {
    serde_json::from_str(include_str!("../../toolchains/devices.json")).expect("the table is valid")
});

/// A device that the table lacks is given everything.
pub fn can_run(device: &str, image: &Module) -> bool {
    let Some(family) = FAMILIES.iter().find(|family| family.devices.iter().any(|name| name == device)) else {
        return true;
    };
    let kernels = image.functions().filter(|function| function.is_kernel());
    let mut sizes = kernels.filter_map(|kernel| requirements::numbers(kernel, SUB_GROUP_SIZE)).flatten();
    // Intel's named sizes, `automatic` and `primary`, are negative or not numbers at all.
    sizes.all(|size| size as i32 <= 0 || family.sub_group_sizes.contains(&size))
        && requirements::aspect_names(image).iter().all(|aspect| family.aspects.contains(aspect))
}
