//! Programs. Each step has a form for a list of devices, and an older one for all of them.

use std::slice;
use std::sync::Arc;

use super::abi::{Array, Handle, HandleCount, HandleOut, Handles, Length, Out, OutArray, Text};
use super::answer::Answer;
use super::entry::guarded;
use super::names::{program_binary_type, program_build_info, program_build_status, program_info};
use super::status::Status;
use super::structs::{Optional, ProgramProperties};
use crate::backend::Code;
use crate::model::{Context, Device, DeviceImage, Kernel, Metadata, Program, Stage};
use crate::types::{Address, Error, Native, Result, Shared, ensure, share};

/// # Safety
///
/// For each device there must be a length, and a whole image of that length.
pub unsafe extern "C" fn create(
    context: Handle<Context>,
    count: HandleCount<Device>,
    devices: Handles<Device>,
    lengths: Array<usize>,
    binaries: Array<Array<u8>>,
    properties: Optional<ProgramProperties>,
    program: HandleOut<Program>,
) -> Status {
    guarded(|| {
        let mut metadata = Metadata::default();
        if let Some(properties) = properties {
            for entry in properties.entries()? {
                metadata.add(entry.key.get().to_bytes(), entry.value());
            }
        }
        let (metadata, mut images) = (Arc::new(metadata), Vec::new());
        // SAFETY: each array has an item for each device.
        let binaries = unsafe { binaries.first(count.get())?.iter().zip(lengths.first(count.get())?) };
        for (device, (binary, &length)) in devices.shared(count)?.into_iter().zip(binaries) {
            ensure(length > 0, Error::NoBinary)?;
            // SAFETY: the caller answers for the image and its length.
            images.push(DeviceImage::new(
                device,
                unsafe { Code::new(binary.first(length)?) },
                Arc::clone(&metadata),
            ));
        }
        program.give(share(Program::new(context.shared()?, images)?))
    })
}

fn owned(text: Text) -> String {
    text.get().to_string_lossy().into_owned()
}

pub fn build(_context: usize, program: Handle<Program>, options: Text) -> Result {
    let program = program.get()?;
    program.build(&program.context.devices, owned(options))
}

pub fn build_for(
    program: Handle<Program>,
    count: HandleCount<Device>,
    devices: Handles<Device>,
    options: Text,
) -> Result {
    program.get()?.build(&devices.shared(count)?, owned(options))
}

pub fn compile(_context: usize, program: Handle<Program>, options: Text) -> Result {
    program.get()?.compile(owned(options));
    Ok(())
}

pub fn compile_for(program: Handle<Program>, _count: u32, _devices: usize, options: Text) -> Result {
    compile(0, program, options)
}

fn link_on(
    context: Shared<Context>,
    devices: &[Shared<Device>],
    parts: &[Shared<Program>],
    options: Text,
    linked: HandleOut<Program>,
) -> Result {
    let program = share(Program::join(context, parts)?);
    // Even after a failure the runtime gets the program, for its log.
    linked.give(Arc::clone(&program))?;
    program.build(devices, owned(options))
}

pub fn link(
    context: Handle<Context>,
    count: HandleCount<Program>,
    parts: Handles<Program>,
    options: Text,
    linked: HandleOut<Program>,
) -> Result {
    link_on(context.shared()?, &context.get()?.devices, &parts.shared(count)?, options, linked)
}

pub fn link_for(
    context: Handle<Context>,
    device_count: HandleCount<Device>,
    devices: Handles<Device>,
    count: HandleCount<Program>,
    parts: Handles<Program>,
    options: Text,
    linked: HandleOut<Program>,
) -> Result {
    link_on(context.shared()?, &devices.shared(device_count)?, &parts.shared(count)?, options, linked)
}

pub fn function(device: Handle<Device>, program: Handle<Program>, name: Text, out: Out<Native>) -> Result {
    out.put(Kernel::new(program.shared()?, name.get())?.on(device.get()?)?.function.native())
}

pub fn global(
    device: Handle<Device>,
    program: Handle<Program>,
    id: Text,
    size: Out<usize>,
    address: Out<Address>,
) -> Result {
    let global = program.get()?.global(device.get()?, id.get())?;
    size.put(global.size())?;
    address.put(global.address())
}

/// # Safety
///
/// For `BINARIES`, `value` must hold a pointer for each image, to as much room as `BINARY_SIZES` gave.
pub unsafe extern "C" fn info(
    handle: Handle<Program>,
    query: u32,
    room: Length,
    value: OutArray<u8>,
    size: Out<usize>,
) -> Status {
    guarded(|| {
        let program = handle.get()?;
        let images: Vec<&DeviceImage> = program.leading_images().collect();
        // A program that was linked from several images has no one binary for a device.
        let has_binaries = images.len() == program.images.len();
        let binaries = images.iter().map(|image| image.code.bytes());
        let answer = match query {
            program_info::REFERENCE_COUNT => handle.references()?.into(),
            program_info::CONTEXT => (&program.context).into(),
            program_info::NUM_DEVICES => (images.len() as u32).into(),
            program_info::DEVICES => Answer::list(images.iter().map(|image| &image.device)),
            program_info::IL => Answer::EMPTY,
            program_info::BINARY_SIZES if has_binaries => Answer::list(binaries.map(<[u8]>::len)),
            program_info::BINARIES if has_binaries => {
                let places = value.as_ptr().cast::<*mut u8>();
                if !places.is_null() {
                    // SAFETY: the pointers are within `room`.
                    let places = unsafe { slice::from_raw_parts(places, room.get() / size_of::<usize>()) };
                    for (place, binary) in places.iter().zip(binaries).filter(|(place, _)| !place.is_null()) {
                        // SAFETY: the caller answers for the room behind each.
                        unsafe { place.copy_from_nonoverlapping(binary.as_ptr(), binary.len()) };
                    }
                }
                return size.put(images.len() * size_of::<usize>());
            }
            _ => return Err(Error::UnknownQuery),
        };
        answer.send(room, value, size)
    })
}

pub fn build_info(
    program: Handle<Program>,
    _device: usize,
    query: u32,
    room: Length,
    value: OutArray<u8>,
    size: Out<usize>,
) -> Result {
    let build = program.get()?.last_build();
    let (status, binary_type) = match build.stage {
        Stage::Created => (program_build_status::NONE, program_binary_type::COMPILED_OBJECT),
        Stage::Compiled => (program_build_status::SUCCESS, program_binary_type::COMPILED_OBJECT),
        Stage::Built => (program_build_status::SUCCESS, program_binary_type::EXECUTABLE),
        Stage::Failed => (program_build_status::ERROR, program_binary_type::NONE),
    };
    let answer: Answer = match query {
        program_build_info::STATUS => status.into(),
        program_build_info::BINARY_TYPE => binary_type.into(),
        program_build_info::OPTIONS => (*build.options).into(),
        program_build_info::LOG => build.log.trim().into(),
        _ => return Err(Error::UnknownQuery),
    };
    answer.send(room, value, size)
}

pub fn native(program: Handle<Program>, native: Out<Native>) -> Result {
    let program = program.get()?;
    native.put(program.module(program.home())?.native())
}
