//! The IR passes, in the order in which code meets them. `docs/post-link.md` gives their reasons.

use std::collections::HashSet;

use anyhow::Result;

use super::protocol::{Request, Terms};
use crate::formats::properties::{Properties, Value as Property, set};
use crate::ir::llvm::{Module, Value};
use crate::ir::passes::spec_constants::{self, Mode};
use crate::ir::passes::{
    arguments, cleanup, device_globals, intrinsics, joint_matrix, kernel_names, printf, properties, ranges,
    reductions, requirements, scratch, tuning, virtual_functions, vtables,
};
use crate::plan::vendor::{Correction, Tuning, Vendor};

/// For each object, every time that it is loaded, so that all views of it agree.
pub fn after_loading(module: &mut Module, vendor: Vendor) {
    cleanup::drop_used_lists(module);
    intrinsics::define_lacking(module, vendor);
    if vendor.needs(Correction::Printf) {
        printf::redirect(module);
    }
}

/// The same for what changes the functions' bodies, which a lazily loaded module has only once it is linked.
pub fn with_bodies(module: &Module, vendor: Vendor) {
    if vendor.needs(Correction::FloatRemainder) {
        intrinsics::call_fmod(module);
    }
}

/// For an object's kernels together with all that they reach.
pub fn after_gathering(module: &mut Module, vendor: Vendor) {
    module.functions().for_each(|function| function.remove_attribute(kernel_names::FUNCTION_OBJECT));
    vtables::define_missing(module);
    scratch::apply(module);
    if vendor.needs(Correction::WrappedMatrices) {
        joint_matrix::unwrap_matrices(module);
    }
    if vendor.needs(Correction::ScratchBarriers) {
        scratch::add_barriers(module);
    }
    if vendor.needs(Correction::Ranges) {
        ranges::apply(module);
    }
    if vendor.needs(Correction::ReductionRegisters) {
        reductions::limit_registers(module);
    }
}

/// For each part of a module that is being split. `is_image` is whether it will be split no further.
pub fn after_splitting(module: &mut Module, request: &Request, roots: &HashSet<&str>, is_image: bool) {
    if is_image && request.links_at_run_time() {
        virtual_functions::keep_only(module, roots);
    }
    cleanup::retain(module, roots);
}

/// For each image that several architectures share.
pub fn keep_terms(module: &Module, terms: &Terms) {
    for (name, omitted) in &terms.kernels {
        if let Some(kernel) = module.function(name) {
            arguments::restore(module, kernel, omitted);
        }
    }
}

/// For each image. Gives the properties of its constants.
pub fn lower_constants(
    module: &mut Module,
    mode: Mode,
    terms: &Terms,
    roots: &HashSet<&str>,
) -> Result<Properties> {
    let mut properties = Properties::default();
    if spec_constants::has_any(module) || !terms.constants.is_empty() {
        spec_constants::lower(module, mode, &terms.constants, &mut properties)?;
        cleanup::retain(module, roots);
    }
    Ok(properties)
}

/// For each shared image, once nothing more is removed from it.
pub fn add_stand_ins(module: &Module, terms: &Terms) {
    for (id, stand_in) in &terms.globals {
        if let Some(stand_in) = stand_in {
            device_globals::provide(module, id, stand_in);
        }
    }
}

/// For each image. `imports` are the functions that the runtime is to find in other images.
pub fn describe(
    module: &Module,
    request: &Request,
    entry_points: &[String],
    imports: &HashSet<String>,
    described: &mut Properties,
) {
    let (options, is_spir) = (&request.options, request.target.takes_spirv());
    let entry_points: Vec<Value> = entry_points.iter().filter_map(|name| module.function(name)).collect();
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
            imports.contains(name) || imports_bfloat16 && properties::is_bfloat16_conversion(name)
        };
        properties::linkage(module, &entry_points, is_imported, described);
    }
    if request.links_at_run_time() {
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

/// Last, for each image, in the vendor's order.
pub fn tune(module: &mut Module, tunings: &[Tuning]) {
    for chosen in tunings {
        match chosen {
            Tuning::Captures => tuning::captures::apply(module),
            Tuning::AddressSpaces => tuning::address_spaces::apply(module),
            Tuning::ReadOnlyLoads => tuning::read_only::apply(module),
            Tuning::Unrolling => tuning::unrolling::apply(module),
            Tuning::Copies => tuning::copies::apply(module),
            Tuning::Bfloat16 => tuning::bfloat16::apply(module),
            Tuning::Divisions => tuning::divisions::apply(module),
            Tuning::Lanes => tuning::lanes::apply(module),
            Tuning::Alignment => tuning::alignment::apply(module),
            Tuning::Headers | Tuning::ScalarLoops => {}
        }
    }
}
