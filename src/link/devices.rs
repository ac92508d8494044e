//! The devices' part of a link: each target's post-link and back end, and the host objects that hold the images.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use anyhow::{Context, Result};

use super::inputs::files::Code;
use super::inputs::trace_linker::{Selection, TargetInput};
use super::post_link::protocol::{self, Object, PendingImage, Report, Request, SharedLibrary, Terms};
use super::{agreement, image_scope};
use crate::context::Build;
use crate::exec::Executor;
use crate::formats::properties::{Properties, set};
use crate::formats::{fat_object, images};
use crate::ir::passes::device_globals;
use crate::plan::graph::{Arg, File, Job, JobId, Phase, Seed, Side};
use crate::plan::jobs::device_link::{self, Wrapped};
use crate::plan::jobs::host_link::{self, Word};
use crate::plan::stock::DeviceRecipe;
use crate::plan::target::Target;
use crate::plan::tuning;
use crate::plan::vendor;
use crate::support::diag::{Diagnostic, to_stderr};
use crate::support::{sys, words};

/// The first post-link, one that settles which kernels share an image, and one that settles what they use.
const MOST_ROUNDS: usize = 3;

/// Something for each target that has code, by its position in the list of targets.
pub type ByTarget<T> = BTreeMap<usize, T>;

pub struct Devices<'a> {
    build: &'a Build<'a>,
    recipes: &'a [DeviceRecipe],
    selection: &'a Selection,
    /// The targets that have code, in the user's order. Those that share images are together, oldest first.
    families: Vec<Vec<usize>>,
}

impl<'a> Devices<'a> {
    pub fn new(build: &'a Build, recipes: &'a [DeviceRecipe], selection: &'a Selection) -> Self {
        let mut families: Vec<Vec<usize>> = Vec::new();
        for (at, DeviceRecipe { vendor, target, .. }) in recipes.iter().enumerate() {
            if selection.inputs_for(target).iter().all(|input| input.spare) {
                continue;
            }
            let is_joined = |family: &&mut Vec<usize>| {
                vendor.traits().joins_architectures && recipes[family[0]].vendor == *vendor
            };
            match families.iter_mut().find(is_joined) {
                Some(family) => family.push(at),
                None => families.push(vec![at]),
            }
        }
        let age =
            |&at: &usize| recipes[at].target.arch.as_deref().map(|arch| (vendor::generation(arch), arch));
        families.iter_mut().for_each(|family| family.sort_by_key(age));
        Self { build, recipes, selection, families }
    }

    fn with_code(&self) -> BTreeSet<usize> {
        self.families.concat().into_iter().collect()
    }

    fn id_suffix(&self, at: usize) -> String {
        let family = self.families.iter().position(|family| family.contains(&at));
        device_globals::id_suffix(if image_scope::is_possible(self.build.driver) {
            family.unwrap_or(0)
        } else {
            0
        })
    }

    fn start_post_link(
        &self,
        executor: &mut Executor,
        at: usize,
        round: usize,
        agreement: &[Terms],
    ) -> Result<JobId> {
        let (driver, device) = (self.build.driver, &self.recipes[at]);
        let side = device.side();
        let [request_file, report_file] = protocol::file_names(round).map(|name| side.file(name));
        let mut job = Job::new(
            side.clone(),
            Phase::PostLink,
            &driver.ourselves,
            vec![Arg::text("post-link"), Arg::input(&request_file)],
        );
        job.also_writes.push(report_file);
        let mut objects = Vec::new();
        for (position, TargetInput { name, code, spare }) in
            self.selection.inputs_for(&device.target).into_iter().enumerate()
        {
            let file = match code {
                Code::Compiled(file) => file,
                Code::Stored(seed) => {
                    let file = side.file(format!("object~{position}.bc"));
                    job.seeds.push((file.clone(), seed));
                    file
                }
            };
            objects.push(Object { name, file: file.name.clone(), spare });
            job.also_reads.push(file);
        }
        let libraries =
            self.selection.shared_libraries.iter().map(|path| shared_library(path, &device.target));
        let request = Request {
            target: device.target.clone(),
            libllvm: driver.toolchain.libllvm()?,
            objects,
            options: device.options.clone(), // The passes know the intrinsics of the releases that we have tested.
            tunings: if driver.toolchain.release.takes_our_images {
                tuning::chosen(&driver.invocation, device.vendor).into()
            } else {
                Vec::new()
            },
            library_link: device.library_link.words(),
            back_end_libraries: device.back_end_libraries(),
            stock_post_link: device.stock_post_link.words(),
            checks_against_stock: !driver.toolchain.release.takes_our_images,
            shared_libraries: libraries.collect::<Result<_>>()?,
            builds_shared_library: driver.invocation.has("-shared") || driver.invocation.has("-fsycl-link"),
            cache: self.build.settings.cache.clone(),
            verbose: driver.invocation.is_verbose(),
            agreement: agreement.to_vec(),
            id_suffix: self.id_suffix(at),
            round,
        };
        job.seeds.push((request_file, Seed::Bytes(serde_json::to_vec(&request)?)));
        executor.add(job)
    }

