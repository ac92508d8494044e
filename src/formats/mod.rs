//! File formats: bytes in, values out.

pub mod bitcode;
pub mod bitcode_calls;
pub mod bitcode_tables;
pub mod bitstream;
pub mod clang_messages;
pub mod depfile;
pub mod device_code;
pub mod fat_object;
pub mod images;
pub mod integration_header;
pub mod link_trace;
pub mod precompiled_header;
pub mod properties;
