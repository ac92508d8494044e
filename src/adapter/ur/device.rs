//! Finding devices, and what they can do with each other.

use super::abi::{Array, Count, Handle, HandleOut, Length, Out, OutArray, Text};
use super::answer::Answer;
use super::names::{device_type, exp_peer_info};
use super::platform::enumerate;
use super::structs::Described;
use crate::cuda::Native;
use crate::cuda::names::device_p2p_attribute;
use crate::error::{Error, Result};
use crate::model::Device;

pub fn list(
    _platform: usize,
    kind: u32,
    room: Count<usize>,
    handles: OutArray<usize>,
    count: Out<u32>,
) -> Result {
    let wants_gpus = matches!(kind, device_type::DEFAULT | device_type::ALL | device_type::GPU);
    enumerate(if wants_gpus { Device::all() } else { &[] }, room, handles, count)
}

/// The runtime shows only each image's target. The choice of architecture is CUDA's, among those
/// in one fat binary.
pub fn select_binary(
    _device: usize,
    targets: Array<Described<Text>>,
    count: Count<Described<Text>>,
    chosen: Out<u32>,
) -> Result {
    let position = targets.get(count)?.iter().position(|target| target.get() == c"nvptx64");
    chosen.put(position.ok_or(Error::NoBinary)? as u32)
}

pub fn native(device: Handle<Device>, native: Out<Native>) -> Result {
    native.put(device.get()?.gpu.native as Native)
}

pub fn adopt(native: Native, _adapter: usize, _owned: usize, device: HandleOut<Device>) -> Result {
    let found = Device::all().iter().find(|device| device.gpu.native as Native == native);
    device.give(found.ok_or(Error::WrongDevice)?.clone())
}

pub fn timestamps(device: Handle<Device>, on_device: Out<u64>, on_host: Out<u64>) -> Result {
    let now = device.get()?.clock.now()?;
    on_device.put(now.0)?;
    on_host.put(now.1)
}

pub fn enable_peer(device: Handle<Device>, peer: Handle<Device>) -> Result {
    device.get()?.gpu.enable_peer(peer.get()?.gpu)
}

pub fn disable_peer(device: Handle<Device>, peer: Handle<Device>) -> Result {
    device.get()?.gpu.disable_peer(peer.get()?.gpu)
}

pub fn peer_info(
    device: Handle<Device>,
    peer: Handle<Device>,
    query: u32,
    room: Length,
    value: OutArray<u8>,
    size: Out<usize>,
) -> Result {
    let attribute = match query {
        exp_peer_info::UR_PEER_ACCESS_SUPPORT => device_p2p_attribute::ACCESS_SUPPORTED,
        exp_peer_info::UR_PEER_ATOMICS_SUPPORT => device_p2p_attribute::NATIVE_ATOMIC_SUPPORTED,
        _ => return Err(Error::UnknownQuery),
    };
    Answer::from(device.get()?.gpu.peer_attribute(attribute, peer.get()?.gpu)? as u32).send(room, value, size)
}
