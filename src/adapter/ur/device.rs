//! Finding devices, and what they can do with each other.

use super::abi::{Array, Count, Handle, HandleOut, Length, Out, OutArray, Text};
use super::answer::Answer;
use super::names::{device_type, exp_peer_info};
use super::platform::enumerate;
use super::structs::Described;
use crate::backend;
use crate::model::Device;
use crate::types::{Error, Native, PeerFeature, Result};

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

/// The runtime shows only each image's target. All architectures share one image, in which the driver chooses.
pub fn select_binary(
    _device: Handle<Device>,
    targets: Array<Described<Text>>,
    count: Count<Described<Text>>,
    chosen: Out<u32>,
) -> Result {
    let position = targets.get(count)?.iter().position(|target| target.get() == backend::TARGET);
    chosen.put(position.ok_or(Error::NoBinary)? as u32)
}

pub fn native(device: Handle<Device>, native: Out<Native>) -> Result {
    native.put(device.get()?.gpu.native_device())
}

pub fn adopt(native: Native, _adapter: usize, _owned: usize, device: HandleOut<Device>) -> Result {
    let found = Device::all().iter().find(|device| device.gpu.native_device() == native);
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
    let feature = match query {
        exp_peer_info::UR_PEER_ACCESS_SUPPORT => PeerFeature::Access,
        exp_peer_info::UR_PEER_ATOMICS_SUPPORT => PeerFeature::Atomics,
        _ => return Err(Error::UnknownQuery),
    };
    let has_it = device.get()?.gpu.has_with_peer(feature, peer.get()?.gpu)?;
    Answer::from(u32::from(has_it)).send(room, value, size)
}
