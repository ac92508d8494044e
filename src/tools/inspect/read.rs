//! Finds the device code in a file: finished images, and the bitcode that awaits a link.

use std::borrow::Cow;
use std::fs;
use std::path::Path;

use anyhow::{Context as _, Result, bail, ensure};

use crate::formats::images::{self, Image};
use crate::formats::properties::{Properties, Value, set};
use crate::ir::llvm::Context;
use crate::ir::passes::spec_constants::{self, Mode};
use crate::ir::passes::{requirements, scratch};
use crate::link::inputs::files::{Code, Input, Inputs, Module, Object};
use crate::plan::graph::Seed;
use crate::support::sys;
use crate::toolchain::{Home, Toolchain};

pub struct Found {
    /// The file, or the archive's member.
    pub origin: String,
    pub targets: Vec<String>,
    pub image: Image,
}

pub fn read(path: &Path) -> Result<Vec<Found>> {
    let name = path.display().to_string();
    let file = fs::metadata(path).with_context(|| format!("cannot read '{name}'"))?;
    ensure!(file.is_file(), "'{name}' is not a file");
    let mut found = Vec::new();
    match &*Inputs::default().read(path)? {
        Input::SharedLibrary { .. } => found = finished(&name, &sys::map(path)?)?,
        Input::Script(_) | Input::Opaque | Input::Absent => {
            bail!("'{name}' is not an object, an archive, a shared library or a program")
        }
        input => input.objects().iter().try_for_each(|object| read_object(object, &mut found))?,
    }
    Ok(found)
}

fn read_object(object: &Object, found: &mut Vec<Found>) -> Result<()> {
    let name = &object.name;
    if let Some(flag) = object.stock_format {
        bail!("'{name}' was compiled with {flag}, whose device code only the stock driver reads");
    }
    let wrappers = object.wrappers.iter().map(|(_, wrapper)| wrapper);
    for linked in wrappers.chain(object.has_images.then_some(&object.host)) {
        found.extend(finished(name, &bytes(linked)?)?);
    }
    for module in &object.modules {
        let image =
            unlinked(name, module).with_context(|| format!("cannot read the device code in '{name}'"))?;
        found.push(Found { origin: name.clone(), targets: vec![module.target.to_string()], image });
    }
    Ok(())
}

fn bytes(seed: &Seed) -> Result<Cow<'_, [u8]>> {
    Ok(match seed {
        Seed::Bytes(bytes) => bytes.into(),
        Seed::Slice(path, range) => {
            sys::map(path)?.get(range.clone()).context("the file has changed")?.to_vec().into()
        }
    })
}

fn finished(name: &str, bytes: &[u8]) -> Result<Vec<Found>> {
    let images = images::read(bytes).with_context(|| format!("cannot read '{name}'"))?;
    Ok(images
        .into_iter()
        .map(|image| Found { origin: name.into(), targets: image.targets(), image })
        .collect())
}

/// The module as one image, with the properties that our post-link would give it.
fn unlinked(name: &str, Module { target, code, .. }: &Module) -> Result<Image> {
    let Code::Stored(seed) = code else { unreachable!("nothing is compiled here") };
    let code = bytes(seed)?.into_owned();
    Toolchain::of(Home::locate()?)?.libllvm()?.load()?;
    sys::watch_for_crashes();
    let _guard =
        sys::if_we_crash_say(format!("sycl-offload: error: the device code in '{name}' is damaged\n"));
    let context = Context::default();
    let module = context.parse(&code)?;
    module.verify()?;

    let mut properties = Properties::default();
    let mode = if target.is_portable() { Mode::Native } else { Mode::Emulated };
    spec_constants::lower(&module, mode, &[], &mut properties)?;
    scratch::apply(&module);
    let kernels: Vec<_> = module.functions().filter(|function| function.is_kernel()).collect();
    requirements::describe(&module, &kernels, &mut properties);
    for kernel in &kernels {
        if let Some(position) = scratch::parameter_of(*kernel) {
            properties.add(set::SCRATCH_ARGUMENT, kernel.name(), Value::Number(position as u32));
        }
    }
    let entry_points = kernels.iter().map(|kernel| kernel.name()).collect();
    Ok(Image { target: target.runtime_name().into(), code, entry_points, properties })
}
