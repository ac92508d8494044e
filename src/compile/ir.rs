//! The two steps on a device compile's bitcode. Each runs as this program, in a child with libLLVM.

use std::fs;
use std::path::Path;

use anyhow::{Context as _, Result};
use serde::{Deserialize, Serialize};

use crate::llvm::{Context, LibLlvm, Module, Value};
use crate::passes::{SOURCE_PATH, scratch};

/// Inline assembly's offset in all that the compile read, which a precompiled header changes. Only
/// that same process could have made a message of it.
const LOCATION: &str = "srcloc";

/// What a device compile's bitcode still needs.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Findings {
    /// The front end must run again, and keep every argument.
    pub scratch_kernel_lost_argument: bool,
    pub has_locations: bool,
}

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
pub fn check(libllvm: &LibLlvm, bitcode: &Path) -> Result<()> {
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
pub fn normalise(libllvm: &LibLlvm, bitcode: &Path, output: &Path, source: Option<&Path>) -> Result<()> {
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
