//! Compiles the CUDA adapter, for the driver to embed.

fn main() {}
