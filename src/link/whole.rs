//! A whole link: choose the objects, link each target, check the targets against each other, then link
//! the host's code.

use std::collections::HashSet;
use std::io::Cursor;
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result};

use super::checks::coverage::{self, Compiled};
use super::checks::{consistency, output};
use super::devices::Devices;
use super::inputs::files::Inputs;
use super::inputs::host_line::HostLine;
use super::inputs::scan::Scan;
use super::inputs::trace_linker::Selection;
use super::post_link::protocol::Kernel;
use crate::compile::Compilation;
use crate::context::{Build, Driver};
use crate::exec::Executor;
use crate::formats::depfile::Depfile;
use crate::formats::images;
use crate::plan::args::Invocation;
use crate::plan::graph::Side;
use crate::plan::jobs::host_link::Word;
use crate::plan::stock::LinkRecipe;
use crate::plan::target::Target;
use crate::plan::vendor::{Correction, Vendor};
use crate::support::diag::Diagnostic;
use crate::support::warnings::Warning;
use crate::support::{sys, words};

pub struct Link {
    recipe: LinkRecipe,
    line: HostLine,
    output: PathBuf,
    /// Portable SPIR-V is linked because objects have it, and not because it was asked for.
    implied_spir64: bool,
}

/// As stock does, a link for other targets keeps the objects' portable SPIR-V too.
pub fn implies_spir64(invocation: &Invocation, inputs: &mut Inputs) -> Result<bool> {
    let Some(names) = invocation.target_names() else { return Ok(false) };
    if invocation.has("-fno-sycl-link-spirv")
        || names.iter().filter_map(|name| Target::from_name(name)).any(|target| target.is_portable())
    {
        return Ok(false);
    }
    let scan = Scan::of_invocation(invocation, inputs)?;
    Ok(scan.objects().flat_map(|object| &object.modules).any(|module| module.target == Target::spir64()))
}

impl Link {
    /// Reads the inputs and looks for the tools, before any time goes into compiling.
    pub fn prepare(
        driver: &Driver,
        mut recipe: LinkRecipe,
        inputs: Inputs,
        implied_spir64: bool,
    ) -> Result<Self> {
        let line = HostLine::new(&recipe, inputs)?;
        if !driver.invocation.is_dry_run() {
            for device in &recipe.devices {
                let tools = device.back_end.iter().map(|tool| &tool.program).chain([&device.wrapper.program]);
                tools.into_iter().try_for_each(|tool| driver.toolchain.require(tool, &device.target))?;
            }
        }
        for device in &mut recipe.devices {
            device.make_paths_absolute(&env::current_dir()?);
            if device.vendor.needs(Correction::PrivateAddresses) {
                let args = [vec!["hide-addresses".into()], driver.toolchain.libllvm()?.arguments()].concat();
                device.edit_optimised_code(&driver.ourselves, args);
            }
        }
        let output = match driver.invocation.has("-fsycl-link") {
            true => driver.invocation.linked_output().to_owned(),
            false => recipe.output().context("the linker's line has no output")?,
        };
        Ok(Self { recipe, line, output, implied_spir64 })
    }

