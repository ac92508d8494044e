//! Programs, and their device images.
//!
//! An image is complete in itself. So building one is loading it, and a linked program
//! is a list of them.

use std::ffi::CStr;
use std::sync::{Arc, Mutex};

use super::{Context, Device, Metadata};
use crate::backend::{self, Code, Module};
use crate::types::{Error, Lazy, Result, Shared, Span, ensure, lock};

/// Code for one device.
pub struct DeviceImage {
    pub device: Shared<Device>,
    pub code: Code,
    pub(super) metadata: Arc<Metadata>,
    module: Lazy<Arc<Module>>,
}

impl DeviceImage {
    pub fn new(device: Shared<Device>, code: Code, metadata: Arc<Metadata>) -> Self {
        Self { device, code, metadata, module: Lazy::default() }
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
pub struct BuildInfo {
    pub stage: Stage,
    pub options: String,
    pub log: String,
}

pub struct Program {
    pub context: Shared<Context>,
    pub images: Vec<DeviceImage>,
    build: Mutex<BuildInfo>,
}

impl Program {
    pub fn new(context: Shared<Context>, images: Vec<DeviceImage>) -> Result<Self> {
        ensure(!images.is_empty(), Error::InvalidSize)?;
        images.iter().try_for_each(|image| context.require(&image.device))?;
        let build = BuildInfo { stage: Stage::Created, options: String::new(), log: String::new() };
        Ok(Self { context, images, build: Mutex::new(build) })
    }

    /// The images are loaded anew, so that the result has its own device globals.
    pub fn join(context: Shared<Context>, parts: &[Shared<Program>]) -> Result<Self> {
        let again = |image: &DeviceImage| {
            DeviceImage::new(image.device.clone(), image.code.clone(), image.metadata.clone())
        };
        Self::new(context, parts.iter().flat_map(|part| &part.images).map(again).collect())
    }

    /// The first image of each device.
    pub fn leading_images(&self) -> impl Iterator<Item = &DeviceImage> {
        self.context.devices.iter().filter_map(|device| self.images_for(device).next())
    }

    fn images_for(&self, device: &Device) -> impl Iterator<Item = &DeviceImage> {
        let index = device.index();
        self.images.iter().filter(move |image| image.device.index() == index)
    }

    pub fn last_build(&self) -> BuildInfo {
        lock(&self.build).clone()
    }

    pub fn compile(&self, options: String) {
        *lock(&self.build) = BuildInfo { stage: Stage::Compiled, options, log: String::new() };
    }

    pub fn build(&self, devices: &[Shared<Device>], options: String) -> Result {
        self.compile(options);
        let mut images = devices.iter().flat_map(|device| self.images_for(device));
        let loaded = images.try_for_each(|image| self.module(image).map(drop));
        lock(&self.build).stage = if loaded.is_ok() { Stage::Built } else { Stage::Failed };
        loaded
    }

    pub fn module<'a>(&self, image: &'a DeviceImage) -> Result<&'a Arc<Module>> {
        image.module.get_or_make(|| {
            let log = &mut lock(&self.build).log;
            Module::load(image.device.gpu, &image.code, log).map_err(|error| match error {
                Error::Driver { code, .. } if !backend::is_out_of_memory(code) => {
                    *log += &format!("\n{}\n", backend::explain_refusal(image.device.gpu, &image.code, code));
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
        look: impl Fn(&DeviceImage, &'a Arc<Module>) -> Result<Option<T>>,
    ) -> Result<Option<T>> {
        ensure(self.images_for(device).next().is_some(), Error::WrongDevice)?;
        for image in self.images_for(device) {
            if let Some(found) = look(image, self.module(image)?)? {
                return Ok(Some(found));
            }
        }
        Ok(None)
    }

    pub fn global(&self, device: &Device, id: &CStr) -> Result<Span<'_>> {
        let found = self.search(device, |image, module| module.global(image.metadata.symbol(id)));
        found?.ok_or(Error::NoSuchGlobal)
    }

    /// An image for queries that name no device. It prefers one that is loaded already.
    pub fn home(&self) -> &DeviceImage {
        self.images.iter().find(|image| image.module.get().is_some()).unwrap_or(&self.images[0])
    }
}
