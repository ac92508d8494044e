//! Decides which images of several NVIDIA architectures become one.
//!
//! The runtime knows only that an image is for NVIDIA, and takes the last that has the kernel. Given
//! one fatbin with every architecture's code, CUDA itself picks the best for the GPU.

use std::collections::HashMap;

use crate::plan::device_link::Alike;
use crate::post_link::protocol::Image;
use crate::stock::DeviceRecipe;
use crate::vendor::nvidia;

fn generation(device: &DeviceRecipe) -> (u32, Option<String>) {
    (device.target.arch.as_deref().and_then(nvidia::generation).unwrap_or(0), device.target.arch.clone())
}

/// Where a kernel's images differ, the oldest architecture's comes last, since every GPU runs it.
pub fn group<'a>(mut devices: Vec<(&'a DeviceRecipe, &'a [Image])>) -> Vec<Alike<'a>> {
    devices.sort_by_key(|(device, _)| generation(device));
    let mut groups: Vec<Alike> = Vec::new();
    for (device, images) in devices {
        let mut unmatched = Vec::new();
        let mut positions: HashMap<_, _> =
            (0..groups.len()).map(|at| (&groups[at][0].1.entry_points, at)).collect();
        for image in images {
            match positions
                .remove(&image.entry_points)
                .filter(|&at| groups[at][0].1.properties == image.properties)
            {
                Some(at) => groups[at].push((device, image)),
                None => unmatched.push(vec![(device, image)]),
            }
        }
        groups.splice(0..0, unmatched);
    }
    groups
}
