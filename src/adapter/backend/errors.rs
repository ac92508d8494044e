//! What the driver's errors mean.

use std::ffi::{CStr, c_char};
use std::ptr;

use super::{Code, Gpu};
use crate::api;
use crate::types::Result;
use crate::vendor::{self, names::error};

/// The driver's name for an error, then its text.
pub fn describe_error(code: u32) -> String {
    let ask = |query: fn(u32, &mut _) -> Result| {
        let mut text = ptr::null::<c_char>();
        if query(code, &mut text).is_err() || text.is_null() {
            return None;
        }
        // SAFETY: both queries give a constant string.
        Some(unsafe { CStr::from_ptr(text) }.to_string_lossy())
    };
    match ask(api::error_name).zip(ask(api::error_text)) {
        Some((name, text)) => format!("{name}: {text}"),
        None => {
            vendor::describe_nameless(code).map_or(format!("{} error {code}", vendor::NAME), String::from)
        }
    }
}

pub fn is_out_of_memory(code: u32) -> bool {
    code == error::OUT_OF_MEMORY
}

/// Says why loading `image` failed with the error `code`, and what would cure it.
pub fn explain_refusal(gpu: &Gpu, image: &Code, code: u32) -> String {
    let (architecture, contents) = (gpu.device.architecture(), vendor::contents(image.bytes()));
    let mut text = format!("cannot load the program on this {architecture} GPU: {}.", describe_error(code));
    if !contents.is_empty() {
        text += &format!(" It holds {}.", contents.join(", "));
    }
    if let Some(cure) = vendor::cure(&gpu.device, image.bytes(), code) {
        text += &format!(" {cure}");
    }
    text
}
