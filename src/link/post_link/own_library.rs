//! Our own device library: C++ sources that a link compiles for its target when a kernel needs one.

use std::fs;
use std::path::Path;

use anyhow::{Context as _, Result};

use super::index::{Index, Membership};
use super::process::PostLink;
use super::{libraries, memo, summary};
use crate::cache::{Cache, Key};
use crate::ir::llvm::Context;
use crate::ir::passes::SOURCE_PATH;
use crate::plan::vendor::Correction;

const SOURCES: [(Correction, &str, &str); 3] = [
    (Correction::StringLibrary, "strings", include_str!("../../../toolchains/corrections/strings.cpp")),
    (Correction::MathsLibrary, "maths", include_str!("../../../toolchains/corrections/maths.cpp")),
    (Correction::Printf, "printf", include_str!("../../../toolchains/corrections/printf.cpp")),
];

/// `-fno-builtin` keeps a loop from becoming a call of the function that it defines.
const FLAGS: &[&str] = &[
    "-cc1", "-aux-triple", "x86_64-unknown-linux-gnu", "-fsycl-is-device", "-fdeclare-spirv-builtins",
    "-std=c++17", "-O2", "-w", "-fno-builtin", "-mcode-object-version=none", "-discard-value-names", "-Qn",
    "-emit-llvm-bc",
];

/// Call it before adding the toolchain's libraries, which ours may use.
pub fn add(link: &PostLink, index: &mut Index) -> Result<()> {
    let missing = libraries::missing_names(link, index);
    for (_, name, text) in SOURCES.into_iter().filter(|&(correction, ..)| link.vendor.needs(correction)) {
        // A wrong guess costs only time.
        let may_define = |symbol: &String| {
            let stems = [symbol, symbol.strip_suffix('f').unwrap_or(symbol)];
            text.contains(&format!("{symbol}("))
                || stems.iter().any(|stem| text.contains(&format!("({stem})")))
        };
        if missing.iter().any(may_define) && !link.request.library_link.is_empty() {
            let library = link.folder.join(format!("{name}~.bc"));
            compile(link, text, &library)?;
            index.add(summary::summarise(link, "our device library", &library)?, Membership::Provider);
        }
    }
    Ok(())
}

fn compile(link: &PostLink, text: &str, library: &Path) -> Result<()> {
    let clang = Path::new(&link.request.library_link[0]).with_file_name("clang");
    let describe = |key: &mut Key, cache: &Cache| {
        key.add("its source", text);
        key.add_tool(&clang, &cache.config.pinned);
        Some(())
    };
    let make = || {
        let source = library.with_extension("cpp");
        fs::write(&source, text)?;
        let words =
            FLAGS.iter().copied().chain(["-triple", &link.request.target.triple, "-o"]).map(Into::into);
        link.run_tool(&Vec::from_iter(
            [clang.clone().into()].into_iter().chain(words).chain([library.into(), source.into()]),
        ))?;

        // It must fit any object, and name no temporary file.
        let context = Context::default();
        let module = context.parse(&fs::read(library)?).context("cannot read our device library")?;
        module.functions().for_each(|function| function.remove_attribute(SOURCE_PATH));
        module.set_rows("llvm.module.flags", &[]);
        module.forget_source();
        Ok(fs::write(library, module.bitcode())?)
    };
    memo::remembered(link, "compile of our device library", describe, |()| vec![library.to_owned()], make)
}
