//! The link: choose the objects, link each target, check the targets against each other, then link
//! the host's code.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::io::Cursor;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::coverage::{self, Compiled};
use super::host_line::HostLine;
use super::survey::Survey;
use super::trial::Selection;
use super::{Build, Driver, agreement, architectures, ptx};
use crate::args::Invocation;
use crate::diag::{Diagnostic, to_stderr};
use crate::formats::depfile::Depfile;
use crate::formats::properties::set;
use crate::formats::{fat_object, images, words};
use crate::graph::{File, Graph, Job, JobId, Side};
use crate::inputs::Inputs;
use crate::plan::compile::Source;
use crate::plan::device_link::{self, Settings};
use crate::plan::host_link::{self, Word};
use crate::post_link::protocol::{Image, REPORT_FILE, Report, SharedLibrary};
use crate::stock::{DeviceRecipe, LinkRecipe, Tool};
use crate::sys;
use crate::target::{Family, Target};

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
    let survey = Survey::of_invocation(invocation, inputs)?;
    Ok(survey.objects().flat_map(|object| &object.modules).any(|module| module.target == Target::spir64()))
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
        for device in recipe.devices.iter().filter(|_| !driver.is_dry_run()) {
            let tools = device.back_end.iter().map(|tool| &tool.program).chain([&device.wrapper.program]);
            tools.into_iter().try_for_each(|tool| driver.toolchain.require(tool, &device.target))?;
        }
        let output = match driver.invocation.has("-fsycl-link") {
            true => driver.invocation.output().unwrap_or(Path::new("a.o")).to_owned(),
            false => recipe.output().context("the linker's line has no output")?,
        };
        Ok(Self { recipe, line, output, implied_spir64 })
    }

    pub fn run(mut self, build: &mut Build, sources: &[Source]) -> Result<()> {
        let driver = build.driver;
        let (mut line, selection) = self.line.select(build, sources)?;
        let objects = compiled_for(&selection);
        let requested = self.recipe.devices.iter().map(|device| device.target.clone());
        let requested: Vec<Target> =
            requested.filter(|target| !self.implied_spir64 || *target != Target::spir64()).collect();
        driver.reporter.report(&coverage::of_objects(
            &objects,
            &requested,
            driver.invocation.target_names().is_some(),
        ))?;

        for (position, (_, seed)) in selection.taken.iter().flat_map(|object| &object.wrappers).enumerate() {
            line.words.push(Word::Extracted(Side::Host.file(format!("wrapper~{position}.o")), seed.clone()));
        }
        let mut waiting = self.start_post_links(build, &selection)?;
        let mut progress = Progress {
            link: &self,
            driver,
            line,
            objects,
            requested,
            reports: BTreeMap::new(),
            product: None,
        };
        if waiting.is_empty() {
            progress.finish(&mut build.executor.graph)?;
        }
        let work = build.workspace.path();
        build.executor.run(|graph, id, _| {
            self.mend_ptx(&graph.jobs()[id], work)?;
            let Some(device) = waiting.remove(&id) else { return Ok(()) };
            progress.post_linked(graph, id, device, work)?;
            if waiting.is_empty() { progress.finish(graph) } else { Ok(()) }
        })?;
        match progress.product {
            _ if driver.is_dry_run() => Ok(()),
            Some(file) => build.workspace.publish(fs::File::open(build.path_of(&file))?, &self.output),
            None => self.tidy_depfile(build),
        }
    }

    fn mend_ptx(&self, job: &Job, work: &Path) -> Result<()> {
        let Some(device) =
            self.recipe.devices.iter().find(|device| device.side() == job.side && job.has("-S"))
        else {
            return Ok(());
        };
        let is_debugging =
            |tool: &Tool| tool.program.ends_with("ptxas") && tool.args.iter().any(|arg| arg.text == "-g");
        for path in job.writes().map(|file| file.path_in(work)) {
            let mended =
                ptx::mended(&fs::read(&path).unwrap_or_default(), device.back_end.iter().any(is_debugging));
            mended.map_or(Ok(()), |text| fs::write(path, text))?;
        }
        Ok(())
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

    /// Returns each job's position in the list of targets. A target without code has no job.
    fn start_post_links(&self, build: &mut Build, selection: &Selection) -> Result<HashMap<JobId, usize>> {
        let driver = build.driver;
        let mut jobs = HashMap::new();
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
                cache: build.cache.as_ref(),
                verbose: driver.is_verbose(),
            };
            let libraries =
                selection.shared_libraries.iter().map(|path| shared_library(path, &device.target));
            let job = device_link::post_link(device, inputs, libraries.collect::<Result<_>>()?, settings);
            jobs.insert(build.executor.graph.add(job)?, position);
        }
        Ok(jobs)
    }
}

