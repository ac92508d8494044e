//! Cuts a unit's module into images, and finishes each.

use std::collections::HashSet;
use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};

use super::groups::Group;
use super::protocol::Image;
use super::{PostLink, devices};
use crate::formats::properties::{Properties, Value as Property, set};
use crate::llvm::{Module, Value};
use crate::passes::spec_constants::{self, Mode};
use crate::passes::{cleanup, device_globals, properties, requirements, virtual_functions};

fn roots(groups: &[Group]) -> HashSet<&str> {
    groups
        .iter()
        .flat_map(|group| group.entry_points.iter().chain(&group.also_keeps))
        .map(String::as_str)
        .collect()
}

impl PostLink {
    /// Halves the groups at each step. A copy of the whole module for each would be quadratic.
    pub(super) fn split(&self, mut module: Module, groups: &[Group], images: &mut Vec<Image>) -> Result<()> {
        let roots = roots(groups);
        if groups.len() == 1 && self.request.links_at_run_time() {
            virtual_functions::keep_only(&mut module, &roots);
        }
        cleanup::retain(&mut module, &roots);
        if let [group] = groups {
            return self.finish(module, group, images);
        }
        let (first, second) = groups.split_at(groups.len() / 2);
        self.split(module.clone(), first, images)?;
        self.split(module, second, images)
    }

    fn finish(&self, module: Module, group: &Group, images: &mut Vec<Image>) -> Result<()> {
        let options = &self.request.options;
        if group.needs_stock {
            device_globals::finish(&module, false);
            return self.stock_for_module(&module, images);
        }
        if options.device.as_ref().is_some_and(|device| !devices::can_run(device, &module)) {
            return Ok(());
        }
        let defaults =
            (options.default_value_images && spec_constants::has_any(&module)).then(|| module.clone());
        let mode = if options.native_constants { Mode::Native } else { Mode::Emulated };
        self.write(module, group, mode, images)?;
        defaults.map_or(Ok(()), |module| self.write(module, group, Mode::Defaults, images))
    }

    fn write(&self, mut module: Module, group: &Group, mode: Mode, images: &mut Vec<Image>) -> Result<()> {
        let mut properties = Properties::default();
        if spec_constants::has_any(&module) {
            spec_constants::lower(&module, mode, &mut properties)?;
            cleanup::retain(&mut module, &roots(std::slice::from_ref(group)));
        }
        self.describe(&module, group, &mut properties);
        debug_assert!(module.verify().is_ok(), "{:?}", module.verify());
        self.add_image(
            &self.request.libllvm.bitcode(&module)?,
            group.entry_points.clone(),
            properties,
            images,
        )
    }

    fn describe(&self, module: &Module, group: &Group, described: &mut Properties) {
        let (options, is_spir) = (&self.request.options, self.request.target.is_spir());
        let entry_points: Vec<Value> =
            group.entry_points.iter().filter_map(|name| module.function(name)).collect();
        let variables = device_globals::finish(module, !is_spir);

        // Before DPC++ 2025.3 the runtime finds its bfloat16 library by the mask, and not as an image.
        let imports_bfloat16 = options.runtime_libraries.is_some();
        let mask = if is_spir { properties::library_mask(module, imports_bfloat16) } else { 0 };
        described.add(set::LIBRARY_MASK, "DeviceLibReqMask", Property::Number(mask));
        requirements::describe(module, &entry_points, described);
        if let Some(device) = &options.device {
            described.add(set::REQUIREMENTS, "compile_target", Property::bytes(&**device));
        }
        properties::scratch_arguments(module, described);
        properties::registered_kernels(module, described);
        properties::device_globals(&variables, described);
        if is_spir {
            properties::assert_users(module, described);
            let is_imported = |name: &str| {
                self.imports.contains(name) || imports_bfloat16 && properties::is_bfloat16_conversion(name)
            };
            properties::linkage(module, &entry_points, is_imported, described);
        }
        if self.request.links_at_run_time() {
            virtual_functions::describe(module, described);
        }
        if options.omitted_arguments {
            properties::omitted_arguments(module, described);
        }
        if options.program_metadata {
            properties::program_metadata(module, &variables, described);
        }
        if options.kernel_names {
            properties::kernel_names(module, described);
        }
    }

    pub(super) fn image_path(&self, name: &str) -> PathBuf {
        self.folder.join(format!("{name}.bc"))
    }

    /// An image is named by its content, so that its name cannot depend on the other images.
    pub(super) fn add_image(
        &self,
        bitcode: &[u8],
        entry_points: Vec<String>,
        properties: Properties,
        images: &mut Vec<Image>,
    ) -> Result<()> {
        let digest =
            blake3::Hasher::new().update(bitcode).update(properties.to_string().as_bytes()).finalize();
        let name = format!("image~{}", &digest.to_hex()[..16]);
        let path = self.image_path(&name);
        fs::write(&path, bitcode).with_context(|| format!("cannot write '{}'", path.display()))?;
        images.push(Image { name, entry_points, properties });
        Ok(())
    }
}
