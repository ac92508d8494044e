//! The link: choose the objects, link each target, check the targets against each other, then link
//! the host's code.

mod check_consistency;
mod check_coverage;
mod check_output;
mod host_line;
mod joint_images;
mod scan_inputs;
mod trace_linker;
pub mod without_sycl;

use std::collections::BTreeMap;
use std::fs;
use std::io::Cursor;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::args::Invocation;
use crate::build::Build;
use crate::compile::Compilation;
use crate::diag::{Diagnostic, Warning, to_stderr};
use crate::driver::Driver;
use crate::exec::Executor;
use crate::formats::depfile::Depfile;
use crate::formats::properties::set;
use crate::formats::{fat_object, images};
use crate::graph::{File, JobId, Side};
use crate::inputs::Inputs;
use crate::plan::device_link::{self, Settings};
use crate::plan::host_link::{self, Word};
use crate::post_link::protocol::{Image, REPORT_FILE, Report, SharedLibrary};
use crate::stock::{DeviceRecipe, LinkRecipe};
use crate::target::Target;
use crate::words;
use crate::{files, sys};

use check_coverage::Compiled;
use host_line::HostLine;
use scan_inputs::Scan;
use trace_linker::Selection;

/// Something for each target that has code, by its position in the list of targets.
type ByTarget<T> = BTreeMap<usize, T>;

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
        || names.iter().any(|name| name.split('-').next() == Some("spir64"))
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
        recipe: LinkRecipe,
        inputs: Inputs,
        implied_spir64: bool,
    ) -> Result<Self> {
        let line = HostLine::new(&recipe, inputs)?;
        for device in recipe.devices.iter().filter(|_| !driver.invocation.is_dry_run()) {
            let tools = device.back_end.iter().map(|tool| &tool.program).chain([&device.wrapper.program]);
            tools.into_iter().try_for_each(|tool| driver.toolchain.require(tool, &device.target))?;
        }
        let output = match driver.invocation.has("-fsycl-link") {
            true => driver.invocation.output().unwrap_or(Path::new("a.o")).to_owned(),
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
        report(
            executor,
            check_coverage::of_objects(&objects, &requested, invocation.target_names().is_some()),
        )?;

        let post_links = self.start_post_links(build, executor, &selection)?;
        let mut kernels = Vec::new();
        let images = if invocation.is_dry_run() {
            self.show_back_ends(executor, post_links)?
        } else {
            let reports = self.start_back_ends(build, executor, post_links)?;
            let named =
                Vec::from_iter(reports.iter().map(|(&at, report)| (&self.recipe.devices[at].target, report)));
            report(executor, reports.values().flat_map(|report| report.diagnostics.clone()).collect())?;
            let asked_for =
                Vec::from_iter(named.iter().filter(|(target, _)| requested.contains(target)).copied());
            report(
                executor,
                [check_coverage::of_kernels(&objects, &asked_for), check_consistency::check(&named)].concat(),
            )?;
            kernels.extend(
                reports.values().flat_map(|report| &report.kernels).map(|kernel| kernel.name.clone()),
            );
            reports.into_iter().map(|(at, report)| (at, report.images)).collect()
        };
        let product = self.start_wrappers(executor, &images, invocation.has("-fsycl-link"))?;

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
            executor.add(line.link(&product, build.driver.run_path().as_deref(), &self.output))?;
        }
        executor.finish(|_| true)?;
        match invocation.has("-fsycl-link") {
            _ if invocation.is_dry_run() => Ok(()),
            true => {
                build.workspace.publish(fs::File::open(build.workspace.path_of(&product[0]))?, &self.output)
            }
            false => self.check_output(build, &requested, &kernels).and_then(|()| self.tidy_depfile(build)),
        }
    }

    /// `kernels` are those that the device link saw.
    fn check_output(&self, build: &Build, requested: &[Target], kernels: &[String]) -> Result<()> {
        let known = kernels.iter().map(String::as_str).collect();
        let Some(names) =
            check_output::kernels_without_images(&self.output, |target| requested.contains(target), known)
        else {
            return Ok(());
        };
        let message = format!(
            "the linker took an object with kernel {names}, but the device link did not find that object"
        );
        let found = Diagnostic::warning(Warning::MissingKernel, message)
            .note("name the object or its archive on the command line");
        Ok(build.driver.reporter.report(&[found]).inspect_err(|_| files::discard(&self.output))?)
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

    fn start_post_links(
        &self,
        build: &Build,
        executor: &mut Executor,
        selection: &Selection,
    ) -> Result<ByTarget<JobId>> {
        let (driver, mut jobs) = (build.driver, ByTarget::new());
        for (position, device) in self.recipe.devices.iter().enumerate() {
            let inputs = selection.inputs_for(&device.target);
            if inputs.iter().all(|input| input.spare) {
                continue;
            }
            let settings = Settings {
                ourselves: &driver.ourselves,
                libllvm: &driver.toolchain.libllvm()?,
                builds_shared_library: driver.invocation.has("-shared")
                    || driver.invocation.has("-fsycl-link"),
                cache: build.settings.cache.as_ref(),
                verbose: driver.invocation.is_verbose(),
            };
            let libraries =
                selection.shared_libraries.iter().map(|path| shared_library(path, &device.target));
            let job = device_link::post_link(device, inputs, libraries.collect::<Result<_>>()?, settings);
            jobs.insert(position, executor.add(job)?);
        }
        Ok(jobs)
    }

    /// Each target's back end starts as soon as its own post-link has reported.
    fn start_back_ends(
        &self,
        build: &Build,
        executor: &mut Executor,
        mut waiting: ByTarget<JobId>,
    ) -> Result<ByTarget<Report>> {
        let mut reports = ByTarget::new();
        while !waiting.is_empty() {
            let job = executor.wait_for_any(waiting.values().copied())?;
            let (&position, _) = waiting.iter().find(|(_, id)| **id == job).expect("it was waited for");
            waiting.remove(&position);
            let device = &self.recipe.devices[position];
            let report: Report =
                serde_json::from_slice(&build.workspace.read(&device.side().file(REPORT_FILE))?)?;
            report.images.iter().try_for_each(|image| add_back_end(executor, job, device, image))?;
            reports.insert(position, report);
        }
        Ok(reports)
    }

    /// A dry run cannot know the images, so one name stands for each of them.
    fn show_back_ends(
        &self,
        executor: &mut Executor,
        post_links: ByTarget<JobId>,
    ) -> Result<ByTarget<Vec<Image>>> {
        let each = Image { name: "image~N".into(), ..Image::default() };
        let show = |(position, job): (usize, JobId)| {
            let device = &self.recipe.devices[position];
            // The post-link would run this itself.
            to_stderr([b" ", &words::join(&device.library_link.words(), b" ")[..], b"\n"].concat());
            add_back_end(executor, job, device, &each).map(|()| (position, vec![each.clone()]))
        };
        post_links.into_iter().map(show).collect()
    }

    /// Gives the host objects that hold the images: exactly one, if `as_one`.
    fn start_wrappers(
        &self,
        executor: &mut Executor,
        images: &ByTarget<Vec<Image>>,
        as_one: bool,
    ) -> Result<Vec<File>> {
        let mut add = |(job, file)| executor.add(job).map(|_| file);
        let devices = &self.recipe.devices;
        let with_images = images.iter().map(|(&position, images)| (&devices[position], &images[..]));
        let with_images = with_images.filter(|(_, images)| !images.is_empty());
        let is_joined = |(device, _): &(&DeviceRecipe, &[Image])| {
            device.vendor.traits().joins_architectures
                && with_images.clone().filter(|(other, _)| other.vendor == device.vendor).count() > 1
        };
        let (joint, separate): (Vec<_>, Vec<_>) = with_images.clone().partition(is_joined);
        let mut wrapped: Vec<(&DeviceRecipe, File)> = Vec::new();
        for (device, images) in separate {
            wrapped.push((device, add(device_link::wrapper(device, images))?));
        }
        let groups = joint_images::group(joint);
        if let Some(&(device, _)) = groups.last().map(|group| &group[0]) {
            let images = groups.iter().map(|group| Ok((group[0].1, add(device_link::joint_fatbin(group))?)));
            let images = images.collect::<Result<_>>()?;
            wrapped.push((device, add(device_link::wrapper_on(Side::Host, device, images))?));
        }
        // The runtime favours the first target, so the user's order stays.
        let position = |device: &DeviceRecipe| {
            devices.iter().position(|other| other.target.triple == device.target.triple)
        };
        wrapped.sort_by_key(|&(device, _)| position(device));
        if as_one {
            let modules: Vec<File> = wrapped.into_iter().map(|(_, module)| module).collect();
            wrapped = vec![(
                &devices[0],
                add(host_link::join_wrappers(&devices[0].library_link.program, &modules))?,
            )];
        }
        wrapped.iter().map(|(device, module)| add(device_link::wrapper_object(device, module))).collect()
    }
}

fn add_back_end(
    executor: &mut Executor,
    post_link: JobId,
    device: &DeviceRecipe,
    image: &Image,
) -> Result<()> {
    executor.graph.add_output(post_link, format!("{}.bc", image.name));
    executor.add_all(device_link::back_end(device, image))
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

fn shared_library(path: &Path, target: &Target) -> Result<SharedLibrary> {
    let name = path.display().to_string();
    let read = || {
        let bytes = sys::map(path)?;
        let own = images::read(&bytes)?
            .into_iter()
            .filter(|image| target.triple.split('-').next() == Some(&image.target));
        let exports =
            own.flat_map(|image| image.properties.entries(set::EXPORTED).to_vec()).map(|(name, _)| name);
        let defines = fat_object::device_symbols(&bytes)?.into_iter().filter(|(own, _)| own == target);
        anyhow::Ok((exports.collect(), defines.map(|(_, symbol)| symbol).collect()))
    };
    let (exports, defines) = read().with_context(|| format!("cannot read '{name}'"))?;
    Ok(SharedLibrary { name, exports, defines })
}