/// The link's state while its jobs run.
struct Progress<'a> {
    link: &'a Link,
    driver: &'a Driver,
    line: host_link::Line,
    objects: Vec<Compiled>,
    requested: Vec<Target>,
    /// By position in the list of targets.
    reports: BTreeMap<usize, Report>,
    /// What `-fsycl-link` delivers.
    product: Option<File>,
}

impl Progress<'_> {
    /// Starts the back end on a target's images.
    fn post_linked(&mut self, graph: &mut Graph, job: JobId, position: usize, work: &Path) -> Result<()> {
        let device = &self.link.recipe.devices[position];
        let report = if self.driver.is_dry_run() {
            // The post-link would run this itself.
            to_stderr([b" ", &words::join(&device.library_link.words(), b" ")[..], b"\n"].concat());
            Report { images: vec![Image { name: "image~N".into(), ..Image::default() }], ..Report::default() }
        } else {
            serde_json::from_slice(&fs::read(device.side().file(REPORT_FILE).path_in(work))?)?
        };
        for image in &report.images {
            graph.add_output(job, format!("{}.bc", image.name));
            graph.add_all(device_link::back_end(device, image))?;
        }
        self.reports.insert(position, report);
        Ok(())
    }

    /// Once every target's images are known: checks them, then adds the remaining jobs.
    fn finish(&mut self, graph: &mut Graph) -> Result<()> {
        let devices = &self.link.recipe.devices;
        let reports: Vec<(&Target, &Report)> =
            self.reports.iter().map(|(&position, report)| (&devices[position].target, report)).collect();
        let found: Vec<Diagnostic> =
            reports.iter().flat_map(|(_, report)| report.diagnostics.clone()).collect();
        self.driver.reporter.report(&found)?;
        let asked_for: Vec<_> =
            reports.iter().filter(|(target, _)| self.requested.contains(target)).copied().collect();
        self.driver.reporter.report(
            &[coverage::of_kernels(&self.objects, &asked_for), agreement::check(&reports)].concat(),
        )?;

        let mut add = |(job, file)| graph.add(job).map(|_| file);
        let device_only = self.driver.invocation.has("-fsycl-link");
        let mut wrapped: Vec<(&DeviceRecipe, File)> = Vec::new();
        let with_images = self.reports.iter().map(|(&position, report)| (&devices[position], report));
        let with_images = with_images.filter(|(_, report)| !report.images.is_empty());
        let is_nvidia =
            |(device, _): &(&DeviceRecipe, &Report)| device.target.family() == Some(Family::Nvptx);
        let has_several_nvidias = with_images.clone().filter(is_nvidia).count() > 1;
        let (joint, separate): (Vec<_>, Vec<_>) =
            with_images.partition(|one| has_several_nvidias && is_nvidia(one));
        for (device, report) in separate {
            wrapped.push((device, add(device_link::wrapper(device, &report.images))?));
        }
        let groups = architectures::group(joint);
        if let Some(&(device, _)) = groups.last().map(|group| &group[0]) {
            let images = groups.iter().map(|group| Ok((group[0].1, add(device_link::joint_fatbin(group))?)));
            let images = images.collect::<Result<_>>()?;
            wrapped.push((device, add(device_link::wrapper_on(Side::Host, device, images))?));
        }
        if device_only {
            let modules: Vec<File> = wrapped.into_iter().map(|(_, module)| module).collect();
            let joined = add(host_link::join_wrappers(&devices[0].library_link.program, &modules))?;
            self.product = Some(add(device_link::wrapper_object(&devices[0], &joined))?);
            return Ok(());
        }
        let objects = wrapped.iter().map(|(device, module)| add(device_link::wrapper_object(device, module)));
        let objects: Vec<File> = objects.collect::<Result<_>>()?;
        let run_path = self.driver.run_path();
        graph.add(self.line.link(&objects, run_path.as_deref(), &self.link.output)).map(drop)
    }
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
        anyhow::Ok((exports.collect(), fat_object::device_symbols(&bytes, target)?))
    };
    let (exports, defines) = read().with_context(|| format!("cannot read '{name}'"))?;
    Ok(SharedLibrary { name, exports, defines })
}
