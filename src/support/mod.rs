//! What all the other folders stand on. Nothing here knows how a build goes.

pub mod diag;
pub mod environment;
pub mod files;
pub mod symbols;
pub mod sys;
pub mod table;
pub mod warnings;
pub mod words;
