//! How work is described to a stream or a graph.

#[derive(Clone, Copy, Default)]
pub struct StreamOptions {
    /// Whether it takes turns with the driver's default stream.
    pub blocking: bool,
    pub urgent: bool,
}

/// The work-groups of a launch, and the work-items of each.
#[derive(Clone, Copy)]
pub struct Shape {
    pub grid: [u32; 3],
    pub block: [u32; 3],
}

/// A graph's nodes are numbered in the order in which they were added.
pub type Node = usize;
