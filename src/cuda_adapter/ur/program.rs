//! Programs. Each step has a form for a list of devices, and an older one for all of them.

use std::ffi::c_char;
use std::sync::Arc;

use super::abi::{Answer, Counted, Described, Handle, In, MetadataEntry, Out};
use super::names::{program_binary_type, program_build_info, program_build_status, program_info};
use crate::cuda::{Address, Native};
use crate::error::{Error, Result, ensure};
use crate::model::{Context, Device, Image, Kernel, Metadata, Program, Stage};
use crate::object::{Shared, share};

pub fn create(
    context: Handle<Context>,
    count: u32,
    devices: In<Handle<Device>>,
    lengths: In<usize>,
    binaries: In<In<u8>>,
    entries: In<Described<Counted<MetadataEntry>>>,
    program: Out<Handle<Program>>,
) -> Result {
    let mut metadata = Metadata::default();
    for entry in entries.optional().map_or(Ok(&[][..]), |entries| entries.fields.items())? {
        metadata.add(entry.key.text().to_bytes(), entry.value());
    }
    let (metadata, mut images) = (Arc::new(metadata), Vec::new());
    let binaries = binaries.list(count)?.iter().zip(lengths.list(count)?);
    for (device, (binary, &length)) in devices.objects(count)?.into_iter().zip(binaries) {
        ensure(length > 0, Error::NoBinary)?;
        images.push(Image::new(device, binary.list(length)?.into(), Arc::clone(&metadata)));
    }
    program.give(share(Program::new(context.get()?, images)?))
}

fn owned(text: In<c_char>) -> String {
    text.text().to_string_lossy().into_owned()
}

pub fn build(_context: usize, program: Handle<Program>, options: In<c_char>) -> Result {
    let program = program.get()?;
    program.build(&program.context.devices, owned(options))
}

pub fn build_for(
    program: Handle<Program>,
    count: u32,
    devices: In<Handle<Device>>,
    options: In<c_char>,
) -> Result {
    program.get()?.build(&devices.objects(count)?, owned(options))
}

pub fn compile(_context: usize, program: Handle<Program>, options: In<c_char>) -> Result {
    program.get().map(|program| program.compile(owned(options)))
}

pub fn compile_for(program: Handle<Program>, _count: u32, _devices: usize, options: In<c_char>) -> Result {
    compile(0, program, options)
}

fn link_on(
    context: Shared<Context>,
    devices: &[Shared<Device>],
    parts: &[Shared<Program>],
    options: In<c_char>,
    linked: Out<Handle<Program>>,
) -> Result {
    let program = share(Program::join(context, parts)?);
    // Even after a failure the runtime gets the program, for its log.
    linked.give(Arc::clone(&program))?;
    program.build(devices, owned(options))
}

pub fn link(
    context: Handle<Context>,
    count: u32,
    parts: In<Handle<Program>>,
    options: In<c_char>,
    linked: Out<Handle<Program>>,
) -> Result {
    link_on(context.get()?, &context.get()?.devices, &parts.objects(count)?, options, linked)
}

pub fn link_for(
    context: Handle<Context>,
    device_count: u32,
    devices: In<Handle<Device>>,
    count: u32,
    parts: In<Handle<Program>>,
    options: In<c_char>,
    linked: Out<Handle<Program>>,
) -> Result {
    link_on(context.get()?, &devices.objects(device_count)?, &parts.objects(count)?, options, linked)
}

pub fn function(
    device: Handle<Device>,
    program: Handle<Program>,
    name: In<c_char>,
    out: Out<Native>,
) -> Result {
    out.put(Kernel::new(program.get()?, name.text())?.on(&*device.get()?)?.function.native)
}

pub fn global(
    device: Handle<Device>,
    program: Handle<Program>,
    id: In<c_char>,
    size: Out<usize>,
    address: Out<Address>,
) -> Result {
    let range = program.get()?.global(&*device.get()?, id.text())?;
    size.put(range.len())?;
    address.put(range.start)
}

pub fn info(handle: Handle<Program>, query: u32, room: usize, value: Out<u8>, size: Out<usize>) -> Result {
    let program = handle.get()?;
    let images: Vec<&Image> = program.leading_images().collect();
    // A program that was linked from several images has no one binary for a device.
    let has_binaries = images.len() == program.images.len();
    let answer = match query {
        program_info::REFERENCE_COUNT => (handle.references()? - 1).into(),
        program_info::CONTEXT => (&program.context).into(),
        program_info::NUM_DEVICES => (images.len() as u32).into(),
        program_info::DEVICES => Answer::list(images.iter().map(|image| &image.device)),
        program_info::IL => Answer::EMPTY,
        program_info::BINARY_SIZES if has_binaries => {
            Answer::list(images.iter().map(|image| image.code.len()))
        }
        program_info::BINARIES if has_binaries => {
            let rooms = value.pointers(room / size_of::<usize>());
            rooms.iter().zip(&images).try_for_each(|(room, image)| room.put_all(&image.code))?;
            return size.put(images.len() * size_of::<usize>());
        }
        _ => return Err(Error::UnknownQuery),
    };
    answer.send(room, value, size)
}

pub fn build_info(
    program: Handle<Program>,
    _device: usize,
    query: u32,
    room: usize,
    value: Out<u8>,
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
    native.put(program.module(program.home())?.native)
}
