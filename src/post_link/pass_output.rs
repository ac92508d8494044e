//! The two jobs on one device pass's bitcode, which run before it is bundled.

use std::fs;
use std::path::Path;

use anyhow::{Context as _, Result};

use super::SOURCE_PATH;
use super::protocol::{Findings, Library};
use crate::llvm::{Context, Module, Value};
use crate::passes::scratch;

/// Inline assembly's offset in all that the pass read, which a precompiled header changes. Only
/// that same process could have made a message of it.
const LOCATION: &str = "srcloc";

fn located<'c>(module: &Module<'c>) -> impl Iterator<Item = Value<'c>> + use<'c> {
    module
        .functions()
        .flat_map(Value::instructions)
        .filter(|instruction| instruction.has_annotation(LOCATION))
}

fn read<'c>(context: &'c Context, bitcode: &Path) -> Result<Module<'c>> {
    context.parse(&fs::read(bitcode)?).context("the front end wrote code that LLVM cannot read")
}

/// Prints its [`Findings`].
pub fn examine(libllvm: &Library, bitcode: &Path) -> Result<()> {
    libllvm.load()?;
    let context = Context::default();
    let module = read(&context, bitcode)?;
    let findings = Findings {
        scratch_kernel_lost_argument: scratch::lost_an_argument(&module),
        has_locations: located(&module).next().is_some(),
    };
    println!("{}", serde_json::to_string(&findings)?);
    Ok(())
}

/// Copies the code without what would differ in another build of the same source.
pub fn normalise(libllvm: &Library, bitcode: &Path, output: &Path, source: Option<&Path>) -> Result<()> {
    libllvm.load()?;
    let context = Context::default();
    let module = read(&context, bitcode)?;
    located(&module).for_each(|instruction| instruction.remove_annotation(LOCATION));
    if let Some(source) = source {
        for function in module.functions().filter(|function| function.attribute(SOURCE_PATH).is_some()) {
            function.set_attribute(SOURCE_PATH, &source.to_string_lossy());
        }
    }
    Ok(fs::write(output, libllvm.bitcode(&module)?)?)
}