    /// The device link needs only the device compiles, so it runs beside the host's.
    pub fn run(
        mut self,
        build: &Build,
        executor: &mut Executor,
        compilation: &mut Compilation,
    ) -> Result<()> {
        let Driver { invocation, reporter, .. } = build.driver;
        let (mut line, selection) = self.line.select(build, executor, &compilation.sources)?;
        // The compiles' own messages come first.
        let mut report = |executor: &mut Executor, found: Vec<Diagnostic>| {
            if !found.is_empty() {
                compilation.finish(build, executor)?;
            }
            anyhow::Ok(reporter.report(&found)?)
        };
        let objects = compiled_for(&selection);
        let requested = self.recipe.devices.iter().map(|device| device.target.clone());
        let requested =
            Vec::from_iter(requested.filter(|target| !self.implied_spir64 || *target != Target::spir64()));
        report(executor, coverage::of_objects(&objects, &requested, invocation.target_names().is_some()))?;

        let devices = Devices::new(build, &self.recipe.devices, &selection);
        let mut kernels: Vec<Kernel> = Vec::new();
        let images = if invocation.is_dry_run() {
            devices.show(executor)?
        } else {
            let reports = devices.link(executor)?;
            let named =
                Vec::from_iter(reports.iter().map(|(&at, report)| (&self.recipe.devices[at].target, report)));
            report(executor, reports.values().flat_map(|report| report.diagnostics.clone()).collect())?;
            let asked_for =
                Vec::from_iter(named.iter().filter(|(target, _)| requested.contains(target)).copied());
            report(
                executor,
                [
                    coverage::of_kernels(&objects, &asked_for),
                    coverage::of_images(&named),
                    consistency::check(&named),
                ]
                .concat(),
            )?;
            kernels.extend(reports.values().flat_map(|report| report.kernels.clone()));
            reports.into_iter().map(|(at, report)| (at, report.images)).collect()
        };
        let product = devices.wrap(executor, &images, invocation.has("-fsycl-link"))?;
        line.add_beside_wrappers(devices.reach_image_scope(executor, &images)?);

        compilation.finish(build, executor)?;
        if !invocation.has("-fsycl-link") {
            for (position, (_, seed)) in
                selection.taken.iter().flat_map(|object| &object.wrappers).enumerate()
            {
                line.words
                    .push(Word::Extracted(Side::Host.file(format!("wrapper~{position}.o")), seed.clone()));
            }
            let runtime =
                ["libimf.so", "libur_loader.so.0"].map(|name| build.driver.toolchain.libraries().join(name));
            if invocation.has("-shared") && runtime.iter().all(|library| library.exists()) {
                line.load_libm_before(runtime);
            }
            // Another DPC++ on `LD_LIBRARY_PATH` would lack our adapter, and the GPU would vanish.
            if invocation.has_run_path() && needs_our_adapter(&requested, &selection) {
                line.put_run_path_first();
            }
            executor.add(line.link(&product, &self.output))?;
        }
        executor.finish(|_| true)?;
        if invocation.is_dry_run() {
            return Ok(());
        }
        if let Some(folder) =
            invocation.last("-fsycl-dump-device-code=").or(invocation.last("-save-offload-code="))
        {
            devices.dump(&images, Path::new(folder), &self.output)?;
        }
        if invocation.has("-fsycl-link") {
            return build
                .workspace
                .publish(fs::File::open(build.workspace.path_of(&product[0]))?, &self.output);
        }
        self.check_output(build, &requested, &objects, &kernels)?;
        self.tidy_depfile(build)
    }

    /// `kernels` are those that the device link saw.
    fn check_output(
        &self,
        build: &Build,
        requested: &[Target],
        objects: &[Compiled],
        kernels: &[Kernel],
    ) -> Result<()> {
        let known = HashSet::from_iter(kernels.iter().map(|kernel| &*kernel.name));
        let gave_none = |name: &String| kernels.iter().all(|kernel| kernel.object != *name);
        output::check(build.driver, &self.output, |bytes| {
            let is_requested = |target: &Target| requested.iter().any(|wanted| target.serves(wanted));
            let explain = |names| {
                let message = format!(
                    "the linker took an object with kernel {names}, but the device link did not find that object"
                );
                let cure = match objects.iter().find(|object| object.has_kernels && gave_none(&object.name)) {
                    Some(object) => format!("'{}' may be damaged; compile it again", object.name),
                    None => "name the object or its archive on the command line".into(),
                };
                Diagnostic::warning(Warning::MissingKernel, message).note(cure)
            };
            Ok(Vec::from_iter(output::kernels_without_images(bytes, is_requested, &known)?.map(explain)))
        })
    }

    /// A build tool would relink for ever if the linker's own depfile listed our temporary files.
    fn tidy_depfile(&self, build: &Build) -> Result<()> {
        let line = self.recipe.texts();
        let named =
            words::joined_value(&line, "--dependency-file=").or(words::value_of(&line, "--dependency-file"));
        let Some(path) = named.map(Path::new).filter(|path| path.is_file()) else { return Ok(()) };
        let mut depfile = Depfile::parse(&fs::read(path)?)?;
        depfile.files.retain(|file| !file.starts_with(build.workspace.path()));
        build.workspace.publish(Cursor::new(depfile.write(true)), path)
    }
}

fn needs_our_adapter(requested: &[Target], selection: &Selection) -> bool {
    let linked = selection.shared_libraries.iter().flat_map(|path| images::read(&sys::map(path)?)).flatten();
    let mut vendors = requested
        .iter()
        .filter_map(Target::vendor)
        .chain(linked.filter_map(|image| Vendor::of(&image.target)));
    vendors.any(|vendor| vendor.traits().runtime.our_adapter.is_some())
}

fn compiled_for(selection: &Selection) -> Vec<Compiled> {
    let compiled = selection.taken.iter().map(|object| Compiled {
        name: object.name.clone(),
        targets: (object.modules.iter().map(|module| &module.target))
            .chain(object.wrappers.iter().map(|(target, _)| target))
            .cloned()
            .collect(),
        has_kernels: object.has_kernels(),
    });
    compiled.collect()
}