    /// Runs the post-links. A target's back end starts as soon as its images are settled.
    pub fn link(&self, executor: &mut Executor) -> Result<ByTarget<Report>> {
        let (mut waiting, mut jobs, mut reports) =
            (BTreeMap::new(), ByTarget::new(), ByTarget::<Report>::new());
        for at in self.with_code() {
            waiting.insert(self.start_post_link(executor, at, 0, &[])?, (at, 0));
        }
        while !waiting.is_empty() {
            let job = executor.wait_for_any(waiting.keys().copied())?;
            let (at, round) = waiting.remove(&job).expect("it was waited for");
            let [_, report] = protocol::file_names(round).map(|name| self.recipes[at].side().file(name));
            reports.insert(at, serde_json::from_slice(&self.build.workspace.read(&report)?)?);
            jobs.insert(at, job);

            let family =
                self.families.iter().find(|family| family.contains(&at)).expect("each target has one");
            if waiting.values().any(|(other, _)| family.contains(other))
                || family.iter().any(|at| reports[at].has_failed())
            {
                continue;
            }
            match agreement::settle(&Vec::from_iter(family.iter().map(|at| &reports[at]))) {
                None => {
                    for at in family {
                        let add = |image| add_back_end(executor, jobs[at], &self.recipes[*at], image);
                        reports[at].images.iter().try_for_each(add)?;
                    }
                }
                Some(terms) if round + 1 < MOST_ROUNDS => {
                    for &at in family {
                        waiting
                            .insert(self.start_post_link(executor, at, round + 1, &terms)?, (at, round + 1));
                    }
                }
                Some(_) => {
                    let names = Vec::from_iter(family.iter().map(|&at| self.recipes[at].target.to_string()));
                    let error =
                        Diagnostic::error(format!("{} cannot share their images", names.join(" and "))).note(
                            "let all of them use each device global that has device_image_scope, or none",
                        );
                    reports.entry(at).and_modify(|report| report.diagnostics.push(error));
                }
            }
        }
        Ok(reports)
    }

    /// A dry run cannot know the images, so one name stands for each of them.
    pub fn show(&self, executor: &mut Executor) -> Result<ByTarget<Vec<PendingImage>>> {
        let each = PendingImage { name: "image~N".into(), ..PendingImage::default() };
        let jobs =
            self.with_code().into_iter().map(|at| Ok((at, self.start_post_link(executor, at, 0, &[])?)));
        let jobs: ByTarget<JobId> = jobs.collect::<Result<_>>()?;
        let show = |(at, job): (usize, JobId)| {
            let device = &self.recipes[at];
            // The post-link would run this itself.
            to_stderr([b" ", &words::join(&device.library_link.words(), b" ")[..], b"\n"].concat());
            add_back_end(executor, job, device, &each).map(|()| (at, vec![each.clone()]))
        };
        jobs.into_iter().map(show).collect()
    }

