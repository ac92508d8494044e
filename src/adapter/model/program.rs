//! Device images, and the metadata that the post-link gave them.
//!
//! An image for NVIDIA is complete in itself. So building one is loading it, and a linked program
//! is a list of them.

use std::collections::HashMap;
use std::ffi::{CStr, CString};
use std::sync::{Arc, Mutex};

use super::geometry::Bounds;
use super::{Context, Device};
use crate::cuda::names::error::{NO_BINARY_FOR_GPU, OUT_OF_MEMORY, UNSUPPORTED_PTX_VERSION};
use crate::cuda::{self, Code, Module, Span};
use crate::error::{Error, Result, ensure};
use crate::object::{Lazy, Shared, lock};

#[derive(Default)]
pub struct Metadata {
    bounds: HashMap<Vec<u8>, Bounds>,
    /// The symbol of each device global, by its unique id.
    globals: HashMap<Vec<u8>, CString>,
}

impl Metadata {
    /// Takes an entry of `SYCL/program metadata`, whose key is `<subject>@<tag>`.
    pub fn add(&mut self, key: &[u8], value: &[u8]) {
        let Some(at) = key.iter().rposition(|&byte| byte == b'@') else { return };
        let (subject, tag) = (key[..at].to_vec(), &key[at + 1..]);
        let mut numbers = [1; 3];
        for (number, bytes) in numbers.iter_mut().zip(value.as_chunks().0) {
            *number = u32::from_le_bytes(*bytes) as usize;
        }
        if tag == b"global_id_mapping" {
            self.globals.insert(subject, CString::new(value).unwrap_or_default());
            return;
        }
        let bounds = self.bounds.entry(subject).or_default();
        match tag {
            b"reqd_work_group_size" => bounds.required = Some(numbers),
            b"max_work_group_size" => bounds.largest = Some(numbers),
            b"max_linear_work_group_size" => bounds.largest_total = Some(numbers[0]),
            b"reqd_sub_group_size" => bounds.sub_group = Some(numbers[0]),
            _ => {}
        }
    }

    pub(super) fn bounds(&self, kernel: &CStr) -> Bounds {
        self.bounds.get(kernel.to_bytes()).copied().unwrap_or_default()
    }
}

/// Code for one device.
pub struct Image {
    pub device: Shared<Device>,
    pub code: Code,
    pub(super) metadata: Arc<Metadata>,
    module: Lazy<Arc<Module>>,
}

impl Image {
    pub fn new(device: Shared<Device>, code: Code, metadata: Arc<Metadata>) -> Self {
        Self { device, code, metadata, module: Lazy::default() }
    }

    /// Why CUDA refused it with the error `code`, and the cure.
    fn explain_refusal(&self, code: u32) -> String {
        let (major, minor) = self.device.capability;
        let (gpu, contents) = (format!("sm_{major}{minor}"), self.code.contents());
        let mut text = format!("cannot load the program on this {gpu} GPU: {}.", cuda::describe_error(code));
        if !contents.is_empty() {
            text += &format!(" It holds {}.", contents.join(", "));
        }
        if code == NO_BINARY_FOR_GPU {
            text += &format!(" The GPU needs a build for {gpu} or an older architecture.");
        } else if code == UNSUPPORTED_PTX_VERSION {
            let driver = cuda::driver_version().unwrap_or_default();
            text += &format!(
                " The driver compiles PTX only up to that of {driver}, so the GPU needs a build for {gpu} or a newer driver."
            );
        }
        text
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Stage {
    Created,
    Compiled,
    Built,
    Failed,
}

#[derive(Clone)]
pub struct Build {
    pub stage: Stage,
    pub options: String,
    pub log: String,
}

pub struct Program {
    pub context: Shared<Context>,
    pub images: Vec<Image>,
    build: Mutex<Build>,
}

impl Program {
    pub fn new(context: Shared<Context>, images: Vec<Image>) -> Result<Self> {
        ensure(!images.is_empty(), Error::InvalidSize)?;
        images.iter().try_for_each(|image| context.require(&image.device))?;
        let build = Build { stage: Stage::Created, options: String::new(), log: String::new() };
        Ok(Self { context, images, build: Mutex::new(build) })
    }

    /// The images are loaded anew, so that the result has its own device globals.
    pub fn join(context: Shared<Context>, parts: &[Shared<Program>]) -> Result<Self> {
        let again =
            |image: &Image| Image::new(image.device.clone(), image.code.clone(), image.metadata.clone());
        Self::new(context, parts.iter().flat_map(|part| &part.images).map(again).collect())
    }

    /// The first image of each device.
    pub fn leading_images(&self) -> impl Iterator<Item = &Image> {
        self.context.devices.iter().filter_map(|device| self.images_for(device).next())
    }

    fn images_for(&self, device: &Device) -> impl Iterator<Item = &Image> {
        let index = device.index();
        self.images.iter().filter(move |image| image.device.index() == index)
    }

    pub fn last_build(&self) -> Build {
        lock(&self.build).clone()
    }

    pub fn compile(&self, options: String) {
        *lock(&self.build) = Build { stage: Stage::Compiled, options, log: String::new() };
    }

    pub fn build(&self, devices: &[Shared<Device>], options: String) -> Result {
        self.compile(options);
        let mut images = devices.iter().flat_map(|device| self.images_for(device));
        let loaded = images.try_for_each(|image| self.module(image).map(drop));
        lock(&self.build).stage = if loaded.is_ok() { Stage::Built } else { Stage::Failed };
        loaded
    }

    pub fn module<'a>(&self, image: &'a Image) -> Result<&'a Arc<Module>> {
        image.module.get_or_make(|| {
            let log = &mut lock(&self.build).log;
            Module::load(image.device.gpu, &image.code, log).map_err(|error| match error {
                Error::Cuda { code, .. } if code != OUT_OF_MEMORY => {
                    *log += &format!("\n{}\n", image.explain_refusal(code));
                    Error::BuildFailed
                }
                other => other,
            })
        })
    }

    /// The first thing that `look` finds in a device's images.
    pub(super) fn search<'a, T>(
        &'a self,
        device: &Device,
        look: impl Fn(&Image, &'a Arc<Module>) -> Result<Option<T>>,
    ) -> Result<Option<T>> {
        ensure(self.images_for(device).next().is_some(), Error::WrongDevice)?;
        let look = |image| self.module(image).and_then(|module| look(image, module)).transpose();
        self.images_for(device).find_map(look).transpose()
    }

    pub fn global(&self, device: &Device, id: &CStr) -> Result<Span<'_>> {
        let found = self.search(device, |image, module| {
            module.global(image.metadata.globals.get(id.to_bytes()).map_or(id, |symbol| symbol))
        });
        found?.ok_or(Error::NoSuchGlobal)
    }

    /// A device that the program is loaded on, if there is one.
    pub fn home(&self) -> &Image {
        self.images.iter().find(|image| image.module.get().is_some()).unwrap_or(&self.images[0])
    }
}
