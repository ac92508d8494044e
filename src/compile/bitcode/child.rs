//! What each step does, in its own process.

use std::fs;
use std::path::Path;

use anyhow::{Context as _, Result};

use super::restrictions::{self, LOCATION};
use super::{Changes, Findings, Scope, canonical};
use crate::formats::precompiled_header::Visible;
use crate::ir::binding::Binding;
use crate::ir::llvm::{Context, LibLlvm, Linkage, Module, Value};
use crate::ir::passes::{SOURCE_PATH, kernel_names, scratch};

fn located<'c>(module: &Module<'c>) -> impl Iterator<Item = Value<'c>> + use<'c> {
    module
        .functions()
        .flat_map(Value::instructions)
        .filter(|instruction| instruction.has_annotation(LOCATION))
}

fn read<'c>(context: &'c Context, bitcode: &Path) -> Result<Module<'c>> {
    context.parse(&fs::read(bitcode)?).context("the front end wrote code that LLVM cannot read")
}

fn read_without_locations<'c>(context: &'c Context, bitcode: &Path) -> Result<Module<'c>> {
    let module = read(context, bitcode)?;
    located(&module).for_each(|instruction| instruction.remove_annotation(LOCATION));
    Ok(module)
}

fn aspect_type(row: Value) -> Option<(String, Vec<u64>)> {
    let items = row.items();
    Some((items.first()?.as_string()?, items[1..].iter().filter_map(|aspect| aspect.bits()).collect()))
}

fn is_unused_definition(global: Value) -> bool {
    let linkage = global.linkage();
    (linkage.is_local() || [Linkage::LINK_ONCE, Linkage::LINK_ONCE_ODR].contains(&linkage))
        && global.is_function()
        && global.users().is_empty()
}

/// Prints its [`Findings`].
pub fn check(libllvm: &LibLlvm, bitcode: &Path, visible: Option<&Path>) -> Result<()> {
    libllvm.load()?;
    let visible: Option<Visible> = match visible {
        Some(file) => serde_json::from_slice(&fs::read(file)?)?,
        None => None,
    };
    let context = Context::default();
    let module = read(&context, bitcode)?;
    let findings = Findings {
        scratch_kernel_lost_argument: scratch::lost_an_argument(&module),
        has_locations: located(&module).next().is_some(),
        doubt: visible.and_then(|visible| restrictions::first_doubt(&module, &visible)),
        aspect_types: module
            .rows("sycl_types_that_use_aspects")
            .into_iter()
            .filter_map(aspect_type)
            .collect(),
        has_unused_definition: module.globals().any(is_unused_definition),
        has_private_kernel: module
            .functions()
            .any(|it| it.is_kernel() && kernel_names::is_private(&it.name())),
        function_objects: kernel_names::function_objects(&module),
    };
    println!("{}", serde_json::to_string(&findings)?);
    Ok(())
}

/// Copies the code with its [`Changes`], and without what would differ in another build of the same source.
pub fn normalise(libllvm: &LibLlvm, bitcode: &Path, output: &Path, changes: &Path) -> Result<()> {
    libllvm.load()?;
    let Changes { source, prefix, function_objects } = serde_json::from_slice(&fs::read(changes)?)?;
    let context = Context::default();
    let module = read_without_locations(&context, bitcode)?;
    if let Some(source) = source {
        for function in module.functions().filter(|function| function.attribute(SOURCE_PATH).is_some()) {
            function.set_attribute(SOURCE_PATH, &source);
        }
    }
    kernel_names::apply(&module, prefix.as_deref(), &function_objects);
    Ok(fs::write(output, libllvm.bitcode(&module)?)?)
}

/// Clang gives a call no cleanup if it has already generated the callee and found that it cannot throw.
/// That depends on the order of the functions, so this does the same for every call.
fn drop_dead_cleanups(module: &mut Module) {
    module.functions().for_each(|function| function.remove_attribute("optnone"));
    // LLVM infers nothing about a function that another object might define.
    let is_inline = |function: &Value| Binding::of(*function) == Binding::OneDefinition;
    let inline =
        Vec::from_iter(module.functions().filter(is_inline).map(|function| (function, function.linkage())));
    inline.iter().for_each(|(function, _)| function.set_linkage(Linkage::EXTERNAL));
    module.run_passes("cgscc(function(simplifycfg,dce),function-attrs)");
    inline.into_iter().for_each(|(function, linkage)| function.set_linkage(linkage));
    module.run_passes("globaldce");
}

/// Prints the first difference, if there is one.
pub fn compare(libllvm: &LibLlvm, files: [&Path; 2], scope: Scope) -> Result<()> {
    libllvm.load()?;
    let describe = |file: &Path| -> Result<String> {
        let context = Context::default();
        let mut module = read_without_locations(&context, file)?;
        module.functions().for_each(|function| function.remove_metadata(LOCATION));
        module.strip_debug_information();
        if scope == Scope::Unoptimised {
            drop_dead_cleanups(&mut module);
        }
        Ok(module.to_string())
    };
    let (fast, plain) = (describe(files[0])?, describe(files[1])?);
    if let Some([fast, plain]) = canonical::first_difference([&fast, &plain], scope) {
        print!("its IR has '{fast:.300}' where the plain one has '{plain:.300}'");
    }
    Ok(())
}