    /// Gives the host objects that hold the images: exactly one, if `as_one`.
    pub fn wrap(
        &self,
        executor: &mut Executor,
        images: &ByTarget<Vec<PendingImage>>,
        as_one: bool,
    ) -> Result<Vec<File>> {
        let mut add = |(job, file)| executor.add(job).map(|_| file);
        let mut wrapped: Vec<(&DeviceRecipe, File)> = Vec::new();
        // The runtime favours the first target, so the user's order stays.
        for family in self.families.iter().filter(|family| family.iter().any(|at| !images[at].is_empty())) {
            let device = &self.recipes[family[0]];
            if let [alone] = family[..] {
                let finished = images[&alone]
                    .iter()
                    .map(|image| {
                        wrapped_image(image, device_link::finished(device, &image.name), &image.properties)
                    })
                    .collect();
                wrapped.push((device, add(device_link::wrapper(device.side(), device, finished))?));
                continue;
            }
            let mut joint = Vec::new();
            for alike in agreement::like_images(family.iter().map(|at| &images[at][..])) {
                let properties =
                    agreement::joint_properties(&Vec::from_iter(alike.iter().map(|(_, image)| *image)))?;
                let parts = Vec::from_iter(
                    alike.iter().map(|&(at, image)| (&self.recipes[family[at]], &*image.name)),
                );
                joint.push(wrapped_image(
                    alike[0].1,
                    add(device_link::joint_container(&parts))?,
                    &properties,
                ));
            }
            wrapped.push((device, add(device_link::wrapper(Side::Host, device, joint))?));
        }
        if as_one {
            let (first, modules) =
                (&self.recipes[0], Vec::from_iter(wrapped.into_iter().map(|(_, module)| module)));
            wrapped = vec![(first, add(host_link::join_wrappers(&first.library_link.program, &modules))?)];
        }
        wrapped.iter().map(|(device, module)| add(device_link::wrapper_object(device, module))).collect()
    }

    /// The linker's words that let the host copy to image-scope globals on every target, if it needs any.
    pub fn reach_image_scope(
        &self,
        executor: &mut Executor,
        images: &ByTarget<Vec<PendingImage>>,
    ) -> Result<Vec<Word>> {
        let (driver, firsts) =
            (self.build.driver, Vec::from_iter(self.families.iter().map(|family| family[0])));
        let Some(id) = firsts.iter().skip(1).find_map(|at| image_scope::any_in(&images[at])) else {
            return Ok(Vec::new());
        };
        if !image_scope::is_possible(driver) {
            driver.reporter.report(&[image_scope::warning(id, &self.recipes[firsts[0]].target)])?;
            return Ok(Vec::new());
        }
        let targets = firsts.into_iter().map(|at| (&self.recipes[at].target, self.id_suffix(at)));
        let (job, words) = image_scope::redirection(driver, targets.collect());
        executor.add(job).map(|_| words)
    }

    /// Copies each image's SPIR-V or PTX, as `-fsycl-dump-device-code=` asks.
    pub fn dump(&self, images: &ByTarget<Vec<PendingImage>>, folder: &Path, output: &Path) -> Result<()> {
        fs::create_dir_all(folder).with_context(|| format!("cannot make '{}'", folder.display()))?;
        for (device, image) in
            images.iter().flat_map(|(&at, all)| all.iter().map(move |it| (&self.recipes[at], it)))
        {
            let code = device_link::staged(device, &image.name, 1);
            let mut name = output.file_stem().unwrap_or_default().to_owned();
            name.push(format!("-{}-{}", code.side.folder(), code.name.replace("image~", "")));
            let content = fs::File::open(self.build.workspace.path_of(&code))?;
            self.build.workspace.publish(content, &folder.join(name))?;
        }
        Ok(())
    }
}

fn wrapped_image<'a>(image: &'a PendingImage, code: File, properties: &Properties) -> Wrapped<'a> {
    Wrapped { name: &image.name, code, entry_points: &image.entry_points, properties: properties.to_string() }
}

fn add_back_end(
    executor: &mut Executor,
    post_link: JobId,
    device: &DeviceRecipe,
    image: &PendingImage,
) -> Result<()> {
    executor.graph.add_output(post_link, format!("{}.bc", image.name));
    executor.add_all(device_link::back_end(device, &image.name))
}

fn shared_library(path: &Path, target: &Target) -> Result<SharedLibrary> {
    let name = path.display().to_string();
    let read = || {
        let bytes = sys::map(path)?;
        let own = images::read(&bytes)?.into_iter().filter(|image| target.runtime_name() == image.target);
        let exports =
            own.flat_map(|image| image.properties.entries(set::EXPORTED).to_vec()).map(|(name, _)| name);
        let defines = fat_object::device_symbols(&bytes)?.into_iter().filter(|(own, _)| own == target);
        anyhow::Ok((exports.collect(), defines.map(|(_, symbol)| symbol).collect()))
    };
    let (exports, defines) = read().with_context(|| format!("cannot read '{name}'"))?;
    Ok(SharedLibrary { name, exports, defines })
}
